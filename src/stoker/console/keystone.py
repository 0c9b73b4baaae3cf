"""Signing in and out, at the service's own Keystone and no other."""

import logging
from typing import Literal

from keystoneauth1 import access
from pydantic import BaseModel, ConfigDict, Field

from stoker.api.wire import bad_request
from stoker.cloud.connection import Connection
from stoker.cloud.errors import CloudError
from stoker.console.sessions import Session
from stoker.model.records import Json
from stoker.service.errors import Refusal

log = logging.getLogger(__name__)


class SignIn(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    method: Literal["password", "application_credential"]
    user: str = Field(min_length=1)  # or the application credential's id
    secret: str = Field(min_length=1, repr=False)
    domain: str = "Default"
    project: str = ""
    project_domain: str = ""  # the user's own, if it is empty


class Keystone:
    def __init__(self, connection: Connection, sole_project: str | None) -> None:
        self._connection, self._sole_project = connection, sole_project

    def sign_in(self, given: SignIn) -> Session:
        try:
            reply = self._connection.api("identity").send(
                "POST", "/auth/tokens", json={"auth": self._auth(given)}, authenticated=False
            )
        except CloudError as error:
            if error.status not in (400, 401, 403, 404):
                raise
            # Keystone's own words could repeat what was typed, or tell which part was wrong.
            raise Refusal("Keystone did not accept this sign-in.", "HTTPUnauthorized") from None
        session = _session(access.create(resp=reply))
        if self._sole_project not in (None, session.project_id):
            raise Refusal("This Stoker serves one project, and it is not yours.", "Forbidden")
        return session

    def own_session(self, *, afresh: bool = False) -> Session:
        if afresh:
            self._connection.session.invalidate()
        return _session(self._connection.access)

    def revoke(self, session: Session) -> None:
        """If Keystone will not, the token runs out by itself."""
        headers = {"X-Auth-Token": session.token, "X-Subject-Token": session.token}
        try:
            keystone = self._connection.api("identity")
            keystone.delete("/auth/tokens", headers=headers, authenticated=False)
        except CloudError as error:
            log.warning("A console session's token was not revoked (status %s)", error.status)

    def _auth(self, given: SignIn) -> Json:
        if given.method == "application_credential":
            proof = {"id": given.user, "secret": given.secret}
            return {"identity": {"methods": [given.method], given.method: proof}}
        user = {"name": given.user, "domain": {"name": given.domain}, "password": given.secret}
        identity = {"methods": [given.method], given.method: {"user": user}}
        return {"identity": identity, "scope": {"project": self._project(given)}}

    def _project(self, given: SignIn) -> Json:
        if given.project:
            return {"name": given.project, "domain": {"name": given.project_domain or given.domain}}
        if self._sole_project is None:
            raise bad_request("Name the project to sign in to.")
        return {"id": self._sole_project}


def _session(proof: access.AccessInfo) -> Session:
    return Session(
        token=str(proof.auth_token),
        user=str(proof.username),
        project_id=str(proof.project_id),
        project=str(proof.project_name),
        expires_at=proof.expires.timestamp() if proof.expires else 0,
    )
