"""Keys and certificates, in their standard encodings. A private key is a secret."""

import sys
from typing import Any

from farpickle._recipes.rows import export

_SERIALIZATION = "cryptography.hazmat.primitives.serialization"
_NATIVE = "cryptography.hazmat.bindings._rust"
_ALGORITHMS = {
    "rsa": "RSA",
    "dsa": "DSA",
    "ec": "EC",
    "ed25519": "Ed25519",
    "ed448": "Ed448",
    "x25519": "X25519",
    "x448": "X448",
}


def _formats() -> Any:
    __import__(_SERIALIZATION)
    return sys.modules[_SERIALIZATION]


def _public(key: Any) -> list[bytes]:
    return [key.public_bytes(_formats().Encoding.DER, _formats().PublicFormat.SubjectPublicKeyInfo)]


def _private(key: Any) -> list[bytes | None]:
    formats = _formats()
    return [
        key.private_bytes(formats.Encoding.DER, formats.PrivateFormat.PKCS8, formats.NoEncryption()),
        None,
    ]


_CACHES = ("_point", "_blinding", "_blinding_lock", "_invq", "_d", "_u", "_p", "_q", "_dp", "_dq", "_key")

ROWS = [
    *(
        export(
            f"{_NATIVE}.openssl.{module}.{name}PublicKey", _public, f"{_SERIALIZATION}:load_der_public_key"
        )
        for module, name in _ALGORITHMS.items()
    ),
    *(
        export(
            f"{_NATIVE}.openssl.{module}.{name}PrivateKey",
            _private,
            f"{_SERIALIZATION}:load_der_private_key",
            secret=True,
            trial=False,
        )
        for module, name in _ALGORITHMS.items()
    ),
    export(
        "cryptography.x509.Certificate",
        lambda certificate: [certificate.public_bytes(_formats().Encoding.DER)],
        "cryptography.x509:load_der_x509_certificate",
        trial=False,
    ),
    *(
        export(
            f"Crypto.PublicKey.{module}.{name}",
            lambda key: [key.export_key(format="DER")],
            f"Crypto.PublicKey.{module}:import_key",
            ignores=_CACHES,
            observe=lambda key: {"numbers": key.export_key(format="DER")},
            secret=lambda key: key.has_private(),
        )
        for module, name in (("RSA", "RsaKey"), ("DSA", "DsaKey"), ("ECC", "EccKey"))
    ),
]
