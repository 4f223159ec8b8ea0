"""What a TLS context does not tell, it shows in a handshake. These take place in memory."""

import io
import ssl
from collections.abc import Iterator

from farpickle._interruptions import ignoring

_CURVES = {22: "secp256k1", 23: "prime256v1", 24: "secp384r1", 25: "secp521r1", 29: "X25519", 30: "X448"}
_EXTENSIONS = {10: "curves", 13: "signature algorithms", 16: "ALPN protocols", 41: "pre-shared key"}
_PADDING, _KEY_SHARE = 21, 51  # these differ from one greeting to the next
_BEFORE_THE_SESSION = 43  # two headers, the version and a random number


def has_certificate(tls: ssl.SSLContext) -> bool:
    """A server can only answer a greeting if it has one."""
    greeting, answer = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(answer, greeting, server_hostname="localhost")
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).wrap_bio(greeting, answer, server_side=True)
    server.context = tls
    for side in (client, server):
        try:
            side.do_handshake()
        except ssl.SSLWantReadError:
            continue
        except ssl.SSLError:
            return False
    return True


def _counted(data: io.BytesIO, width: int) -> bytes:
    return data.read(int.from_bytes(data.read(width), "big"))


def greeting_of(tls: ssl.SSLContext) -> dict[str, bytes]:
    """What it offers a server, by name (RFC 8446, 4.1.2)."""
    sent = ssl.MemoryBIO()
    with ignoring(ssl.SSLError):
        ssl.SSLObject._create(ssl.MemoryBIO(), sent, server_hostname="localhost", context=tls).do_handshake()  # type: ignore[attr-defined]
    hello = io.BytesIO(sent.read()[_BEFORE_THE_SESSION:])
    _, ciphers, _, rest = (_counted(hello, width) for width in (1, 2, 1, 2))
    found, extensions = {"cipher suites": ciphers}, io.BytesIO(rest)
    while kind := extensions.read(2):
        number, content = int.from_bytes(kind, "big"), _counted(extensions, 2)
        if number not in (_PADDING, _KEY_SHARE):
            found[_EXTENSIONS.get(number, f"TLS extension {number}")] = content
    return found


def _names(listed: io.BytesIO) -> Iterator[str]:
    while name := _counted(listed, 1):
        yield name.decode("ascii", "replace")


def protocols_in(greeting: dict[str, bytes]) -> list[str]:
    return list(_names(io.BytesIO(greeting.get("ALPN protocols", b"")[2:])))


def only_curve_in(greeting: dict[str, bytes]) -> str | None:
    curves = greeting.get("curves", b"")[2:]
    return _CURVES.get(int.from_bytes(curves, "big")) if len(curves) == 2 else None
