"""Whose credentials Stoker acts with."""

from stoker.cloud.connection import Connection
from stoker.cloud.errors import Refused
from stoker.cloud.tokens import Tokens, caller_of
from stoker.model.caller import Caller
from stoker.model.records import Json, Stack


class SingleProject:
    """Stoker has one project's credentials, and acts with them for all of its members."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tokens = Tokens(connection)

    @property
    def cloud_id(self) -> str:
        """Project ids are random, so this tells clouds apart even if an address changes."""
        return f"{self.connection.project_id}/{self.connection.region or ''}"

    @property
    def sole_project(self) -> str | None:
        return self.connection.project_id

    @property
    def auth_url(self) -> str:
        return self.connection.api("identity").endpoint

    def identify(self, token: str) -> Caller | None:
        return self._tokens.identify(token)

    def own_caller(self) -> Caller:
        return caller_of(self.connection.access)

    def for_caller(self, caller: Caller) -> Connection:
        return self.connection

    def credential(self, caller: Caller, root: Stack | None) -> Json:
        return {}

    def of(self, root: Stack) -> Connection:
        if root.cloud != self.cloud_id:
            raise Refused(f"The stack {root.name} belongs to another cloud, project or region")
        return self.connection

    def dismiss(self, root: Stack) -> None:
        return None
