import errno
import gzip
import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from neural_algonometry import readBlockJsonEquations
from neural_algonometry.datasets import downloads
from neural_algonometry.datasets.downloads import DownloadError, fetch_file
from nn_tree import Settings, train

CONTENT = b"".join(b'{"equation": "x + %d = %d + x", "label": 1}\n' % (n, n) for n in range(400))
FILE = downloads.PUBLISHED_DATASETS["iclr2018"]._replace(sha256=hashlib.sha256(CONTENT).hexdigest())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.status, server.body = [], 200, CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(downloads, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(downloads, "get_cache_directory", lambda: tmp_path / "cache")
        monkeypatch.setitem(downloads.PUBLISHED_DATASETS, "iclr2018", FILE)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(downloads.UPSTREAM_VARIABLE, raising=False)
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_from_the_pinned_commit(server, tmp_path):
    assert len(readBlockJsonEquations("iclr2018").testEquations) == 80
    assert fetch_file(FILE) == tmp_path / "cache" / "data4000_orig_inpuOut_with_neg.json"
    assert server.paths == [f"/neuralMath/9a7de50c1659c6e34a91ff09db90da03d1c0017a/{FILE.path}"]


def test_a_terminal_shows_a_progress_bar(server, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    fetch_file(FILE)
    assert "100%" in capsys.readouterr().err


def test_a_damaged_cache_file_is_downloaded_again(server):
    fetch_file(FILE).write_bytes(CONTENT[:-1])
    assert (fetch_file(FILE).read_bytes(), len(server.paths)) == (CONTENT, 2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"body": CONTENT[:100]}, "truncated"),
        ({"body": CONTENT.replace(b"x", b"y")}, f"the SHA-256 of the download is not {FILE.sha256}"),
        ({"status": 404}, "status 404"),
        (None, "the connection failed"),
    ],
)
def test_a_failed_download_names_the_url_the_directory_and_the_bundled_set(changes, cause, server, tmp_path, capsys):
    if changes is None:
        server.shutdown()
        server.server_close()
    vars(server).update(changes or {})
    assert train.main(["--preset", "iclr2018", "--engine", "compiled", "--out", str(tmp_path / "run")]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    for expected in (cause, FILE.url, str(tmp_path / "cache"), "NEURAL_ALGONOMETRY_UPSTREAM", "dataset 'paper'"):
        assert expected in message
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", [FILE.name, f"neuralMath/{FILE.path}", f"neuralMath/{FILE.path}.gz"])
def test_the_upstream_directory_takes_precedence_and_is_verified(name, server, tmp_path, monkeypatch):
    path, compress = tmp_path / "upstream" / name, gzip.compress if name.endswith(".gz") else bytes
    path.parent.mkdir(parents=True)
    monkeypatch.setenv(downloads.UPSTREAM_VARIABLE, str(tmp_path / "upstream"))
    path.write_bytes(compress(CONTENT + b"\n"))
    with pytest.raises(DownloadError, match=f"SHA-256 of {path}"):
        fetch_file(FILE)
    path.write_bytes(compress(CONTENT))
    assert (fetch_file(FILE).read_bytes(), server.paths) == (CONTENT, [])


def test_settings_do_not_download_and_a_path_is_not_a_dataset_name(server, tmp_path, monkeypatch):
    assert Settings.of("iclr2018").data == "iclr2018"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "iclr2018").write_bytes(CONTENT[: CONTENT.index(b'{"equation": "x + 10 ')])
    assert len(readBlockJsonEquations("./iclr2018").testEquations) == 2
    assert server.paths == []


def test_the_pinned_hashes_are_those_of_the_authors_files(upstream, tmp_path, monkeypatch):
    assert os.environ[downloads.UPSTREAM_VARIABLE] == str(upstream)
    monkeypatch.setattr(downloads, "get_cache_directory", lambda: tmp_path)
    for file in (*downloads.PUBLISHED_DATASETS.values(), *downloads.TREE_SMU_BLANKS, downloads.TREE_SMU_CANDIDATES):
        assert hashlib.sha256(fetch_file(file).read_bytes()).hexdigest() == file.sha256


def test_an_unwritable_cache_falls_back_with_a_warning(server, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, since no permission would stop root")
    assert [fetch_file(FILE).read_bytes() for _ in range(2)] == [CONTENT, CONTENT]
    assert len(server.paths) == 1
    assert str(tmp_path / "cache") in caplog.text


def test_a_full_cache_disk_falls_back_to_a_temporary_directory(server, tmp_path, monkeypatch):
    move_file = shutil.move

    def move_unless_cached(source, destination):
        if str(destination).startswith(str(tmp_path)):
            raise OSError(errno.ENOSPC, "No space left on device")
        return move_file(source, destination)

    monkeypatch.setattr(shutil, "move", move_unless_cached)
    assert fetch_file(FILE).read_bytes() == CONTENT
