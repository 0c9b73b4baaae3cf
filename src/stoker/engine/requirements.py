"""Which of a stack's resources must wait for which."""

from collections.abc import Collection, Sequence
from typing import Any

from stoker.engine.kinds import kind_of
from stoker.engine.names import Names
from stoker.engine.view import FEW_RESOURCES, StackView
from stoker.hot.haste import may_take_long
from stoker.hot.problems import Place, TemplateError
from stoker.hot.unknown import UNKNOWN
from stoker.model.types import ResourceType
from stoker.model.values import Reader
from stoker.plan.order import Graph, with_implicit_edges


class StandIns:
    """A scope in which two references are equal exactly if they name the same resource."""

    def reference(self, resource: str) -> Any:
        return f"<{resource}>"

    def attribute(self, resource: str, name: str, path: Sequence[Any]) -> Any:
        return UNKNOWN

    def attributes(self, resource: str) -> Any:
        return UNKNOWN

    def facade(self, field: str) -> Any:
        return UNKNOWN


def requirements(view: StackView, among: Collection[str] | None = None) -> Graph:
    blueprint = view.blueprint
    defined = blueprint.resources
    if among is not None:
        defined = {name: defined[name] for name in among if name in defined}
    if len(defined) > FEW_RESOURCES:
        may_take_long()
    needs, offers = {}, {}
    for name, definition in defined.items():
        try:
            kind = kind_of(view, definition)
            if not _has_implicit_edges(kind) or definition.external_id:
                continue
            given = blueprint.evaluate(definition.properties, StandIns())
        except TemplateError:
            continue  # the resource's own visit reports it
        reader = Reader(lambda *path: Place(), Names(None))
        properties = reader.read_map(kind.properties, given)
        needs[name], offers[name] = list(kind.needs(properties)), list(kind.offers(properties))
    explicit = {name: definition.requires for name, definition in defined.items()}
    return with_implicit_edges(explicit, needs, offers)


def _has_implicit_edges(kind: ResourceType) -> bool:
    return (
        type(kind).needs is not ResourceType.needs or type(kind).offers is not ResourceType.offers
    )
