"""What a resource type is given to work with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from stoker.model.records import Config, Deployment, Json, Object, Operation, Resource, Stack


class Api(Protocol):
    """One service of a cloud. Calls return the decoded body, and raise `cloud.errors` classes.

    Options are `params`, `headers` and `microversion`, and whatever else keystoneauth takes.
    """

    def get(self, path: str, **options: Any) -> Any: ...
    def post(self, path: str, body: Any = None, **options: Any) -> Any: ...
    def put(self, path: str, body: Any = None, **options: Any) -> Any: ...
    def patch(self, path: str, body: Any = None, **options: Any) -> Any: ...

    def delete(self, path: str, **options: Any) -> None:
        """Succeeds too if the thing is already gone."""

    def read(self, path: str, **options: Any) -> Any:
        """Like `get`, but gives None if the service itself says that there is no such thing."""

    def list(self, path: str, key: str, **options: Any) -> Iterator[Json]:
        """The items under `key`, from every page."""

    def send(self, method: str, path: str, **options: Any) -> Any:
        """The whole response, for services that answer in headers."""

    def supports(self, microversion: str) -> bool: ...

    @property
    def endpoint(self) -> str: ...


class Cloud(Protocol):
    """A cloud, as one project sees it."""

    @property
    def project_id(self) -> str: ...
    @property
    def user_id(self) -> str: ...
    @property
    def region(self) -> str | None: ...

    def api(self, service: str) -> Api: ...
    def offers(self, service: str) -> bool: ...
    def has_extension(self, alias: str) -> bool: ...

    def look_up(self, kind: str, name: str) -> str:
        """The id that a name or an id stands for. `kind` is a custom constraint's name."""

    def elsewhere(
        self, region: str | None, secret_id: str | None, verify: bool | str | None
    ) -> "Cloud":
        """Another region or, with the login in a Barbican secret, another cloud."""


class Library(Protocol):
    """The project's configs and deployments, to read."""

    def config(self, config_id: str) -> Config | None: ...
    def deployment(self, deployment_id: str) -> Deployment | None: ...

    def server(self, server_id: str) -> Object | None:
        """The object with that physical id, in any stack of the project."""

    def is_leaving(self, physical_id: str) -> bool:
        """Whether this tree is about to delete that object, once what depends on it has gone."""

    def protected_names(self, stack_id: str) -> frozenset[str]:
        """The stack's resources that are protected, or that hold something protected."""

    def offered(self, server_id: str) -> list[Config]:
        """The configs of a server's deployments, as far as they are committed."""


@dataclass(frozen=True)
class Member:
    """One resource of a nested stack, as its group sees it."""

    name: str
    exists: bool  # its create has finished
    started: bool
    busy: bool
    failed: bool
    leaving: bool  # its deletion has begun
    missing: bool  # it, or something within it, has vanished from the cloud


class StackFacts(Protocol):
    """One stack, to read."""

    @property
    def stack(self) -> Stack: ...

    @property
    def fingerprint(self) -> str:
        """Changes with the files and the environment that its nested stacks inherit."""

    def bequest(self, resource: str) -> Json:
        """The `files` and `environment` for a stack that a resource makes through the API."""

    def parameter(self, name: str) -> Any:
        """None if the template has no such parameter."""

    def resource_names(self) -> Sequence[str]:
        """Those that its template asks for, in order."""

    def members(self) -> Mapping[str, Member]: ...
    def reference(self, resource: str) -> Any: ...
    def attribute(self, resource: str, name: str, path: Sequence[Any]) -> Any: ...
    def attributes(self, resource: str) -> Any: ...
    def output_names(self) -> Sequence[str]: ...
    def output(self, name: str) -> Any: ...

    def file(self, name: str) -> str | None:
        """A file that came with the template, or one that the operator allows to be fetched."""

    def file_name(self, name: str) -> str:
        """The name to which the references in that file are relative."""

    def find(self, reference: str) -> "Context | None":
        """The resource for which `get_resource` gives `reference`."""

    def context_of(self, resource: str) -> "Context | None": ...


class Context(Protocol):
    """One object, and what is wanted of it. It always shows the latest state."""

    @property
    def object(self) -> Object: ...

    @property
    def properties(self) -> Json:
        """The wanted ones: typed, with defaults and ids filled in. Omitted ones have no key."""

    @property
    def id(self) -> str:
        """The physical id."""

    @property
    def seen(self) -> Json:
        """The latest observation."""

    @property
    def data(self) -> Json:
        """What `Created` and `Remember` have kept."""

    @property
    def parts(self) -> Mapping[str, Object]:
        """The parts that are wanted. They exist before the object's create or update is run."""

    @property
    def former_parts(self) -> Sequence[Object]:
        """The parts that are no longer wanted. They are deleted afterwards."""

    @property
    def resource(self) -> Resource: ...
    @property
    def stack(self) -> Stack: ...
    @property
    def operation(self) -> Operation: ...

    @property
    def home(self) -> StackFacts:
        """The stack that the object is in."""

    @property
    def child(self) -> StackFacts | None:
        """The nested stack that the object is, once there is one."""

    @property
    def cloud(self) -> Cloud: ...
    @property
    def library(self) -> Library: ...

    @property
    def region(self) -> str | None:
        """Known without the cloud, whose credential may have lapsed."""

    @property
    def public_url(self) -> str:
        """Where guests and alarms reach Stoker."""

    @property
    def now(self) -> float: ...
