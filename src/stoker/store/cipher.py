"""Encryption of everything that users give Stoker, and of everything that it generates."""

import base64
import hmac
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
NONCE_BYTES = 12


class WrongKey(Exception):
    """The key is not the one that the data was sealed with."""


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._sealer = AESGCM(hmac.digest(key, b"seal", "sha256"))
        self._digest_key = hmac.digest(key, b"digest", "sha256")

    @classmethod
    def from_file(cls, path: Path) -> "Cipher":
        """The key in `path`, which is made if it is missing."""
        if not path.exists():
            with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
                draft.write(base64.b64encode(secrets.token_bytes(KEY_BYTES)) + b"\n")
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)  # whole or not at all, and never over another's
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)  # before anything is sealed with it
            os.close(folder)
        try:
            key = base64.b64decode(path.read_bytes())
        except ValueError:
            key = b""
        if len(key) != KEY_BYTES:
            raise WrongKey(f"{path} must hold {KEY_BYTES} bytes in base64")
        return cls(key)

    def seal(self, plain: bytes, purpose: bytes | None = None) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._sealer.encrypt(nonce, plain, purpose)

    def open(self, sealed: bytes, purpose: bytes | None = None) -> bytes:
        try:
            return self._sealer.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], purpose)
        except (InvalidTag, ValueError) as error:
            raise WrongKey("The encryption key does not belong to this database") from error

    def digest(self, plain: bytes) -> str:
        """Names content without letting a guess at it be checked."""
        return hmac.digest(self._digest_key, plain, "sha256").hex()
