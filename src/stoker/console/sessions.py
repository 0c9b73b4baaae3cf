"""A session is a Keystone token, sealed into a cookie. Any node that has the key can open it."""

import base64
import json
import time
from dataclasses import asdict, dataclass, field

from stoker.store.cipher import WrongKey
from stoker.store.database import Store

_PURPOSE = b"console session\n"  # so that nothing else that the key has sealed can pass for one


@dataclass(frozen=True, kw_only=True)
class Session:
    token: str = field(repr=False)
    user: str
    project_id: str
    project: str
    expires_at: float


def sealed(store: Store, session: Session) -> str:
    content = store.seal(_PURPOSE + json.dumps(asdict(session)).encode())
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def opened(store: Store, cookie: str) -> Session | None:
    """None if it has expired, or is not one of ours."""
    try:
        content = store.unseal(base64.urlsafe_b64decode(cookie + "=="))
    except (WrongKey, ValueError):
        return None
    if not content.startswith(_PURPOSE):
        return None
    session = Session(**json.loads(content.removeprefix(_PURPOSE)))
    return session if session.expires_at > time.time() else None
