"""What an import may not take over: two owners would delete each other's objects."""

from collections.abc import Iterator

from stoker.engine.takeover import Takeover
from stoker.engine.view import StackView
from stoker.hot.problems import Problem
from stoker.model.caller import Caller
from stoker.model.records import Deployment, Object, Stack
from stoker.store.reader import Reader


def claimed(
    reader: Reader, caller: Caller, view: StackView, takeover: Takeover
) -> Iterator[Problem]:
    first: dict[tuple[str | None, ...], str] = {}
    for item in view.tree.loaded_objects():
        path, kind = takeover.paths.get(item.id, item.resource), view.kind(item)
        if item.external or not (kind.service or kind.settles_when_adopted):
            continue
        project = item.seen.get("project_id") or item.seen.get("tenant_id")
        foreign = project not in (None, caller.project_id)
        # Some ids are names, which mean another thing in each project.
        projects = (caller.project_id, project if caller.is_admin else None)
        homes = (reader.one(Stack, id=each.stack_id) for each in _owners(reader, view, item))
        if home := next((it for it in homes if it and it.project_id in projects), None):
            yield Problem(f"{path}: {item.physical_id} already belongs to the stack {home.name}.")
        elif foreign and not caller.is_admin:
            yield Problem(f"{path}: {item.physical_id} is another project's. Use external_id.")
        elif (earlier := first.setdefault(kind.identity(item), path)) != path:
            yield Problem(f"{path}: {item.physical_id} is also given for {earlier}.")


def _owners(reader: Reader, view: StackView, item: Object) -> Iterator[Object]:
    kind = view.kind(item)
    for physical_id in kind.known_as(item):
        for other in reader.all(Object, physical_id=physical_id):
            its_kind = view.runtime.types.get(other.type)
            same = its_kind and its_kind.identity(other) == kind.identity(item)
            if same and not (other.external or other.gone):
                yield other
    if kind.settles_when_adopted:  # a deployment also owns the config that it has derived
        given = item.physical_id
        for each in (*reader.all(Deployment, id=given), *reader.all(Deployment, config_id=given)):
            yield from reader.all(Object, id=each.object_id) if each.object_id else ()
