"""The TLS contexts of HTTP clients and database drivers. What cannot be read is refused, never left out."""

import functools
import os
import ssl
import types
from typing import Any

from farpickle._recipes import tls_handshakes as handshakes
from farpickle._recipes.accounting import account_for, refuse_losing, unfaithful
from farpickle._recipes.context import Context, Refusal, rebuilds
from farpickle._recipes.lookup import package_of
from farpickle.restore import tls as restore

_STANDARD = "(ssl.create_default_context, ())"
# check_hostname comes first: while it is on, verify_mode cannot be switched off.
_SETTINGS = (
    *("check_hostname", "verify_mode", "verify_flags", "options", "minimum_version", "maximum_version"),
    *("post_handshake_auth", "hostname_checks_common_name"),
)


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


def _attributes(tls: ssl.SSLContext) -> dict[str, Any]:
    """All that its class shows, also what a later Python may add."""
    kinds = (property, types.GetSetDescriptorType)
    names = [
        name for cls in type(tls).__mro__[:-1] for name, each in vars(cls).items() if isinstance(each, kinds)
    ]
    return {name: getattr(tls, name) for name in names if not name.startswith("__")}


def _settings(tls: ssl.SSLContext, greeting: dict[str, bytes]) -> dict[str, Any]:
    values = {name: getattr(tls, name) for name in _SETTINGS}
    settings: dict[str, Any] = {
        name: each if isinstance(each, bool) else int(each) for name, each in values.items()
    }
    if tls.keylog_filename:
        settings["keylog_filename"] = os.path.abspath(tls.keylog_filename)
    if protocols := handshakes.protocols_in(greeting):
        settings["set_alpn_protocols"] = protocols
    if curve := handshakes.only_curve_in(greeting):
        settings["set_ecdh_curve"] = curve
    return settings


def observed(tls: ssl.SSLContext) -> tuple[object, ...]:
    """Equal for contexts that were set up alike."""
    return _authorities(tls), _attributes(tls), handshakes.greeting_of(tls), handshakes.has_certificate(tls)


def _is_filled_later(context: Context) -> bool:
    """Whether it belongs to a client that loads its authorities as it connects.

    Nothing else tells an empty context from one that trusts a folder.
    """
    for holder in context.ancestors():
        package = package_of(type(holder))
        if package == "botocore" and type(holder).__name__ == "URLLib3Session":
            return True
        if package == "urllib3":
            options = (
                vars(holder).get("connection_pool_kw", vars(holder)) if hasattr(holder, "__dict__") else {}
            )
            if any(options.get(name) for name in ("ca_certs", "ca_cert_dir", "ca_cert_data")):
                return True
    return False


@rebuilds
def tls_context(tls: ssl.SSLContext, context: Context) -> Any:
    def refusal(reason: str) -> Refusal:
        return unfaithful(tls, reason, "Create it, or the client that holds it, on the worker.", _STANDARD)

    if type(tls) is not ssl.SSLContext or tls.protocol == ssl.PROTOCOL_TLS_SERVER:
        raise refusal("The settings of this kind of TLS context cannot be read.")
    if tls.protocol not in (ssl.PROTOCOL_TLS_CLIENT, ssl.PROTOCOL_TLS):
        raise refusal("It is tied to one TLS version by a deprecated protocol constant.")
    # A handshake would call them.
    refuse_losing(tls, [name for name in ("sni_callback", "_msg_callback") if getattr(tls, name)], _STANDARD)
    if handshakes.has_certificate(tls):
        raise refusal("The private key of its TLS certificate cannot be read.")
    store = tls.cert_store_stats()
    is_in_folder = not store["x509"] and tls.verify_mode != ssl.CERT_NONE and not _is_filled_later(context)
    if is_in_folder or store["crl"] or store["x509"] != store["x509_ca"]:
        raise refusal("The TLS certificates that it trusts or has revoked (capath, a CRL) cannot be read.")
    greeting = handshakes.greeting_of(tls)
    ciphers, settings = _ciphers(tls), _settings(tls, greeting)
    trial = restore.client_context(b"", ciphers, {**settings, "keylog_filename": None})
    found, fresh = _attributes(tls) | greeting, _attributes(trial) | handshakes.greeting_of(trial)
    account_for(tls, dict.fromkeys(fresh) | found, fresh, ("protocol", "keylog_filename"), _STANDARD)
    return restore.client_context, (_authorities(tls), ciphers, settings), vars(tls) or None
