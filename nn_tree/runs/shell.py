"""Shell commands that messages suggest to the user."""

import shlex
import subprocess
import sys


def format_command(module: str, *arguments: str) -> str:
    """Return the command that runs `module` with `arguments`, quoted for this system: Windows has no single quotes."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["python", "-m", module, *arguments])
