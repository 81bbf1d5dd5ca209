"""The HMACs with which vendors sign their webhooks."""

import hmac
from base64 import b64encode


def sign_hex(secret: str | bytes, message: bytes, algorithm: str = "sha256") -> str:
    return _digest(secret, message, algorithm).hex()


def sign_base64(secret: str | bytes, message: bytes, algorithm: str = "sha256") -> str:
    return b64encode(_digest(secret, message, algorithm)).decode()


def _digest(secret: str | bytes, message: bytes, algorithm: str) -> bytes:
    return hmac.digest(secret.encode() if isinstance(secret, str) else secret, message, algorithm)
