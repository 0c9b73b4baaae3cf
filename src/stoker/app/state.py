"""The state directory's lock, which admits one engine, and tells clients where that one listens."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from stoker.app.errors import CannotStart, StateInUse

LOCK = "server.lock"


@dataclass(frozen=True, kw_only=True)
class Holder:
    pid: int
    url: str  # on loopback
    cloud: str  # as users are told it
    sandbox: bool
    os_cloud: str | None  # whose credentials a client may log in with
    lasting: bool  # it is `stoker serve`, and not some other command


@contextmanager
def locked(state_dir: Path) -> Iterator[Callable[[Holder | None], None]]:
    """Gives a function that announces the holder. The system frees the lock if the process dies."""
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        state_dir.chmod(0o700)
        descriptor = os.open(state_dir / LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise CannotStart(f"Cannot keep state in {state_dir}: {error.strerror}.") from error

    def announce(holder: Holder | None) -> None:
        os.ftruncate(descriptor, 0)
        os.pwrite(descriptor, json.dumps(asdict(holder)).encode() if holder else b"", 0)

    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = _announced(state_dir)
            who = f"process {other.pid}" if other else "another process"
            raise StateInUse(
                f"{state_dir} is in use by {who}. Stop that one, or give another --state-dir."
            ) from None
        announce(None)
        yield announce
    finally:
        os.close(descriptor)


def find_holder(state_dir: Path) -> Holder | None:
    """None if the directory is free, or if its holder is still starting or already stopping."""
    try:
        with (state_dir / LOCK).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return _announced(state_dir)
    except OSError:
        pass
    return None


def _announced(state_dir: Path) -> Holder | None:
    try:
        return Holder(**json.loads((state_dir / LOCK).read_text()))
    except (ValueError, TypeError):
        return None
