import hashlib

from neural_algonometry.common.bundled_data import HARD_SET, resolve_bundled_hash


def test_the_hash_of_a_bundled_dataset_is_recognized_with_either_line_ending():
    content = HARD_SET.read_bytes()
    lf_hash, crlf_hash, other_hash = (
        hashlib.sha256(variant).hexdigest() for variant in (content, content.replace(b"\n", b"\r\n"), content[1:])
    )
    assert [resolve_bundled_hash(sha256) for sha256 in (lf_hash, crlf_hash, other_hash, None)] == [
        lf_hash,
        lf_hash,
        other_hash,
        None,
    ]
