"""Credentials that HTTP clients keep. A service may call its key anything, so only known headers pass."""

from collections.abc import Iterable

from farpickle._recipes.context import Context

_HARMLESS_HEADERS = frozenset(
    "accept accept-charset accept-encoding accept-language cache-control connection content-encoding "  # noqa: SIM905
    "content-language content-type dnt host keep-alive origin pragma te user-agent x-requested-with".split()
)


def has_credentials(headers: Iterable[str | bytes], *others: object) -> bool:
    """`headers` are names. Any of `others` that is true is a secret."""
    names = {(name.decode("latin-1") if isinstance(name, bytes) else name).lower() for name in headers}
    return any(others) or not names <= _HARMLESS_HEADERS


def note_credentials(
    context: Context, headers: Iterable[str | bytes], *others: object, as_pickle_would: bool = False
) -> None:
    if has_credentials(headers, *others):
        context.carries_secret("what may be the credentials of an HTTP client", as_pickle_would)
