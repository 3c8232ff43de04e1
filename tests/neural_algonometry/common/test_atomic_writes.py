import errno
import os
import stat
from contextlib import nullcontext
from pathlib import Path

import pytest

from neural_algonometry.common.atomic_writes import replace_atomically, write_text
from neural_algonometry.common.errors import InputError


@pytest.fixture
def existing_path(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    return tmp_path / "a.txt"


def test_write_text_preserves_content_and_creates_directories(tmp_path):
    write_text(tmp_path / "new" / "π.txt", "θ\r\n")
    assert {path.name: path.read_bytes() for path in (tmp_path / "new").iterdir()} == {"π.txt": "θ\r\n".encode()}


def test_existing_file_is_unchanged_until_the_write_completes(existing_path):
    with replace_atomically(existing_path) as temporary_path:
        temporary_path.write_text("new")
        assert (existing_path.read_text(), temporary_path.suffix) == ("old", ".txt")
    assert existing_path.read_text() == "new"


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt(), InputError("bad")])
def test_failed_write_keeps_the_existing_file_and_removes_the_temporary_one(existing_path, failure):
    with pytest.raises(type(failure)) as raised, replace_atomically(existing_path) as temporary_path:
        temporary_path.write_text("partial")
        raise failure
    assert (existing_path.read_text(), list(existing_path.parent.iterdir())) == ("old", [existing_path])
    if isinstance(failure, OSError):
        assert (raised.value.errno, raised.value.filename) == (errno.ENOSPC, str(existing_path))


def test_symlink_and_permissions_are_preserved(existing_path):
    existing_path.chmod(0o600)
    link = existing_path.with_name("link.txt")
    link.symlink_to(existing_path)
    write_text(link, "new")
    assert (link.is_symlink(), existing_path.read_text(), stat.S_IMODE(existing_path.stat().st_mode)) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "through")
        assert (reader.read(), pipe.is_fifo()) == ("through", True)


def test_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="this is a directory"):
        write_text(tmp_path, "text")


@pytest.mark.parametrize(
    ("platform", "failure_count", "expected"), [("win32", 3, "new"), ("win32", 999, "old"), ("linux", 1, "old")]
)
def test_replacement_is_retried_while_a_windows_reader_holds_the_file(
    tmp_path, monkeypatch, platform, failure_count, expected
):
    path, replace_file, failures = tmp_path / "file", Path.replace, iter(range(failure_count))
    path.write_text("old")

    def replace_unless_open(source, target):
        if next(failures, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace_file(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setattr("sys.platform", platform)
    with nullcontext() if expected == "new" else pytest.raises(PermissionError):
        write_text(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == (expected, [path])
