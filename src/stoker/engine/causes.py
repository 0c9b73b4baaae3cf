"""Follows each change in a plan back to what set it off: an edit, a value given, or the cloud."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from stoker.engine.outline import Node
from stoker.engine.view import StackView
from stoker.hot.problems import Place, TemplateError
from stoker.hot.tracing import Comparison, Lead, Source
from stoker.model.types import NestingType
from stoker.model.values import changed_properties
from stoker.plan.changes import METADATA_CHANGED, NOT_IN_PLACE, Verdict
from stoker.resources.heat.provider import CloudFormationStack, ProviderType

MOST_CHAINS = 3  # for one property
MOST_LINKS = 12  # a longer chain loses its middle
# Where a group's properties hold a member's definition, and how many of its keys they skip.
MEMBER_DEFINITIONS = {"resource_def": 0, "resource": 0, "resource_properties": 1}
SIZES = ("count", "desired_capacity", "min_size", "max_size", "removal_policies", "servers")
OTHER_SIZES = ("resources", "Size", "DesiredCapacity", "MinSize", "MaxSize")
DONE_TO = {Verdict.CREATE: "created", Verdict.REPLACE: "replaced", Verdict.UPDATE: "updated"}
EDITS = {
    Source.EDITED: "an edit",
    Source.ADDED: "an addition",
    Source.REMOVED: "a removal, in the earlier template",
}


@dataclass(frozen=True)
class Link:
    """It names things, and never quotes a value."""

    kind: str  # edit, parameter, given, file, condition, resource, output, cloud or state
    text: str  # completes "from ..."
    place: Place = field(default_factory=Place)


Chain = tuple[Link, ...]  # from the change to its origin
_UNFINISHED_UPDATE: Chain = (Link("state", "an earlier update that did not finish"),)


@dataclass(frozen=True)
class Cause:
    property: str | None  # none if it is the resource's as a whole
    chain: Chain


class Causes:
    def __init__(
        self, stored: StackView | None, given: Mapping[tuple[str, str], Link], root_id: str
    ) -> None:
        """`given` says where the request for the stack `root_id` sets each (section, parameter)."""
        self._stored, self._given, self._root_id = stored, given, root_id
        self._causes: dict[Node, list[Cause]] = {}
        self._traced: dict[tuple[Node, tuple[str, ...]], list[Chain]] = {}

    def of(self, node: Node) -> list[Cause]:
        """Ask in the plan's order, so that each chain is built on those before it."""
        if node not in self._causes:
            self._causes[node] = []  # a chain that comes round to it ends here
            self._causes[node] = [cause for cause in self._find(node) if cause.chain]
        return self._causes[node]

    def _find(self, node: Node) -> Iterator[Cause]:
        row, old = node.row, node.row.old
        if row.verdict is Verdict.DELETE or (row.verdict is Verdict.CREATE and old is None):
            yield from (Cause(None, chain) for chain in self._presence(node))
        elif old and old.gone and row.changes:
            yield Cause(None, (Link("cloud", "its deletion outside this stack"),))
        elif old and row.desired and row.change and row.change.verdict is not Verdict.KEEP:
            if old.type != row.desired.kind.record_type:
                yield Cause(None, self._retyped(node))
                return
            forcing = row.desired.kind.replaced_by(
                row.changed, old.properties, row.desired.properties
            )
            if row.verdict is Verdict.REPLACE and NOT_IN_PLACE not in row.reason:
                yield Cause(None, (Link("state", f"its state: {row.reason}"),))
            for name in sorted(row.changed, key=lambda name: name not in forcing):
                yield from (Cause(name, chain) for chain in self._property(node, name))
            if not row.changed and row.reason == METADATA_CHANGED:
                yield from (Cause(None, it) for it in self._trace(node, ("metadata",)))
            elif not row.changed and (row.verdict is Verdict.UPDATE or "in place" in row.reason):
                chains = self._trace(node, ("properties",)) or [(Link("state", row.reason),)]
                yield from (Cause(None, chain) for chain in chains)

    # ---------------------------------------------------------------- resources

    def _presence(self, node: Node) -> list[Chain]:
        """Why it comes, or goes."""
        parent, comes = node.parent, node.row.verdict is Verdict.CREATE
        if node.is_leftover:
            return [_UNFINISHED_UPDATE]
        if parent and parent.row.verdict is not Verdict.UPDATE:
            return [self._first(parent)]
        if parent and node.is_member:
            sizes = [it for it in self.of(parent) if it.property in (*SIZES, *OTHER_SIZES)]
            return [it.chain for it in sizes] or [self._turnover(parent)]
        for pair in self._comparisons(node.view):
            before, after = (node.name in side.resources for side in (pair.old, pair.new))
            if before != after == comes:
                written = (side.template.section("resources") for side in (pair.old, pair.new))
                if all(node.name in resources for resources in written):
                    return self._follow(node, pair, pair.of_resource_condition(node.name))
                place = (pair.new if comes else pair.old).resources[node.name].place
                return [(Link("edit", EDITS[Source.ADDED if comes else Source.REMOVED], place),)]
        if comes and not self._comparisons(node.view):
            return [(Link("edit", "a new stack", node.row.place),)]
        return [(Link("state", "an earlier operation that did not finish"),)]

    def _turnover(self, group: Node) -> Chain:
        """Why members come or go, though the template leaves their number alone."""
        if (group, ()) not in self._traced:
            renewed = (Verdict.UPDATE, Verdict.REPLACE)
            outdated = (it for it in group.children if it.row.verdict in renewed)
            origin = group if self.of(group) else next(outdated, None)
            chain = (Link("state", "a rolling update"), *self._first(origin)) if origin else None
            self._traced[group, ()] = [chain or (Link("state", "its group's present size"),)]
        return self._traced[group, ()][0]

    def _retyped(self, node: Node) -> Chain:
        if node.is_member and node.parent:
            return self._first(node.parent)
        definition = node.view.blueprint.resources[node.name]
        olds = (pair.old.resources.get(node.name) for pair in self._comparisons(node.view))
        same = all(old and old.type == definition.type for old in olds)
        text = "the resource registry's entry for its type" if same else "an edit"
        return (Link("edit", text, definition.place_of("type")),)

    def _first(self, node: Node) -> Chain:
        """The cause of a resource or, if only its content changes, of the first change there."""
        if found := self.of(node):
            return found[0].chain
        return next((self._first(child) for child in node.children if child.row.changes), ())

    # ---------------------------------------------------------------- values

    def _property(self, node: Node, name: str) -> list[Chain]:
        old, desired = node.row.old, node.row.desired
        assert old and desired
        schema = desired.kind.properties
        if name not in changed_properties(schema, old.properties, desired.properties):
            if name in old.dirty:
                return [_UNFINISHED_UPDATE]
            by_hand = "a change" if name in desired.kind.drift(old) else "a detachment or deletion"
            return [(Link("cloud", f"{by_hand} made by hand"),)]
        spellings = [name, *(key for key, it in schema.items() if it.alias_of == name)]
        for key in spellings:
            if chains := self._trace(node, ("properties", key)):
                return chains
        if name == "files" and desired.kind.passes_files_on:
            return [(Link("file", "a change to the stack's files or environment"),)]
        return [(Link("state", "a value that has moved since it was last applied"),)]

    def _trace(self, node: Node, keys: tuple[str, ...]) -> list[Chain]:
        """`keys` lead into the resource's definition."""
        if (node, keys) not in self._traced:
            self._traced[node, keys] = []
            self._traced[node, keys] = self._trace_anew(node, keys)
        return self._traced[node, keys]

    def _trace_anew(self, node: Node, keys: tuple[str, ...]) -> list[Chain]:
        if (group := node.parent) and group.kind and node.is_member:
            for name, skipped in MEMBER_DEFINITIONS.items():
                if name in group.kind.properties:
                    return self._trace(group, ("properties", name, *keys[skipped:]))
            return self._trace(group, keys) or self._trace(group, ("properties",))
        old_name = (node.moved_from or node.name).rpartition("/")[2]
        for pair in self._comparisons(node.view):
            sides = pair.old.resources.get(old_name), pair.new.resources.get(node.name)
            if sides[0] and sides[1]:
                old, new = (getattr(side, keys[0]) for side in sides)
                leads = pair.of_values(old, new, keys[1:])
                if keys[1:] == ("description",) and sides[0].description != sides[1].description:
                    leads.append(Lead(Source.EDITED, sides[1].place_of("description")))
                if chains := self._follow(node, pair, leads):
                    return chains
        if node.moved_from:
            place = node.view.blueprint.resources[node.name].place_of(*keys)
            return [(Link("edit", "its new definition", place),)]
        return []

    def _follow(self, node: Node, pair: Comparison, leads: Iterable[Lead]) -> list[Chain]:
        """`node` is any resource of the stack whose template gave the leads."""
        chains = (_shortened(self._chain(node, pair, lead)) for lead in leads)
        return list(dict.fromkeys(islice(filter(None, chains), MOST_CHAINS)))

    def _chain(self, node: Node, pair: Comparison, lead: Lead) -> Chain:
        """Empty if the lead turns out to change nothing."""
        start: Chain = ()
        if lead.condition:
            name, place = lead.condition
            start = (Link("condition", f"condition {name}" if name else "a condition", place),)
        match lead.source:
            case Source.PARAMETER:
                read = Link("parameter", f"parameter {lead.name}", lead.place)
                return (*start, read, *self._parameter(node, pair, lead.name))
            case Source.FILE:
                edited = Place(node.view.file_name(lead.name), pair.first_changed_line(lead.name))
                return Link("file", "get_file", lead.place), Link("edit", "an edit", edited)
            case Source.REFERENCE | Source.ATTRIBUTE:
                other = node.siblings.get(lead.name)
                return self._reference(other, lead) if other and other.row.changes else ()
        return (*start, Link("edit", EDITS[lead.source], lead.place))

    def _parameter(self, node: Node, pair: Comparison, name: str) -> Chain:
        was, now = pair.old.environment, pair.new.environment
        parent, nested = node.parent, node.view.stack_id != self._root_id
        if parent and nested and name in {**was.parameters, **now.parameters}:
            below = ["Parameters"] if isinstance(parent.kind, CloudFormationStack) else []
            chains = self._trace(parent, ("properties", *below, name))
            return chains[0] if chains else self._first(parent)
        for section in ("parameters", "parameter_defaults"):
            if getattr(now, section).get(name) is not None:
                return (self._given.get((section, name), Link("given", "its stored value")),)
        place = pair.new.template.parameters[name].place
        if name in {**was.parameters, **was.parameter_defaults}:
            return (Link("given", "its default, as it is no longer given", place),)
        template = pair.new.template
        keys = ("Parameters", "Default") if template.is_cfn else ("parameters", "default")
        place = template.document.place(keys[0], name, keys[1])
        return (Link("edit", "an edit to its default", place),)

    def _reference(self, other: Node, lead: Lead) -> Chain:
        verdict, name = other.row.verdict, other.name
        remade = verdict in (Verdict.CREATE, Verdict.REPLACE)
        output = lead.attribute if lead.source is Source.ATTRIBUTE else "OS::stack_id"
        if not remade and isinstance(other.kind, ProviderType) and other.children:
            inside = other.children[0]
            for pair in self._comparisons(inside.view):
                if output in pair.old.outputs and output in pair.new.outputs:
                    old, new = (side.outputs[output].value for side in (pair.old, pair.new))
                    link = Link("output", f"output {output} of {name}", lead.place)
                    chains = self._follow(inside, pair, pair.of_values(old, new))
                    return (link, *chains[0]) if chains else ()
        if lead.source is Source.REFERENCE and not remade:
            return ()
        if lead.attribute and not remade and not _may_change(other, lead.attribute):
            return ()
        subject = f"{lead.attribute} of {name}" if lead.attribute else name
        text = f"{subject}, which is {DONE_TO.get(verdict, 'refused')}"
        return (Link("resource", text, lead.place), *self._first(other))

    def _comparisons(self, view: StackView) -> Sequence[Comparison]:
        """With the stack's present revision and then, after a failure, with its last good one."""
        stored = self._stored
        if stored is None or (stack := stored.tree.find_stack(view.stack_id)) is None:
            return ()
        earlier = stored.of(stack.id)
        good = {stack.good_revision_id} - {None, stack.revision_id}
        try:
            olds = [earlier.blueprint, *(earlier.as_of(each).blueprint for each in good)]
        except TemplateError:
            return ()
        return [Comparison(old, view.blueprint) for old in olds]


def _may_change(node: Node, attribute: str) -> bool:
    """As foresight reckons it, for a resource that is updated in place."""
    kind = node.kind
    declared = kind.attributes.get(attribute) if kind else None
    if declared is None or declared.predictable or isinstance(kind, NestingType):
        return True
    return not {attribute, *declared.follows}.isdisjoint(node.row.changed)


def _shortened(chain: Chain) -> Chain:
    if len(chain) <= MOST_LINKS:
        return chain
    half = MOST_LINKS // 2
    return (*chain[: half - 1], Link("resource", "further steps"), *chain[-half:])
