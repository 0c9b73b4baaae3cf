"""A cloud, as one project sees it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from keystoneauth1 import exceptions
from keystoneauth1.access import AccessInfo
from keystoneauth1.adapter import Adapter
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session, TCPKeepAliveAdapter

from stoker.cloud import names
from stoker.cloud.abroad import session_from
from stoker.cloud.api import ServiceApi, segment, unreachable
from stoker.cloud.errors import Refused
from stoker.cloud.services import service_called

if TYPE_CHECKING:
    from openstack.config.cloud_region import CloudRegion

T = TypeVar("T")

CALL_TIMEOUT = 120  # seconds, unless clouds.yaml gives an api_timeout
CONNECTIONS = 32


def load_settings(name: str | None = None, **explicit: Any) -> "CloudRegion":
    """A cloud from clouds.yaml or the OS_* variables; given `explicit` settings, from those."""
    from openstack import config, exceptions  # slow to import, and many commands do without it

    sources: dict[str, Any] = {"load_yaml_config": not explicit, "load_envvars": not explicit}
    try:
        return config.get_cloud_region(cloud=name, **sources | explicit)
    except exceptions.ConfigException as error:
        raise Refused(str(error)) from error


class Connection:
    def __init__(
        self,
        settings: "CloudRegion",
        session: Session | None = None,
        region: str | None = None,
        is_listed: Callable[[str], bool] = lambda url: False,
    ) -> None:
        """`session` and `region` stand in for those of the settings.

        `is_listed` says at which other clouds' Keystones a user's credential may log in.
        """
        self.settings, self.is_listed = settings, is_listed
        self.session = session or _new_session(settings)
        _share_safely(self.session.auth)
        self.region: str | None = region or settings.get_region_name() or None
        self._apis: dict[str, ServiceApi] = {}
        self._extensions: set[str] = set()
        self._others: dict[tuple[object, ...], Connection] = {}
        self._lock = threading.Lock()

    @property
    def access(self) -> AccessInfo:
        auth: Any = self.session.auth
        return self._logged_in(lambda: auth.get_access(self.session))  # type: ignore[no-any-return]

    @property
    def project_id(self) -> str:
        return str(self.access.project_id)

    @property
    def user_id(self) -> str:
        return str(self.access.user_id)

    def api(self, service: str) -> ServiceApi:
        with self._lock:
            if service not in self._apis:
                self._apis[service] = ServiceApi(service_called(service), self._adapter(service))
            return self._apis[service]

    def offers(self, service: str) -> bool:
        if self.settings.get_endpoint(service):
            return True
        return bool(self.access.service_catalog.get_urls(**self._where(service)))

    def has_extension(self, alias: str) -> bool:
        """Of Neutron. Only a yes is kept, as an operator may add one."""
        if alias not in self._extensions:
            listed = self.api("network").list("/extensions", "extensions")
            self._extensions = {extension["alias"] for extension in listed}
        return alias in self._extensions

    def look_up(self, kind: str, name: str) -> str:
        return names.look_up(self, kind, name)

    def elsewhere(
        self, region: str | None, secret_id: str | None, verify: bool | str | None
    ) -> "Connection":
        if not secret_id and region in (None, self.region):
            return self
        if (key := (region, secret_id, verify)) not in self._others:
            session = self.session
            if secret_id:
                url = f"/secrets/{segment(secret_id.rpartition('/')[2])}/payload"
                stored = self.api("key-manager").send("GET", url, headers={"Accept": "*/*"}).text
                session = session_from(stored, True if verify is None else verify, CALL_TIMEOUT)
                self._refuse_unlisted(str(getattr(session.auth, "auth_url", "")))
            # This cloud's own endpoints and interface say nothing about another's.
            settings = load_settings(auth_type="none", interface="public")
            self._others[key] = Connection(settings, session, region or self.region)
        return self._others[key]

    def _refuse_unlisted(self, auth_url: str) -> None:
        """A user's secret must not be able to send Stoker to any address that it can reach."""
        own = [
            str(self.settings.get_auth_args().get("auth_url")),
            *self.access.service_catalog.get_urls(service_type="identity"),
        ]
        is_own = _keystone(auth_url) in (_keystone(str(url)) for url in own)
        if not is_own and not self.is_listed(f"{auth_url.rstrip('/')}/"):
            raise Refused("The credential's auth_url is not one that the operator has listed")

    def _where(self, service: str) -> dict[str, Any]:
        settings = self.settings
        at_home = self.region == (settings.get_region_name() or None)
        return {
            "service_type": settings.get_service_type(service),
            "service_name": settings.get_service_name(service),
            "interface": settings.get_interface(service) or "public",
            "region_name": (settings.get_region_name(service) or None) if at_home else self.region,
        }

    def _adapter(self, service: str) -> Adapter:
        return Adapter(
            self.session,
            version=service_called(service).version,
            endpoint_override=self.settings.get_endpoint(service),
            **self._where(service),
        )

    @staticmethod
    def _logged_in(call: Callable[[], T]) -> T:
        try:
            return call()
        except (exceptions.Unauthorized, exceptions.Forbidden, exceptions.NotFound) as error:
            raise Refused(f"Keystone refused the login: {error}", error.http_status) from error
        except exceptions.ClientException as error:
            raise unreachable("Keystone", error) from error


def _share_safely(login: object) -> None:
    """keystoneauth lets one thread drop an expired token while another is reading it."""
    if not isinstance(login, BaseIdentityPlugin) or "invalidate" in vars(login):
        return
    lock = threading.RLock()

    def in_turn(method: Callable[..., T], *arguments: Any, **options: Any) -> T:
        with lock:
            return method(*arguments, **options)

    for name in ("get_access", "invalidate"):
        setattr(login, name, partial(in_turn, getattr(login, name)))


def _keystone(url: str) -> str:
    return url.rstrip("/").removesuffix("/v3")


def _new_session(settings: "CloudRegion") -> Session:
    session = settings.get_session()
    session.timeout = session.timeout or CALL_TIMEOUT
    for scheme in ("http://", "https://"):
        session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=CONNECTIONS))
    return session
