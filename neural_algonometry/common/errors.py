"""The errors that a command or a notebook reports briefly, without a traceback."""


class UserFacingError(Exception):
    """A failure that the user can act on. Its message names the cause."""

    exit_status = 1

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows instead of a traceback: the last line of user code, and the message."""
        import linecache
        import traceback

        user_lines = [
            f"Line {line_number}: {linecache.getline(frame.f_code.co_filename, line_number).strip()}"
            for frame, line_number in traceback.walk_tb(self.__traceback__)
            if frame.f_globals.get("__name__") == "__main__"
        ]
        return [*user_lines[-1:], f"{type(self).__name__}: {self}"]


class InputError(UserFacingError, ValueError):
    """An invalid equation, file or setting."""

    exit_status = 2

    @property
    def reason(self) -> str:
        """The message without the quoted input, for a caller that identifies the input itself."""
        return str(self)


class ParseError(InputError):
    """A syntax error. Its two arguments are the reason and the quoted text."""

    @property
    def reason(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.reason}, in {self.args[1]}"


def quote_text(text: str, max_length: int = 40) -> str:
    """Return `text` quoted for a one-line message, and truncated to `max_length` characters."""
    truncated = text if len(text) <= max_length else f"{text[: max_length - 3]}..."
    return f"'{truncated}'" if truncated.isprintable() else repr(truncated)
