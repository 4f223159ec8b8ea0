"""Makes text fit to print: without the passwords of URLs and connection strings, and without controls."""

import re
import traceback

# Up to the last @, since people do not escape the one in their password.
_IN_URL = re.compile(r"(://[^\s:/]{0,200}:)\S{1,2000}(?=@)")
_AS_SETTING = re.compile(r"(?i)((?:password|passwd|\bpwd)(?:=|%3D))(?:'[^']*'|\{[^}]*\}|[^\s&;'\"]+)")


def masked(text: str) -> str:
    if "@" in text:
        text = _IN_URL.sub(r"\1***", text)
    return _AS_SETTING.sub(r"\1***", text) if "=" in text else text


def has_password(text: str) -> bool:
    return masked(text) != text


def _shows_password(error: BaseException) -> bool:
    return has_password("".join(traceback.format_exception(type(error), error, None)))


def make_printable(error: BaseException) -> bool:
    """Takes passwords out of `error` and its causes. Returns False if a traceback would still show one."""
    if not _shows_password(error):
        return True
    error.args = tuple(masked(part) if type(part) is str else part for part in error.args)
    if _shows_password(error):
        error.__cause__ = None  # which also hides the context
    return not _shows_password(error)


def printable(text: str, limit: int = 400) -> str:
    """`text` without passwords, cut in the middle, on one line, and with nothing a terminal would act on."""
    text = masked(text)
    if len(text) > limit:
        text = f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
