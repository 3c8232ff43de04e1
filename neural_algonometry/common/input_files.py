"""Open a data file as text, and report errors with the file's name and a source location."""

from __future__ import annotations

import io
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .errors import InputError
from .paths import PathLike

STANDARD_INPUT = "-"
MAX_FILE_BYTES = 1 << 30

_SAVE_AS_UTF8 = 'save it as UTF-8 (in Excel, Save As "CSV UTF-8")'
# The signatures of formats other than UTF-8 text, each with its description and a conversion hint.
_FILE_SIGNATURES = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff|(?:[^\0]\0\0\0){2}|(?:\0\0\0[^\0]){2}": f"UTF-32 text: {_SAVE_AS_UTF8}",
    rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){3}|(?:\0[^\0]){3}": f"UTF-16 text: {_SAVE_AS_UTF8}",
    rb"PK\x03\x04.{26}mimetype.{0,64}opendocument": (
        'an OpenDocument file (.ods): save the sheet as "Text CSV", with the character set UTF-8'
    ),
    rb"PK\x03\x04": 'an Excel workbook (.xlsx) or another zip archive: save the sheet as "CSV UTF-8", or unpack it',
    rb"\xd0\xcf\x11\xe0": 'an Excel workbook (.xls) or another Office file: save the sheet as "CSV UTF-8"',
    rb"\x1f\x8b": "a gzip archive: unpack it",
    rb".*?[\0-\x08]": "not UTF-8 text: save it as CSV, TSV, JSON or plain text in that encoding",
}


class FileFormatError(InputError):
    """An error after which no more of a file can be read. `location` is its source location, such as "line 3"."""

    def __init__(self, message: str, location: str = "") -> None:
        super().__init__(message)
        self.location = location


def format_file_name(path: PathLike) -> str:
    """Return the name of `path` for a message."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def make_file_error(path: PathLike, location: str, message: object) -> InputError:
    """Return an InputError that prefixes `message` with `path` and, unless it is empty, `location`."""
    name = format_file_name(path)
    return InputError(f"{name}, {location}: {message}" if location else f"{name}: {message}")


def describe_non_text_format(first_bytes: bytes) -> str | None:
    """Return an error message that identifies the format of `first_bytes`, or None if they are UTF-8 text."""
    for signature, description in _FILE_SIGNATURES.items():
        if re.match(signature, first_bytes, re.DOTALL):
            return f"this is {description}"
    return None


class _TeeReader(io.RawIOBase):
    """A stream that also passes the bytes of `source` to `on_bytes`, since a pipe cannot be read twice."""

    def __init__(self, source: io.BufferedIOBase, on_bytes: Callable[[bytes], object] | None) -> None:
        self.source, self.on_bytes = source, on_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self.source.readinto(buffer)
        if self.on_bytes:
            self.on_bytes(bytes(buffer[:byte_count]))
        return byte_count


@contextmanager
def open_data_file(path: PathLike, on_bytes: Callable[[bytes], object] | None = None) -> Iterator[io.TextIOWrapper]:
    """Open `path`, or standard input for "-", as text. `on_bytes` receives the raw bytes as they are read.

    An OSError or a FileFormatError inside the block becomes an InputError that names `path`.
    """
    try:
        with open(0 if path == STANDARD_INPUT else os.fspath(path), "rb", closefd=path != STANDARD_INPUT) as source:
            if os.fstat(source.fileno()).st_size > MAX_FILE_BYTES:
                raise FileFormatError("the file is larger than 1 GiB")
            buffer = io.BufferedReader(_TeeReader(source, on_bytes))
            first_bytes = buffer.peek()
            if message := describe_non_text_format(first_bytes):
                raise FileFormatError(message)
            encoding = "utf-8-sig" if first_bytes.startswith(BOM_UTF8) else "utf-8"
            yield io.TextIOWrapper(buffer, encoding, errors="replace")  # an invalid byte affects only its own row
    except OSError as error:
        raise make_file_error(path, "", error.strerror or error) from None
    except FileFormatError as error:
        raise make_file_error(path, error.location, error) from None
