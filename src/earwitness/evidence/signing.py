"""Ed25519. Keys and signatures are in hexadecimal."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey


def public_key(secret: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw().hex()


def signature(secret: bytes, message: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(secret).sign(message).hex()


def is_signed(key: str, signed: str, message: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(
            bytes.fromhex(signed), message
        )
    except InvalidSignature, ValueError:
        return False
    return True
