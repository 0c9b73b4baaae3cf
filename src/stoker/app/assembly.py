"""Puts the store, the engine and the use cases together."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from stoker.app.healer import healing
from stoker.app.isolation import IsolatedRunner
from stoker.engine.dispatch import Dispatcher
from stoker.engine.runtime import Runtime
from stoker.service.core import Service, Tenancy
from stoker.store.cipher import Cipher
from stoker.store.database import Store
from stoker.store.errors import StoreUnavailable
from stoker.store.sqlite import Sqlite

DATABASE, KEY, MOVED = "stoker.db", "key", "stoker.db.moved"  # in the state directory


def open_store(state_dir: Path, database: str | None, key_file: Path | None) -> Store:
    if not database and (state_dir / MOVED).exists():
        raise StoreUnavailable(f"Its state was moved to PostgreSQL (see {MOVED}). Give --database")
    return Store(database or state_dir / DATABASE, Cipher.from_file(key_file or state_dir / KEY))


@contextmanager
def running_service(
    state_dir: Path,
    tenancy: Tenancy,
    *,
    public_url: str,
    stacks_per_project: int | None = None,
    unreachable: str | None = None,
    database: str | None = None,
    key_file: Path | None = None,
    **tuning: Any,
) -> Iterator[Service]:
    """Resumes whatever was under way. `tuning` gives further fields of the Runtime."""
    with ExitStack() as cleanup:
        store = open_store(state_dir, database, key_file)
        cleanup.callback(store.close)
        runner = IsolatedRunner()
        cleanup.callback(runner.close)
        runtime = Runtime(
            store=store, clouds=tenancy, runner=runner, public_url=public_url.rstrip("/"), **tuning
        )
        dispatcher = _dispatcher(runtime)
        dispatcher.start(tenancy.cloud_id)
        cleanup.callback(dispatcher.stop)
        service = Service(
            runtime=runtime,
            tenancy=tenancy,
            wake=dispatcher.wake,
            pools=dispatcher.pools,
            engine=dispatcher,
            stacks_per_project=stacks_per_project,
            unreachable=unreachable,
        )
        cleanup.enter_context(healing(service))
        yield service


def _dispatcher(runtime: Runtime) -> Dispatcher:
    if isinstance(runtime.store.backend, Sqlite):
        return Dispatcher(runtime)
    from stoker.engine.cluster import Node  # only the extra `postgres` brings its libraries

    return Node(runtime)
