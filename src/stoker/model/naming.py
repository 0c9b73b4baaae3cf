"""Generated names, in Heat's form."""

import base64
import hashlib


def short_id(seed: str) -> str:
    return base64.b32encode(hashlib.sha256(seed.encode()).digest()[:10])[:12].decode().lower()


def generated_name(stack_name: str, resource: str, object_id: str, limit: int) -> str:
    """A long name loses its middle, as the end is what makes it unique."""
    name = f"{stack_name}-{resource}-{short_id(object_id)}"
    return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"
