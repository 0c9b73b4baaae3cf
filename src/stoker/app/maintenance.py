"""What an operator does to the stored state: back it up, move it, change its key, purge it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy.exc import DatabaseError

from stoker.app.assembly import DATABASE, KEY, MOVED, open_store
from stoker.app.errors import BadSettings, CannotStart
from stoker.app.settings import Settings
from stoker.app.state import locked
from stoker.store import copying
from stoker.store.cipher import Cipher, WrongKey
from stoker.store.database import Store
from stoker.store.errors import StoreUnavailable
from stoker.store.purging import Purge

DAY = 24 * 3600

Counts = dict[str, int]  # rows, by table


def new_key(path: Path) -> None:
    if path.exists():
        raise BadSettings(f"{path} exists already. A key is never overwritten.")
    with _explained():
        Cipher.from_file(path)


def backup(settings: Settings, file: Path) -> Counts:
    """The service may be running. Whichever the database, the copy is one SQLite file."""
    if file.exists():
        raise BadSettings(f"{file} exists already. A backup is never overwritten.")
    with _explained(), TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        with (
            _unchanged(settings, Path(folder, "source")) as source,
            closing(Store(draft, source.cipher)) as target,
        ):
            counts = copying.copy(source, target)
        os.link(draft, file)
    return counts


def restore(settings: Settings, file: Path) -> Counts:
    if not (key_file := _key_file(settings)).exists():
        raise BadSettings(f"A backup needs its key. Put it at {key_file}, or give --key-file.")
    with _explained(), TemporaryDirectory() as folder:
        # An earlier format is upgraded on the way, which must not change the backup itself.
        copied = Path(shutil.copyfile(file, Path(folder, "backup")))
        if not copied.stat().st_size:
            raise BadSettings(f"{file} is empty.")
        with (
            closing(Store(copied, Cipher.from_file(key_file))) as source,
            _alone(settings, may_be_new=True) as target,
        ):
            return copying.copy(source, target)


def move(settings: Settings, database: str) -> Counts:
    """The old file is renamed, so that nothing reconciles the same stacks from it."""
    if settings.database:
        raise BadSettings("The state is moved from --state-dir to --to: leave --database out.")
    if "://" not in database:
        raise BadSettings("--to must be like postgresql://USER@HOST/NAME.")
    with _explained(), locked(settings.state_dir):
        with _stored(settings) as source, closing(Store(database, source.cipher)) as target:
            _refuse_live_nodes(target)
            counts = copying.copy(source, target)
        (settings.state_dir / DATABASE).rename(settings.state_dir / MOVED)
    return counts


def rotate_key(settings: Settings) -> tuple[int, Path]:
    """Returns the number of rows, and where the old key is kept. If cut short, it can be repeated.

    The new key is on disk before any row is sealed with it.
    """
    key_file = _key_file(settings)
    upcoming = key_file.with_name(f"{key_file.name}.new")
    retired = key_file.with_name(f"{key_file.name}.{time.strftime('%Y%m%dT%H%M%S')}.old")
    with _explained():
        try:
            with _alone(settings) as store:
                count = copying.reseal(store, Cipher.from_file(upcoming))
                store.backend.compact()
        except WrongKey:
            if not upcoming.exists():
                raise
            with closing(open_store(settings.state_dir, settings.database, upcoming)) as store:
                store.backend.compact()
            count = 0  # an earlier run got this far
        shutil.copy2(key_file, retired)
        upcoming.replace(key_file)
    return count, retired


def purge(settings: Settings, stack_days: float, event_days: float | None) -> Counts:
    with _explained(), _stored(settings) as store:
        purging, now = Purge(store), time.time()
        purging.deleted_stacks(now - stack_days * DAY)
        if event_days is not None:
            purging.old_events(now - event_days * DAY)
            purging.old_signals(now - event_days * DAY)
        purging.unused_files()
    return dict(purging.counts)


def _key_file(settings: Settings) -> Path:
    return settings.key_file or settings.state_dir / KEY


def _unchanged(settings: Settings, scratch: Path) -> closing[Store]:
    """Opening upgrades an earlier format, so SQLite's file is opened through a copy."""
    if settings.database:
        return _stored(settings)
    _require_state(settings)
    copying.copy_file(settings.state_dir / DATABASE, scratch)
    return closing(Store(scratch, Cipher.from_file(_key_file(settings))))


def _stored(settings: Settings) -> closing[Store]:
    _require_state(settings)
    return closing(open_store(settings.state_dir, settings.database, settings.key_file))


def _require_state(settings: Settings) -> None:
    if not settings.database and not (settings.state_dir / DATABASE).exists():
        raise BadSettings(f"There is no state in {settings.state_dir}.")
    if not _key_file(settings).exists():
        raise BadSettings(f"There is no key at {_key_file(settings)}.")


@contextmanager
def _alone(settings: Settings, *, may_be_new: bool = False) -> Iterator[Store]:
    with ExitStack() as cleanup:
        if not settings.database:
            cleanup.enter_context(locked(settings.state_dir))
        if may_be_new:
            place = settings.state_dir, settings.database, settings.key_file
            store = cleanup.enter_context(closing(open_store(*place)))
        else:
            store = cleanup.enter_context(_stored(settings))
        _refuse_live_nodes(store)
        yield store


def _refuse_live_nodes(store: Store) -> None:
    if nodes := store.backend.live_nodes():
        raise CannotStart(f"Stop the cluster first: {nodes} of its nodes are running.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except copying.NotEmpty:
        raise CannotStart("The target holds stacks already. Give an empty one.") from None
    except (WrongKey, StoreUnavailable) as error:
        raise CannotStart(f"{error}.") from error
    except DatabaseError as error:
        raise CannotStart(f"That is not a Stoker's database: {error.orig}.") from error
    except OSError as error:
        raise CannotStart(f"{error.filename}: {error.strerror}.") from error
