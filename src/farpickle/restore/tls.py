"""TLS settings. Streams name these functions, so they cannot change."""

import ssl
from typing import Any


def client_context(authorities: str | bytes, ciphers: str | None, settings: dict[str, Any]) -> ssl.SSLContext:
    """`authorities` is "certifi", "system", or the certificates in DER. A setting may name a method."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authorities == "certifi":
        import certifi

        context.load_verify_locations(certifi.where())
    elif authorities == "system":
        context.load_default_certs()
    elif authorities:
        context.load_verify_locations(cadata=authorities)
    if ciphers:
        context.set_ciphers(ciphers)
    for name, value in settings.items():
        if name.startswith("set_"):
            getattr(context, name)(value)
        elif getattr(context, name) != value:
            setattr(context, name, value)
    return context
