"""An SSH private key, with which a worker signs.

Reported in https://github.com/paramiko/paramiko/issues/753
"""

import paramiko

NEEDS = ["paramiko"]


def build(tmp):
    key = paramiko.RSAKey.generate(2048)
    return key, key.asbytes()


def check(obj):
    key, public = obj
    signature = key.sign_ssh_data(b"manifest", "rsa-sha2-256")
    signature.rewind()
    assert paramiko.RSAKey(data=public).verify_ssh_sig(b"manifest", signature)
