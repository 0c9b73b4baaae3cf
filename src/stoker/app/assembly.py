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


@contextmanager
def running_service(
    state_dir: Path,
    tenancy: Tenancy,
    *,
    public_url: str,
    stacks_per_project: int | None = None,
    unreachable: str | None = None,
    **tuning: Any,
) -> Iterator[Service]:
    """Resumes whatever was under way. `tuning` gives further fields of the Runtime."""
    with ExitStack() as cleanup:
        store = Store(state_dir / "stoker.db", Cipher.from_file(state_dir / "key"))
        cleanup.callback(store.close)
        runner = IsolatedRunner()
        cleanup.callback(runner.close)
        runtime = Runtime(
            store=store, clouds=tenancy, runner=runner, public_url=public_url.rstrip("/"), **tuning
        )
        dispatcher = Dispatcher(runtime)
        dispatcher.start(tenancy.cloud_id)
        cleanup.callback(dispatcher.stop)
        service = Service(
            runtime=runtime,
            tenancy=tenancy,
            wake=dispatcher.wake,
            pools=dispatcher.pools,
            stacks_per_project=stacks_per_project,
            unreachable=unreachable,
        )
        cleanup.enter_context(healing(service))
        yield service
