"""Nested stacks: a template used as a type, and CloudFormation's form of the same."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.hot.problems import Place, Problem, TemplateError
from stoker.hot.scope import select
from stoker.hot.template import Template
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context, StackFacts
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, Map, Property, String, ValueType
from stoker.model.steps import Child, Failure
from stoker.model.types import ResourceType
from stoker.resources.heat.nested import Nested

CHOSEN_ID = "OS::stack_id"
MEMBER_PREFIX = "resource."
# Lists and maps are left for the nested stack to parse, as they may also be given as text.
PROPERTY_TYPES: dict[str, ValueType] = {
    "string": "string",
    "number": "number",
    "boolean": "boolean",
}
FACADE_TYPES = {"integer": "number", "list": "comma_delimited_list", "map": "json"}


def member_value(child: StackFacts, member: str, path: Sequence[Any]) -> Any:
    """A member's reference or, given a path, its attribute."""
    if member not in child.members():
        raise Failure(f"Member '{member}' not found.")
    return child.attribute(member, path[0], path[1:]) if path else child.reference(member)


def split_member_path(name: str, path: Sequence[Any]) -> tuple[str, list[Any]]:
    """Reads "resource.MEMBER" and "resource.MEMBER.ATTRIBUTE"."""
    _, member, *attribute = name.split(".", 2)
    return member, [*attribute, *path]


def read_output(child: StackFacts, name: str, path: Sequence[Any]) -> Any:
    if name not in child.output_names():
        raise Failure(f'The Referenced Attribute is incorrect: there is no output "{name}".')
    return select(child.output(name), path)


class ProviderType(Nested):
    """A template as a type: its parameters are the properties, and its outputs the attributes."""

    def __init__(
        self,
        template: Template | None = None,
        text: str = "",
        defaults: Mapping[str, Any] | None = None,
        used_type: str | None = None,
    ) -> None:
        """Without a template it can still read, and delete, a nested stack that exists."""
        self.name = "template"
        self._template, self._text, self._used_type = template, text, used_type
        self._parameters = template.parameters if template else {}
        self.properties = {
            name: Property(
                PROPERTY_TYPES.get(parameter.type, "any"),
                parameter.description or "",
                required=not parameter.has_default and (defaults or {}).get(name) is None,
                update=True,
                keep_null=True,
                secret=parameter.hidden,
            )
            for name, parameter in self._parameters.items()
        }
        outputs = template.output_names if template else ()
        self.attributes = {name: Attribute("any") for name in outputs}

    def check(self, properties: Json) -> Iterable[str | Problem]:
        for name, value in self.normalize(properties).items():
            try:
                self._parameters[name].parse(value)
            except ValueError as error:
                yield Problem(str(error), Place(path=name))

    def normalize(self, properties: Json) -> Json:
        return {name: self._as_parameter(name, value) for name, value in properties.items()}

    def faults_as(self, facade: ResourceType, called: str) -> Iterator[str]:
        """What keeps it from standing in for another type."""
        for name, declared in facade.properties.items():
            wanted = FACADE_TYPES.get(declared.type, declared.type)
            if name not in self._parameters:
                if declared.required:
                    yield f"Required property {name} for facade {called} missing in provider"
            elif wanted not in ("any", given := self._parameters[name].type):
                yield (
                    f"Property {name} type mismatch between facade {called} ({wanted}) "
                    f"and provider ({given})"
                )
        for name, declared in self.properties.items():
            if declared.required and name not in facade.properties:
                yield f"Provider requires property {name} unknown in facade {called}"
        for name in facade.attributes:
            if name not in self.attributes and name != "show":
                yield f"Attribute {name} for facade {called} missing in provider"

    def has_attribute(self, name: str) -> bool:
        return not self._template or name.startswith(MEMBER_PREFIX) or super().has_attribute(name)

    def goal(self, context: Context, foresee: Callable[[Child], Collection[str]]) -> Child | None:
        name = self._template.name if self._template else ""
        return Child(self._text, name, context.properties, self._used_type)

    def reference(self, context: Context) -> Any:
        if (child := context.child) is None:
            return context.object.resource
        try:
            return child.output(CHOSEN_ID) if CHOSEN_ID in child.output_names() else child.stack.arn
        except TemplateError:
            return child.stack.arn

    def attribute_names(self, context: Context) -> Iterable[str]:
        return context.child.output_names() if context.child else ()

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if (child := context.child) is None:
            return None
        if name.startswith(MEMBER_PREFIX):
            return member_value(child, *split_member_path(name, path))
        if name == "show" and name not in child.output_names():
            return None
        try:
            return read_output(child, name, path)
        except TemplateError as error:
            where = f"Error in {context.object.resource} output {name}"
            found = (replace(it, message=f"{where}: {it.message}") for it in error.problems)
            raise TemplateError(*found) from None

    def _as_parameter(self, name: str, value: Any) -> Any:
        parameter_type = self._parameters[name].type
        if parameter_type == "json":
            return {} if value is None else value
        if parameter_type != "comma_delimited_list" or not isinstance(value, list | None):
            return value
        if not is_known(value):
            return UNKNOWN
        if value and all(isinstance(item, dict) for item in value):
            # Flattened, as CloudFormation's API would.
            pairs = ((at, pair) for at, item in enumerate(value) for pair in item.items())
            return ",".join(f".member.{at}.{key}={item}" for at, (key, item) in pairs)
        return ",".join("" if item is None else str(item) for item in value or ())


ANY_PROVIDER = ProviderType()


class CloudFormationStack(Nested):
    """A nested stack whose template is named by a property."""

    name = "AWS::CloudFormation::Stack"
    properties = {
        "TemplateURL": String("Names one of the request's files.", required=True, update=True),
        "TimeoutInMinutes": Integer("How long the nested stack may take.", update=True),
        "Parameters": Map("Values for the nested template's parameters.", update=True),
    }

    def has_attribute(self, name: str) -> bool:
        return name.startswith("Outputs.") or name == "show"

    def goal(self, context: Context, foresee: Callable[[Child], Collection[str]]) -> Child | None:
        url, parameters = (
            context.properties["TemplateURL"],
            context.properties.get("Parameters", {}),
        )
        if UNKNOWN in (url, parameters):
            return None
        if (text := context.home.file(url)) is None:
            raise Failure(f'Could not fetch remote template "{url}": send it among the files.')
        minutes = context.properties.get("TimeoutInMinutes")
        name = context.home.file_name(url)
        return Child(text, name, parameters, None, minutes if is_known(minutes) else None)

    def reference(self, context: Context) -> Any:
        return context.child.stack.arn if context.child else context.object.resource

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if context.child is None or name == "show":
            return None
        return read_output(context.child, name.removeprefix("Outputs."), path)
