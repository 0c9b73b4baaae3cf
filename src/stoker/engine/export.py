"""A stack as data: what abandon gives, what adopt takes, and what a snapshot keeps."""

from stoker.engine.view import StackView
from stoker.model.records import Json, Resource


def export_stack(view: StackView, snapshots: Json | None = None) -> Json:
    """`snapshots` holds, by object id, what each object's snapshot verb returned."""
    stack, revision = view.stack, view.revision
    # In the template's order, which for a group is the order of age.
    rank = {name: at for at, name in enumerate(view.resource_names())}
    listed = view.tree.resources(stack.id).items()
    resources = dict(sorted(listed, key=lambda entry: rank.get(entry[0], -1)))
    return {
        "id": stack.id,
        "name": stack.name,
        "project_id": stack.project_id,
        "stack_user_project_id": stack.project_id,
        "action": stack.action,
        "status": stack.status,
        "tags": list(stack.tags) or None,
        "template": view.blueprint.template.raw,
        "environment": revision.environment,
        "files": dict(revision.files),
        "resources": {
            name: _export(view, each, snapshots or {}) for name, each in resources.items()
        },
    }


def _export(view: StackView, resource: Resource, snapshots: Json) -> Json:
    context = view.context_of(resource.name)
    exported = {
        "name": resource.name,
        "type": resource.type,
        "action": resource.action,
        "status": resource.status,
        "metadata": resource.metadata,
        "resource_id": context.id if context else None,
        "resource_data": context.kind.exported(context) if context else {},
    }
    if context is None:
        return exported
    if made := snapshots.get(context.object.id):
        exported["snapshot"] = made["data"]
        exported["resource_data"] = context.kind.exported(context) | made["data"]
    child = view.child_of(context.object)
    return export_stack(child, snapshots) | exported if child else exported
