"""Acting for many projects: each request with its caller's token, each tree through a trust."""

import logging
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keystoneauth1 import exceptions
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity import access, v3
from keystoneauth1.plugin import BaseAuthPlugin
from keystoneauth1.session import Session

from stoker.cloud.api import segment
from stoker.cloud.connection import Connection
from stoker.cloud.errors import CloudError, Refused
from stoker.cloud.tokens import Recent, Tokens
from stoker.model.caller import Caller
from stoker.model.records import Json, Stack

CACHED_CONNECTIONS = 1024
VOUCHING_MARGIN = 300  # seconds before a token expires, as clocks differ
TRUSTS = "/OS-TRUST/trusts"
_DEAD = "The stack's stored credential is no longer valid ({}). Update the stack to renew it."

log = logging.getLogger(__name__)


class ManyProjects:
    """A stored credential names a `trust` or, if its caller could not make one, holds a `token`."""

    sole_project = None

    def __init__(self, connection: Connection) -> None:
        """The connection is the service user's, who is the trustee."""
        self.connection = connection
        self._tokens = Tokens(connection, lambda proof: _Login(self, proof))
        self._connections: Recent[Connection] = Recent(CACHED_CONNECTIONS)
        self._discovered: dict[str, Any] = {}

    @property
    def cloud_id(self) -> str:
        return f"{self.connection.project_id}/{self.connection.region or ''}/many"

    @property
    def auth_url(self) -> str:
        return self.connection.api("identity").endpoint

    def identify(self, token: str) -> Caller | None:
        return self._tokens.identify(token)

    def for_caller(self, caller: Caller) -> Connection:
        login: _Login = caller.login
        return login.connection

    def credential(self, caller: Caller, root: Stack | None) -> Json:
        """Empty if the root's own should stay."""
        held = root.credential if root else {}
        if root and (caller.project_id != root.project_id or caller.roles <= {"reader"}):
            return {}  # an administrator from elsewhere, or a reader's check
        who = {"user": caller.user_id, "roles": sorted(caller.roles)}
        if who.items() <= held.items() and self._is_live_trust(held):
            return {}
        if trust_id := self._delegate(caller):
            return who | {"trust": trust_id}
        # A trust outlasts a token, so it stays, unless it would lend the caller further roles.
        if caller.roles.issuperset(held.get("roles", ())) and self._is_live_trust(held):
            return {}
        proof = caller.login.proof
        return who | {"token": proof.auth_token, "expires": proof.expires.timestamp()}

    def of(self, root: Stack) -> Connection:
        if root.cloud != self.cloud_id:
            raise Refused(f"The stack {root.name} belongs to another cloud or region")
        return self._open(root.credential)

    def dismiss(self, root: Stack) -> None:
        """A trust that cannot be revoked does not fail the operation."""
        for credential in (*root.credential.get("retired", ()), root.credential):
            if trust_id := credential.get("trust"):
                try:
                    self._revoke(credential)
                except CloudError as error:
                    log.warning("The trust %s was not revoked: %s", trust_id, error)

    def connect(self, auth: BaseAuthPlugin) -> Connection:
        """It shares the service user's sockets, TLS settings, region and interface."""
        own, shared = self.connection, self.connection.session
        session = Session(
            auth,
            session=shared.session,
            verify=shared.verify,
            cert=shared.cert,
            timeout=shared.timeout,
            discovery_cache=self._discovered,
        )
        return Connection(own.settings, session, own.region, own.is_listed)

    def _open(self, credential: Json) -> Connection:
        if trust_id := credential.get("trust"):
            return self._connections.get(trust_id) or self._connections.put(
                trust_id, self.connect(_TrustAuth(self.auth_url, self.connection.session, trust_id))
            )
        has_expired = credential.get("expires", 0) <= time.time()
        holder = self._tokens.identify(credential.get("token", ""), allow_expired=has_expired)
        if holder is None:
            raise Refused(
                _DEAD.format(f"its token {'has expired' if has_expired else 'was revoked'}")
            )
        login: _Login = holder.login
        return login.lasting_connection

    def _delegate(self, caller: Caller) -> str | None:
        """None if Keystone will not let this token, such as an application credential's."""
        trust = {
            "trustor_user_id": caller.user_id,
            "trustee_user_id": self.connection.access.user_id,
            "project_id": caller.project_id,
            "roles": [{"id": role_id} for role_id in caller.login.proof.role_ids],
            "impersonation": True,
            "allow_redelegation": False,
        }
        try:
            made = self.for_caller(caller).api("identity").post(TRUSTS, {"trust": trust})
        except Refused as error:
            if error.status == 403:
                return None
            raise
        return str(made["trust"]["id"])

    def _is_live_trust(self, credential: Json) -> bool:
        """Asked with a new login, as a token can outlive the roles of the trust's maker."""
        if "trust" not in credential:
            return False
        connection = self._open(credential)
        connection.session.invalidate()
        try:
            return bool(connection.access)
        except Refused:
            return False

    def _revoke(self, credential: Json) -> None:
        """Keystone lets the trustor do it, whom the trust impersonates, or an administrator."""
        path = f"{TRUSTS}/{segment(credential['trust'])}"
        try:
            self._open(credential).api("identity").delete(path)
        except Refused:
            self.connection.api("identity").delete(path)


@dataclass
class _Login:
    tenancy: ManyProjects
    proof: AccessInfo

    @cached_property
    def connection(self) -> Connection:
        return self.tenancy.connect(access.AccessInfoPlugin(self.proof, self.tenancy.auth_url))

    @cached_property
    def lasting_connection(self) -> Connection:
        tenancy = self.tenancy
        return tenancy.connect(
            _VouchedToken(self.proof, tenancy.auth_url, tenancy.connection.session)
        )


class _VouchedToken(access.AccessInfoPlugin):
    """Services take an expired token, for two days by default, if a service's comes with it."""

    def __init__(self, proof: AccessInfo, auth_url: str, voucher: Session) -> None:
        super().__init__(proof, auth_url)
        self._proof, self._voucher = proof, voucher

    def get_headers(self, session: Session) -> dict[str, str] | None:
        headers = super().get_headers(session) or {}
        if self._proof.will_expire_soon(VOUCHING_MARGIN):
            headers["X-Service-Token"] = self._voucher.get_token() or ""
        return headers

    def invalidate(self) -> bool:
        """The fault may be that of the service user's token."""
        return self._proof.will_expire_soon(VOUCHING_MARGIN) and self._voucher.invalidate()


class _TrustAuth(v3.Token):
    """Exchanges the service user's token for the trust's, whenever that is about to expire."""

    def __init__(self, auth_url: str, trustee: Session, trust_id: str) -> None:
        super().__init__(auth_url, token="", trust_id=trust_id)
        self._trustee = trustee

    def get_auth_ref(self, session: Session) -> Any:
        try:
            return self._exchange(session)
        except (exceptions.Unauthorized, exceptions.NotFound, exceptions.Forbidden):
            self._trustee.invalidate()  # the fault may be that of the service user's token
        try:
            return self._exchange(session)
        except (exceptions.Unauthorized, exceptions.NotFound, exceptions.Forbidden) as error:
            raise Refused(_DEAD.format(error.message), error.http_status) from error

    def _exchange(self, session: Session) -> Any:
        self.auth_methods = [v3.TokenMethod(token=self._trustee.get_token() or "")]
        return super().get_auth_ref(session)
