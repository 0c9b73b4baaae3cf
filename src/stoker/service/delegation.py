"""The one credential that a tree of stacks is driven with, as requests come and go."""

from stoker.model.caller import Caller
from stoker.model.records import Json, Stack
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.store.reader import Reader


def renewal(reader: Reader, stack: Stack, fresh: Json) -> tuple[Json, Json]:
    """The credential to store, and the one to revoke once that is done.

    Calls that are under way still use the earlier ones, so a busy tree keeps those as `retired`.
    """
    held = dict(stack.credential)
    retired = [*held.pop("retired", ()), *([held] if fresh and held else [])]
    if not retired:
        return fresh or held, {}
    if reader.busy_stacks(stack.root_id) or reader.restless_objects(stack.root_id):
        return (fresh or held) | {"retired": retired}, {}
    return fresh or held, {"retired": retired}


def refuse_borrowed_rights(service: Service, caller: Caller, stack: Stack) -> None:
    """A nested stack has no credential of its own, so changing it would use its root's roles."""
    if stack.parent_id is not None:
        refuse_stronger_trust(service, caller, stack)


def refuse_stronger_trust(service: Service, caller: Caller, stack: Stack) -> None:
    """For a request that is carried out with the tree's stored credential, not with a new one."""
    if caller.is_admin:
        return
    root = service.stack(caller, stack.root_id)
    if not caller.roles.issuperset(root.credential.get("roles", ())):
        advice = "Change that stack instead." if stack.parent_id else "Ask someone who has them."
        raise Refusal(f"{root.name} acts with roles that you lack. {advice}", "Forbidden")
