"""Builds the definitions of resources and outputs, and finds what each refers to."""

from types import NoneType
from typing import Any

from stoker.hot.compiler import Compiler
from stoker.hot.definitions import (
    AttributeUse,
    Definitions,
    DeletionPolicy,
    OutputDefinition,
    ResourceDefinition,
)
from stoker.hot.environment import Environment
from stoker.hot.expressions import Bindings, Call, Expression
from stoker.hot.functions import cfn, references
from stoker.hot.functions.arguments import expect
from stoker.hot.graph import find_cycle
from stoker.hot.limits import NAME_LENGTH
from stoker.hot.loading import Path
from stoker.hot.problems import TemplateError
from stoker.hot.report import Report
from stoker.hot.template import Template
from stoker.hot.unknown import UNKNOWN

_MAP_FIELDS = ("properties", "metadata", "update_policy")
_POLICIES: tuple[DeletionPolicy, ...] = ("Delete", "Retain", "Snapshot")
_LOOKUPS = (references.GET_PARAM, references.GET_FILE, cfn.REF)


class Binder:
    def __init__(
        self,
        template: Template,
        environment: Environment,
        bindings: Bindings,
        compiler: Compiler,
        report: Report,
        values_required: bool,
    ) -> None:
        self._template = template
        self._environment = environment
        self._version = template.dialect
        self._bindings = bindings
        self._compiler = compiler
        self._report = report
        self._values_required = values_required
        self._plain: ResourceDefinition | None = None  # the last that called no function
        self.attribute_uses: list[AttributeUse] = []

    def resources(self) -> Definitions:
        section = self._version.spell("resources")
        written = self._template.section("resources")
        bodies = {name: body for name, body in written.items() if isinstance(body, dict)}
        truths = {name: self._holds(body, (section, name)) for name, body in bodies.items()}
        self._bindings.switched_off = {name for name, truth in truths.items() if truth is False}
        self._bindings.resources = {name: None for name in written if truths.get(name) is not False}
        defined = (self._resource((section, name), bodies[name], truths[name]) for name in bodies)
        resources = {name: found for name, found in zip(bodies, defined, strict=True) if found}
        if cycle := find_cycle({name: found.requires for name, found in resources.items()}):
            message = f"Circular Dependency Found: {' -> '.join(cycle)}"
            self._report.error((section, cycle[0]), message, "CircularDependencyException")
        return Definitions(resources)

    def outputs(self) -> dict[str, OutputDefinition]:
        spell = self._version.spell
        outputs = {}
        for name, body in self._template.section("outputs").items():
            if not isinstance(body, dict):
                continue
            path = (spell("outputs"), name)
            value_path = (*path, spell("value"))
            truth = body.get(spell("condition")) is None or self._holds(body, path)
            tree = None if truth is False else UNKNOWN
            if truth is True:
                calls: list[Call] = []
                tree = self._compiler.compile(body.get(spell("value")), value_path, calls)
                self._inspect(calls, in_output=True)
            description = body.get(spell("description"))
            outputs[name] = OutputDefinition(
                name,
                "No description given" if description is None else str(description),
                Expression(tree, value_path),
                self._template.document.place(*path),
            )
        return outputs

    def _holds(self, body: dict[str, Any], path: Path) -> Any:
        key = self._version.spell("condition")
        if not self._version.has_conditions or key not in body:
            return True
        if body[key] is None:
            self._report.error((*path, key), "A condition must not be null.")
        return self._compiler.holds(body[key], (*path, key))

    def _resource(
        self, path: tuple[str, str], body: dict[str, Any], truth: Any
    ) -> ResourceDefinition | None:
        spell, name = self._version.spell, path[1]
        if self._plain and body is self._plain.raw and self._report.is_empty:
            self._check_name(path, self._plain.type)
            return self._plain
        calls: dict[str, list[Call]] = {key: [] for key in _MAP_FIELDS}
        maps = {key: self._map(body, (*path, spell(key)), calls[key]) for key in _MAP_FIELDS}
        policy = self._deletion_policy(body, path)
        type_name = body.get(spell("type"))
        if truth is False or not type_name or not isinstance(type_name, str):
            return None
        self._check_name(path, type_name)
        may_be_external = "external_id" in body and self._version.since("2016-10-14")
        external_id = self._text(body, (*path, "external_id")) if may_be_external else None
        requires = self._depends_on(body, path)
        if external_id and body.get("depends_on"):
            message = "A resource with an external_id cannot depend on others."
            self._report.error((*path, "depends_on"), message, "InvalidExternalResourceDependency")
        referred: dict[str, dict[Call, str]] = {key: {} for key in _MAP_FIELDS}
        if not external_id:
            unread = self._is_placeholder(type_name, name)
            for key in _MAP_FIELDS:
                referred[key] = self._inspect(calls[key], doubtful=truth is UNKNOWN, unread=unread)
                if isinstance(maps[key].tree, Call) and key != "metadata" and not unread:
                    message = "A function cannot give this whole map. Use one for each value."
                    self._report.error(maps[key].path, message)
        definition = ResourceDefinition(
            name=name,
            type=type_name,
            properties=maps["properties"],
            metadata=maps["metadata"],
            update_policy=maps["update_policy"],
            deletion_policy="Retain" if may_be_external or policy is UNKNOWN else policy,
            external_id=UNKNOWN.value if external_id is UNKNOWN else external_id,
            requires=requires.union(referred["properties"].values(), referred["metadata"].values()),
            property_references=_by_property(maps["properties"], referred["properties"]),
            has_dynamic_metadata=bool(referred["metadata"])
            or any(call.name.lower().endswith("facade") for call in calls["metadata"]),
            description=str(body.get(spell("description")) or ""),
            undecided=UNKNOWN in (truth, policy, external_id),
            raw=body,
            template=self._template,
        )
        self._plain = None if any(calls.values()) else definition
        return definition

    def _is_placeholder(self, type_name: str, name: str) -> bool:
        """Heat's validation route checks these as it does any other resource."""
        try:
            resolved = self._environment.resolve_type(type_name, name)
        except TemplateError:
            return False  # reported by whoever looks the type up
        return self._values_required and resolved == "OS::Heat::None"

    def _check_name(self, path: tuple[str, str], type_name: str) -> None:
        if "/" in path[1]:
            self._report.error(path, 'A resource name may not contain "/".')
        if len(path[1]) > NAME_LENGTH:
            self._report.error(path, f"A resource name may have at most {NAME_LENGTH} characters.")
        if "\0" in path[1] + type_name:
            self._report.error(path, "A resource's name and type may not contain a NUL.")
        if path[1] in self._bindings.parameters:
            self._report.error(path, f'Duplicate names: "{path[1]}" is also a parameter.')

    def _map(self, body: dict[str, Any], path: tuple[str, ...], calls: list[Call]) -> Expression:
        tree = self._compiler.compile(body.get(path[-1], {}), path, calls)
        if not isinstance(tree, dict):
            with self._report.catching(path):
                written, tree = tree, UNKNOWN
                expect(written, "This", dict, Call)
                tree = written
        return Expression(tree, path, gives_map=True)

    def _text(self, body: dict[str, Any], path: tuple[str, ...]) -> Any:
        """A field that is a string or a function of the parameters."""
        if path[-1] not in body:
            return None
        with self._report.catching(path):
            tree = self._compiler.compile(body[path[-1]], path, [])
            expect(tree, "This", str, Call)
            text = self._compiler.decide(tree, path)
            expect(text, "This", str, NoneType)
            if isinstance(text, str) and ("\0" in text or len(text) > NAME_LENGTH):
                raise ValueError(f"This may have {NAME_LENGTH} characters, and no NUL.")
            return text
        return UNKNOWN

    def _deletion_policy(self, body: dict[str, Any], path: tuple[str, str]) -> Any:
        key = self._version.spell("deletion_policy")
        word = self._text(body, (*path, key))
        if word is None or word is UNKNOWN:
            return word or "Delete"
        for policy in _POLICIES:
            if word == policy or (word == policy.lower() and self._version.since("2016-10-14")):
                return policy
        message = f'Invalid deletion policy "{word}". Use one of: {", ".join(_POLICIES)}.'
        self._report.error((*path, key), message)
        return UNKNOWN

    def _depends_on(self, body: dict[str, Any], path: Path) -> frozenset[str]:
        key = self._version.spell("depends_on")
        written = body.get(key, [])
        needed = set()
        for index, name in enumerate(written if isinstance(written, list) else [written]):
            if isinstance(name, str) and name not in self._bindings.switched_off:
                spot = (*path, key, index) if isinstance(written, list) else (*path, key)
                with self._report.catching(spot):
                    references.check_resource_name(name, self._bindings)
                    needed.add(name)
        return frozenset(needed)

    def _inspect(
        self,
        calls: list[Call],
        *,
        in_output: bool = False,
        doubtful: bool = False,
        unread: bool = False,
    ) -> dict[Call, str]:
        """Checks calls that are in use, and gives the resource that each refers to.

        What Heat lets pass until the value is read is only a warning here, and nothing reads the
        properties of an `unread` resource. A `doubtful` one may turn out not to exist, so its bad
        references are warnings too.
        """
        self._compiler.validate(calls, warning=unread)
        referred = {}
        for call in calls:
            if call.function is references.GET_RESOURCE:
                with self._report.catching(call.path, warning=in_output or doubtful):
                    referred[call] = self._resource_name(call.arguments, call, in_output)
            elif references.reads_attribute(call.function):
                with self._report.catching(call.path, warning=doubtful):
                    referred[call] = self._resource_name(call.arguments[0], call, False)
                    if not unread:
                        self._note_attribute(referred[call], call, in_output)
            elif any(call.function is lookup for lookup in _LOOKUPS):
                lenient = in_output or doubtful or unread or not self._values_required
                self._try_lookup(call, warning=lenient)
        return {call: name for call, name in referred.items() if name is not UNKNOWN}

    def _resource_name(self, tree: Any, call: Call, may_wait: bool) -> Any:
        if may_wait:
            name = self._compiler.evaluation().resolve(tree)
        else:
            name = self._compiler.decide(tree, call.path)
        references.check_resource_name(name, self._bindings)
        return name

    def _note_attribute(self, resource: Any, call: Call, in_output: bool) -> None:
        attribute = None
        path: tuple[Any, ...] = ()
        if len(call.arguments) > 1:
            attribute = self._compiler.decide(call.arguments[1], call.path)
            expect(attribute, "The name of an attribute", str, NoneType)
            try:
                path = tuple(self._compiler.evaluation().resolve(call.arguments[2:]))
            except TemplateError:
                path = (UNKNOWN,)  # reported when the value is read
        if UNKNOWN not in (resource, attribute):
            place = self._template.document.place(*call.path)
            self.attribute_uses.append(AttributeUse(resource, attribute, path, place, in_output))

    def _try_lookup(self, call: Call, warning: bool) -> None:
        """Finds a misspelt parameter or file, where the name is written out."""
        name = call.arguments
        if call.function is references.GET_PARAM and isinstance(name, list) and name:
            name = name[0]
        bindings = self._bindings
        known = bindings.files if call.function is references.GET_FILE else bindings.parameters
        if isinstance(name, str) and name not in known:
            with self._report.catching(call.path, warning=warning):
                call.function.apply(name, self._compiler.evaluation())


def _by_property(properties: Expression, referred: dict[Call, str]) -> dict[str, frozenset[str]]:
    found: dict[str, set[str]] = {}
    if isinstance(properties.tree, dict):
        for call, resource in referred.items():
            found.setdefault(str(call.path[len(properties.path)]), set()).add(resource)
    return {name: frozenset(resources) for name, resources in found.items()}
