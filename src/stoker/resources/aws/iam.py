"""Users and access keys, with which a guest reads its stack. Keystone knows nothing of them."""

from collections.abc import Iterable, Iterator
from typing import Any

from stoker.hot.problems import Place, Problem, did_you_mean
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud, Context, StackFacts
from stoker.model.credentials import Credential
from stoker.model.records import Action, Json, Object
from stoker.model.schema import Attribute, Integer, List, Map, String
from stoker.model.steps import Failure, Steps, nothing
from stoker.model.types import ResourceType
from stoker.resources.aws.declare import refused, warn_of_idle
from stoker.resources.heat.access import ANY_POLICY, AccessPolicy


def _policy_names(properties: Json) -> list[str]:
    policies = properties.get("Policies", [])
    return [] if policies is UNKNOWN else [each for each in policies if isinstance(each, str)]


class User(ResourceType):
    """Someone who may read the resources of this stack, and do nothing else."""

    name = "AWS::IAM::User"
    properties = {
        "Policies": List(
            "Names of OS::Heat::AccessPolicy resources, each of which must allow a read. "
            "With none, every resource of this stack may be read."
        ),
        "LoginProfile": Map(
            "How the user logs in to Stoker.", of={"Password": String("A password.", secret=True)}
        ),
        "Path": String("It has no effect."),
        "Groups": List("It has no effect."),
    }

    def check(self, properties: Json) -> Iterator[Problem]:
        yield from warn_of_idle(properties, "Path", "Groups")
        policies = properties.get("Policies", [])
        if policies is not UNKNOWN and any(isinstance(each, dict) for each in policies):
            message = f"A policy document limits nothing. Name an {AccessPolicy.name} instead."
            yield Problem(message, Place(path="Policies"), warning=True)

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterator[str]:
        names = home.resource_names()
        for name in _policy_names(properties):
            if name not in names:
                yield f'Policies: this stack has no resource "{name}".{did_you_mean(name, names)}'

    def needs(self, properties: Json) -> Iterable[str]:
        return [ANY_POLICY] if properties.get("Policies") else []

    def settle(self, context: Context) -> Steps:
        for name in _policy_names(context.properties):
            if (found := context.home.context_of(name)) and _allowed(found) is None:
                raise Failure(f'Policies: "{name}" is not an {AccessPolicy.name}')
            if found is None and name not in context.home.resource_names():
                raise Failure(f'Policies: this stack has no resource "{name}"')
        return nothing()

    def chosen_password(self, recorded: Object) -> str | None:
        return recorded.properties.get("LoginProfile", {}).get("Password") or None

    def lets_read(self, context: Context, resource: str) -> bool:
        if context.resource.action is Action.SUSPEND:
            return False
        policies = map(context.home.context_of, _policy_names(context.properties))
        return all(policy and resource in (_allowed(policy) or ()) for policy in policies)

    def secrets(self, recorded: Object) -> Iterable[str]:
        profile = recorded.properties.get("LoginProfile")
        password = profile.get("Password") if isinstance(profile, dict) else None
        return [password] if isinstance(password, str) else []

    def reference(self, context: Context) -> Any:
        return context.object.name


def _allowed(policy: Context) -> list[Any] | None:
    is_policy = policy.object.type == AccessPolicy.name
    return policy.properties.get("AllowedResources", []) if is_policy else None


def _user_of(context: Context) -> Context | None:
    found = context.home.find(context.properties["UserName"])
    return found if found and found.object.type == User.name else None


class AccessKey(ResourceType):
    """A key that signs a user's DescribeStackResource calls. A reference to it gives its id."""

    name = "AWS::IAM::AccessKey"
    properties = {
        "UserName": String("A reference to a user of this stack.", required=True),
        "Serial": refused(Integer()),
        "Status": refused(String(choices=("Active", "Inactive"))),
    }
    attributes = {
        "UserName": Attribute(
            "string", "Its user.", lambda context: context.properties["UserName"], predictable=True
        ),
        "SecretAccessKey": Attribute(
            "string",
            "The secret to sign with.",
            lambda context: Credential.of(context.object).secret_key,
            secret=True,
        ),
    }

    def settle(self, context: Context) -> Steps:
        if _user_of(context) is None:
            raise Failure(f"could not find user {context.properties['UserName']}", "NotFound")
        return nothing()

    def lets_read(self, context: Context, resource: str) -> bool:
        user = _user_of(context)
        return user is not None and User().lets_read(user, resource)

    def secrets(self, recorded: Object) -> Iterable[str]:
        return [Credential.of(recorded).secret_key]

    def reference(self, context: Context) -> Any:
        return Credential.of(context.object).key
