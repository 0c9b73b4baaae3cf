"""The web application of one running Stoker: its API and its console."""

from urllib.parse import urlsplit

from starlette.types import ASGIApp

from stoker.api.app import ApiOptions, create_app
from stoker.app.errors import BadSettings
from stoker.app.settings import Settings, is_loopback
from stoker.cloud.tenancy import SingleProject
from stoker.cloud.trusts import ManyProjects
from stoker.console.app import Console
from stoker.console.keystone import Keystone
from stoker.console.options import ConsoleOptions
from stoker.sandbox.server import Sandbox
from stoker.service.core import Service


def application(service: Service, settings: Settings, sandbox: Sandbox | None) -> ASGIApp:
    options = ApiOptions(
        policy_file=settings.policy_file,
        trusted_proxies=settings.trusted_proxies,
        max_request_bytes=settings.max_request_bytes,
        hidden_tags=settings.hidden_tags,
    )
    try:
        api = create_app(service, options)
    except ValueError as error:
        raise BadSettings(str(error)) from error
    tenancy = service.tenancy
    assert isinstance(tenancy, SingleProject | ManyProjects)
    console = ConsoleOptions(
        hosts=(*settings.console_hosts, *(address.host for address in settings.addresses)),
        open_on_loopback=sandbox is not None and _is_private(settings),
    )
    keystone = Keystone(tenancy.connection, tenancy.sole_project)
    return Console(api, service, keystone, options, console)


def _is_private(settings: Settings) -> bool:
    """Whether nothing in the settings lets another machine in."""
    hosts: list[str | None] = [address.host for address in settings.addresses]
    if settings.public_url:
        hosts.append(urlsplit(settings.public_url).hostname)
    return all(map(is_loopback, hosts)) and not settings.trusted_proxies
