"""How a route is declared.

A handler is a blocking function, run on a worker thread. It returns a Response, or a body for a
200, and raises Refusal, TemplateError or CloudError to say no.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from stoker.api.calls import Call, UserCall
from stoker.api.policy import DEFAULT_ROLES

PROJECT = "/v1/{project_id}"
STACK = PROJECT + "/stacks/{stack_name}/{stack_id}"
RESOURCE = STACK + "/resources/{resource_name}"

Handler = Callable[[Call], Any]
UserHandler = Callable[[UserCall], Any]
H = TypeVar("H", bound=Handler)
U = TypeVar("U", bound=UserHandler)


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[[Any], Any]
    # The policy rule, or how to tell it from the request. None: no Keystone token is asked for.
    rule: str | Callable[[UserCall], str] | None = None
    # Answers instead when the token is a guest's, and must prove that token itself.
    # Without one, a guest's token gets 403.
    for_guests: Handler | None = None

    @property
    def precedence(self) -> list[bool]:
        """Where two paths could match, a fixed segment comes before a variable."""
        return [segment.startswith("{") for segment in self.path.split("/")]


class Routes(list[Route]):
    def on(
        self,
        methods: str,
        path: str,
        rule: str | Callable[[UserCall], str],
        for_guests: Handler | None = None,
    ) -> Callable[[U], U]:
        """A route for the users of the project in its path. Spaces separate the methods."""
        if not path.startswith(PROJECT) or not (callable(rule) or rule in DEFAULT_ROLES):
            raise ValueError(f"{path} needs a project, and a rule that the policy has")

        def declare(handler: U) -> U:
            self.extend(Route(each, path, handler, rule, for_guests) for each in methods.split())
            return handler

        return declare

    def open(self, methods: str, path: str) -> Callable[[H], H]:
        """A route for anyone, or one that checks a credential of its own."""

        def declare(handler: H) -> H:
            self.extend(Route(each, path, handler) for each in methods.split())
            return handler

        return declare
