"""Create a cache directory, and verify that it is writable."""

import os
from pathlib import Path


def create_writable_directory(directory: Path) -> None:
    """Create `directory` if it is missing, and raise OSError unless a file can be created in it.

    `tempfile` cannot be the probe: on Windows it takes a denied directory for a name collision, and retries for hours.
    """
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    probe_path = directory / f".probe-{os.urandom(8).hex()}"
    probe_path.touch(exist_ok=False)
    probe_path.unlink()
