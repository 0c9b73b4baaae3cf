"""The web application of one running Stoker: its API and its console."""

from starlette.types import ASGIApp

from stoker.api.app import ApiOptions, create_app
from stoker.app.errors import BadSettings
from stoker.app.settings import Settings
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
        return create_app(service, options)
    except ValueError as error:
        raise BadSettings(str(error)) from error
