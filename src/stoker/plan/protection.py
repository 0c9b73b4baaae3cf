"""What a tree's protections forbid. Each objection is a sentence for the user, or None."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from stoker.model.protection import Protection
from stoker.model.records import Object, Resource, Role, Stack
from stoker.model.steps import Failure
from stoker.plan.changes import RESTRICTED, Change, Verdict


class Records(Protocol):
    root_id: str

    def stack(self, stack_id: str) -> Stack: ...
    def resource(self, stack_id: str, name: str) -> Resource | None: ...
    def resources(self, stack_id: str) -> Mapping[str, Resource]: ...
    def objects(self, stack_id: str, resource: str | None = None) -> tuple[Object, ...]: ...
    def loaded_objects(self) -> Sequence[Object]: ...
    def child(self, nesting: Object) -> Stack | None: ...
    def path_of(self, stack_id: str, *below: str) -> str: ...


class Guard:
    """False if the tree has no protections. Every question is then answered at once."""

    def __init__(self, records: Records, protections: Sequence[Protection]) -> None:
        self._records, self._protections = records, protections

    def __bool__(self) -> bool:
        return bool(self._protections)

    def cover(self, stack_id: str, name: str | None = None) -> str | None:
        """What is protected: the resource, its stack, or something that those are nested in."""
        if not self:
            return None
        resource = self._records.resource(stack_id, name) if name else None
        if resource and any(each.is_of(resource) for each in self._protections):
            return self._records.path_of(stack_id, resource.name)
        stack = self._records.stack(stack_id)
        if any((each.stack_id, each.resource) == (stack_id, None) for each in self._protections):
            return self._records.path_of(stack_id) or f"the stack {stack.name}"
        return self.cover(stack.parent_id, stack.parent_resource) if stack.parent_id else None

    def keeper(self, item: Object) -> str | None:
        """What is protected, if that covers the object or anything nested in it."""
        if not self:
            return None
        child = self._records.child(item)
        if _has_served(item) and not self._is_being_undone(item):
            place = (child.id, None) if child else (item.stack_id, item.resource)
            if found := self.cover(*place):
                return found
        inside = self._records.objects(child.id) if child else ()
        return next(filter(None, map(self.keeper, inside)), None)

    def _is_being_undone(self, item: Object) -> bool:
        """A failed update may take back what it added, unless that was itself protected."""
        operation = self._records.stack(self._records.root_id).operation
        if not operation.open or operation.undoes != item.cause:
            return False
        resource = self._records.resource(item.stack_id, item.resource)
        return not any(
            each.stack_id == item.id or (resource and each.is_of(resource))
            for each in self._protections
        )

    def names(self, stack_id: str) -> frozenset[str]:
        objects = self._records.objects(stack_id) if self else ()
        return frozenset(item.resource for item in objects if self.keeper(item))

    def against_deleting(self, item: Object) -> str | None:
        return _objection("would be deleted", self.keeper(item))

    def keeper_of_any(self, physical_ids: Collection[str]) -> str | None:
        objects = self._records.loaded_objects() if self and physical_ids else ()
        keepers = (self.keeper(item) for item in objects if item.physical_id in physical_ids)
        return next(filter(None, keepers), None)

    def against_taking_along(self, physical_ids: Collection[str]) -> str | None:
        """For what the cloud deletes together with an object, as it can a server's volumes."""
        return _objection("would take another object with it", self.keeper_of_any(physical_ids))

    def against_unknown(self, item: Object) -> str | None:
        """For a nested stack whose content hangs on values that are not known yet."""
        return _objection("may change in ways that are not known yet", self.keeper(item))

    def against(self, change: Change, current: Object, *, nests: bool) -> str | None:
        """A nested stack that stays is judged by what happens inside it."""
        verb = "would be" if change.certain else "may be"
        if change.verdict is Verdict.REPLACE:
            return _objection(f"{verb} replaced ({change.reason})", self.keeper(current))
        parts_change = any(part.verdict is not Verdict.KEEP for part in change.parts.values())
        writes = change.writes and (change.changed or parts_change)
        if change.verdict is Verdict.UPDATE and writes and not nests:
            return _objection(f"{verb} updated ({change.reason})", self.keeper(current))
        return None

    def insist(self, item: Object) -> None:
        """Raises Failure if the object may not be deleted, or made to give something up."""
        if objection := self.against_deleting(item):
            raise Failure(objection, RESTRICTED)


def _objection(harm: str, protected: str | None) -> str | None:
    return f"it {harm}, but {protected} is protected" if protected else None


def _has_served(item: Object) -> bool:
    """What has vanished, or was never finished, has nothing to lose."""
    unfinished = item.role is Role.PENDING or (item.role is Role.RETIRED and item.condemned)
    return not (item.gone or unfinished or item.physical_id is None)
