"""The TLS contexts of HTTP clients and database drivers. What cannot be read is refused, never left out."""

import functools
import os
import ssl
from typing import Any

from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle.restore import tls as restore

_MAKE_IT_THERE = "Create it, or the client that holds it, on the worker."
# check_hostname comes first: while it is on, verify_mode cannot be switched off.
_SETTINGS = (
    *("check_hostname", "verify_mode", "verify_flags", "options", "minimum_version", "maximum_version"),
    *("post_handshake_auth", "hostname_checks_common_name"),
)


def has_certificate(tls: ssl.SSLContext) -> bool:
    """No call tells. But a server, here one in memory, can only answer a greeting if it has one."""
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


def _trusted(tls: ssl.SSLContext) -> frozenset[bytes]:
    return frozenset(tls.get_ca_certs(binary_form=True))


@functools.cache
def _standard_store(name: str) -> frozenset[bytes]:
    try:
        return _trusted(restore.client_context(name, None, {}))
    except ImportError:
        return frozenset()


def _authorities(tls: ssl.SSLContext) -> str | bytes:
    trusted = _trusted(tls)
    # With these, the "system" store is one that the user chose, and the receiver's may trust more.
    is_chosen = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    for name in ("certifi",) if is_chosen else ("certifi", "system"):
        if trusted and trusted == _standard_store(name):
            return name
    return b"".join(sorted(trusted))


def _ciphers(tls: ssl.SSLContext) -> str:
    names = [cipher["name"] for cipher in tls.get_ciphers() if cipher["protocol"] != "TLSv1.3"]
    return ":".join([f"@SECLEVEL={tls.security_level}", *names])


def readable_settings(tls: ssl.SSLContext) -> tuple[str | bytes, str, dict[str, Any]]:
    values = {name: getattr(tls, name) for name in _SETTINGS}
    plain = {name: value if isinstance(value, bool) else int(value) for name, value in values.items()}
    return _authorities(tls), _ciphers(tls), plain


@rebuilds
def tls_context(tls: ssl.SSLContext, context: Context) -> Any:
    if type(tls) is not ssl.SSLContext or tls.protocol == ssl.PROTOCOL_TLS_SERVER:
        raise Refusal("The settings of this kind of TLS context cannot be read.", _MAKE_IT_THERE)
    if has_certificate(tls):
        raise Refusal("The private key of its TLS certificate cannot be read.", _MAKE_IT_THERE)
    store = tls.cert_store_stats()
    is_in_folder = not store["x509"] and tls.verify_mode != ssl.CERT_NONE
    if is_in_folder or store["crl"] or store["x509"] != store["x509_ca"]:
        raise Refusal("The TLS certificates that it trusts or has revoked cannot be read.", _MAKE_IT_THERE)
    if tls.protocol not in (ssl.PROTOCOL_TLS_CLIENT, ssl.PROTOCOL_TLS):
        raise Refusal("It is tied to one TLS version by a deprecated protocol constant.", _MAKE_IT_THERE)
    return restore.client_context, readable_settings(tls), vars(tls) or None
