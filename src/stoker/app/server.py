"""One running Stoker, from its settings: the cloud, the service and the API's sockets."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import environ, getpid

from stoker.app.assembly import running_service
from stoker.app.clouds import SANDBOX, describe, real_cloud
from stoker.app.environment import global_environment
from stoker.app.errors import BadSettings, CannotStart
from stoker.app.fetching import Fetcher
from stoker.app.limits import limits_of
from stoker.app.listening import address_of, open_socket, serving
from stoker.app.settings import LOOPBACK, Address, Settings, is_loopback
from stoker.app.state import Holder, locked
from stoker.app.web import application
from stoker.cloud.connection import Connection, load_settings
from stoker.cloud.errors import CloudError
from stoker.cloud.tenancy import SingleProject
from stoker.cloud.trusts import ManyProjects
from stoker.hot.limits import in_force
from stoker.sandbox.server import Sandbox
from stoker.store.cipher import WrongKey
from stoker.store.errors import StoreUnavailable

WILDCARDS = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Server:
    holder: Holder
    urls: list[str]
    unreachable: str | None  # why guests and alarms could not call back


@contextmanager
def running_server(settings: Settings, *, lasting: bool) -> Iterator[Server]:
    """One that lasts only for a command takes no fixed port, unless it is to be called back."""
    environment, held = global_environment(settings.environment_dir)
    with ExitStack() as cleanup:
        cleanup.enter_context(in_force(limits_of(settings)))
        announce = cleanup.enter_context(locked(settings.state_dir))
        public = settings.addresses if lasting or settings.bind or settings.public_url else ()
        sockets = [cleanup.enter_context(open_socket(address)) for address in public]
        addresses = list(map(address_of, sockets)) or list(settings.addresses)
        public_url, unreachable = _callback_address(settings, addresses)

        sandbox = None
        if settings.uses_sandbox:
            sandbox = cleanup.enter_context(_started(Sandbox(settings.state_dir)))
            sandbox.set_orchestration_url(public_url)
        connection, cloud = _log_in(settings, sandbox)
        tenancy = (ManyProjects if settings.multi_tenant else SingleProject)(connection)
        running = running_service(
            settings.state_dir,
            tenancy,
            public_url=public_url,
            stacks_per_project=settings.max_stacks_per_project,
            unreachable=unreachable,
            database=settings.database,
            key_file=settings.key_file,
            region=connection.region,
            environment=environment,
            limits=limits_of(settings),
            fetch=Fetcher(settings.fetch_from, held),
        )
        try:
            service = cleanup.enter_context(running)
        except (WrongKey, StoreUnavailable) as error:
            place = "the database" if settings.database else settings.state_dir
            raise CannotStart(f"Cannot open {place}: {error}.") from error
        app = application(service, settings, sandbox)

        if sockets:
            cleanup.enter_context(serving(app, sockets, settings, tls=bool(settings.tls_cert)))
        if (port := _plain_loopback_port(settings, sockets)) is None:
            private = cleanup.enter_context(open_socket(Address(LOOPBACK, 0)))
            port = address_of(private).port
            cleanup.enter_context(serving(app, [private], settings, tls=False))
        local_url = f"http://{LOOPBACK}:{port}"
        if sandbox and settings.sandbox_guests == "on":
            sandbox.start_guests(local_url, public_url)
            cleanup.callback(sandbox.stop_guests)

        named = settings.os_cloud or environ.get("OS_CLOUD")
        holder = Holder(
            pid=getpid(),
            url=local_url,
            cloud=cloud,
            sandbox=sandbox is not None,
            os_cloud=None if sandbox or settings.multi_tenant else named,
            lasting=lasting,
        )
        announce(holder)
        cleanup.callback(announce, None)
        yield Server(holder, [_url(settings, address) for address in addresses], unreachable)


@contextmanager
def running_sandbox(settings: Settings, port: int, orchestration_url: str | None) -> Iterator[str]:
    """The sandbox alone. Gives its URL."""
    alone = Sandbox(settings.state_dir, port=port, orchestration_url=orchestration_url)
    with _started(alone) as sandbox:
        if orchestration_url and settings.sandbox_guests == "on":
            try:
                sandbox.start_guests(orchestration_url)
            except ValueError:
                message = "Simulated guests call only loopback. Give --sandbox-guests off."
                raise BadSettings(message) from None
        yield sandbox.url


@contextmanager
def _started(sandbox: Sandbox) -> Iterator[Sandbox]:
    try:
        sandbox.start()
    except OSError as error:
        raise CannotStart(f"The sandbox cannot start: {error}") from error
    with sandbox:
        yield sandbox


def _log_in(settings: Settings, sandbox: Sandbox | None) -> tuple[Connection, str]:
    if sandbox:
        connection, cloud = Connection(load_settings(**sandbox.cloud_config())), SANDBOX
        connection.session.session.trust_env = False  # no proxy leads to this machine's loopback
    else:
        region = real_cloud(settings.os_cloud)
        connection = Connection(region, is_listed=Fetcher(settings.fetch_from).allows)
        cloud = describe(region)
    try:
        if connection.access.project_id is None:
            raise BadSettings(f"The credentials for {cloud} must name a project.")
    except CloudError as error:
        raise CannotStart(f"Could not log in to {cloud}. {error}") from error
    return connection, cloud


def _callback_address(settings: Settings, addresses: list[Address]) -> tuple[str, str | None]:
    """What guests and alarms are given, and why that will not do, if it will not."""
    if settings.public_url:
        return settings.public_url, None
    for address in addresses:
        if address.host not in WILDCARDS and not is_loopback(address.host):
            return _url(settings, address), None
    host, port = addresses[0]
    url = _url(settings, Address(LOOPBACK if host in WILDCARDS else host, port))
    why = "Stoker's only known address is loopback. Give --public-url, with one that they reach."
    return url, None if settings.uses_sandbox else why


def _plain_loopback_port(settings: Settings, sockets: list[socket.socket]) -> int | None:
    """For the CLI and simulated guests, which a certificate for a public name would not serve."""
    bound = () if settings.tls_cert else map(address_of, sockets)
    return next((port for host, port in bound if host in (LOOPBACK, WILDCARDS[0])), None)


def _url(settings: Settings, address: Address) -> str:
    return f"{'https' if settings.tls_cert else 'http'}://{address}"
