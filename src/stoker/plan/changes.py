"""The one decision that plans and execution share: what to do about one resource."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from stoker.hot.unknown import is_known
from stoker.model.records import Action, Json, Object, Operation, Role
from stoker.model.types import NestingType, ResourceType
from stoker.model.values import changed_properties

RESTRICTED = "ResourceActionRestricted"
# Words in reasons, by which causes are traced:
NOT_IN_PLACE, METADATA_CHANGED = "cannot change in place", "its metadata changed"
PREFERENCE = {Role.CURRENT: 0, Role.PENDING: 1, Role.RETIRED: 2}


class Verdict(StrEnum):
    KEEP = "keep"
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    DELETE = "delete"
    REFUSE = "refuse"  # the resource fails, and nothing is written


@dataclass(frozen=True, kw_only=True)
class Desired:
    """What the template asks of one object, with its functions evaluated."""

    kind: ResourceType
    properties: Json = field(repr=False)
    # In a restore, `properties` name the snapshot. The template's own are recorded afterwards.
    after_restore: Json | None = field(default=None, repr=False)
    hidden: frozenset[str] = field(default=frozenset(), repr=False)
    names: dict[str, str] = field(default_factory=dict)
    parts: Mapping[str, "Desired"] = field(default_factory=dict)
    source: str = ""  # of a part: the owner's property that it stems from
    metadata: Json = field(default_factory=dict, repr=False)
    update_policy: Json = field(default_factory=dict)
    deletion_policy: str = "Delete"
    external_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class Situation:
    """One resource as it is. Each object's `seen` and `gone` say what was observed."""

    objects: Sequence[Object]
    operation: Operation
    unreadable: Mapping[str, str] = field(default_factory=dict)  # by object id: why
    outgrown: Mapping[str, Json] = field(default_factory=dict)  # by object id: what its type says
    suspect: bool = False  # the resource has failed, so its health is in question
    metadata_changed: bool = False
    restricted: Collection[str] = ()  # "update" or "replace"


@dataclass(frozen=True)
class Change:
    verdict: Verdict
    reason: str = ""
    target: Object | None = None  # the object to use; none if a new one is needed
    changed: frozenset[str] = frozenset()
    parts: Mapping[str, "Change"] = field(default_factory=dict)
    certain: bool = True  # false if it hangs on values that are not known yet
    writes: bool = True  # false for an update that only has to be recorded
    refusal: str = "Error"  # the kind of error
    restricted: bool = False  # refused by the environment's `restricted_actions`

    @property
    def is_objection(self) -> bool:
        """Whether a protection refuses it."""
        return self.refusal == RESTRICTED and not self.restricted


def decide(desired: Desired, situation: Situation) -> Change:
    change = _decide(desired, situation, owner=None, part="")
    if change.verdict is Verdict.KEEP and situation.metadata_changed and not desired.external_id:
        change = Change(Verdict.UPDATE, METADATA_CHANGED, change.target, parts=change.parts)
    if change.verdict in situation.restricted:
        reason = f"{change.verdict} is restricted for resource."
        return Change(Verdict.REFUSE, reason, refusal=RESTRICTED, restricted=True)
    return change


def _decide(desired: Desired, situation: Situation, owner: str | None, part: str) -> Change:
    own = [item for item in situation.objects if (item.owner_id, item.part) == (owner, part)]
    own.sort(key=lambda item: (PREFERENCE[item.role], -item.created_at))
    current = own[0] if own and own[0].role is Role.CURRENT else None
    for item in own:
        if why := situation.unreadable.get(item.id):
            return Change(Verdict.REFUSE, f"Could not tell whether it still exists: {why}")
    if desired.external_id or (current and current.external):
        return _decide_external(desired, current)
    if current and _is_only_a_home(desired.kind, current):
        return Change(Verdict.CREATE, "it is new", current)
    if current and (refusal := _refusal(desired, current, situation.operation)):
        return refusal

    fresh = Verdict.REPLACE if current and not current.gone else Verdict.CREATE
    obstacles = []
    for candidate in own:
        changed = _changed(desired, candidate)
        if (obstacle := _obstacle(desired, candidate, changed, situation)) is None:
            return _reuse(desired, candidate, changed, situation, fresh)
        obstacles.append((obstacle, changed))
    (reason, certain), changed = obstacles[0] if current else (("it is new", True), set())
    parts = {name: Change(Verdict.CREATE) for name in desired.parts}
    return Change(fresh, reason, None, frozenset(changed), parts, certain)


def _decide_external(desired: Desired, current: Object | None) -> Change:
    if current is None:
        return Change(Verdict.CREATE, "it is external: it will be read, and never written")
    if not current.external or current.physical_id != desired.external_id:
        reason = "Update to property external_id is not supported. Use a new resource name."
        return Change(Verdict.REFUSE, reason, refusal="NotSupported")
    return Change(Verdict.KEEP, target=current)


def _refusal(desired: Desired, current: Object, operation: Operation) -> Change | None:
    kind = desired.kind
    if not _same_type(kind, current) or current.condemned:
        return None
    if current.gone:
        if not kind.keeps_data or operation.converge or operation.action is Action.RESTORE:
            return None
        reason = (
            f"{current.physical_id} has vanished, and its data with it. "
            "To make it again empty, update with converge or mark it unhealthy."
        )
        return Change(Verdict.REFUSE, reason, refusal="EntityNotFound")
    fixed = sorted(
        name
        for name in changed_properties(kind.properties, current.properties, desired.properties)
        if name in kind.properties and kind.properties[name].immutable
        if is_known(desired.properties.get(name))
    )
    if fixed:
        reason = f"Update to properties {', '.join(fixed)} of {kind.name} is not supported."
        return Change(Verdict.REFUSE, reason, refusal="NotSupported")
    return None


def _is_only_a_home(kind: ResourceType, item: Object) -> bool:
    """Whether it is a nested stack that a move founded, and that has had no template yet."""
    blank = item.revision_id is None and not (item.properties or item.condemned)
    return blank and isinstance(kind, NestingType) and _same_type(kind, item)


def _same_type(kind: ResourceType, item: Object) -> bool:
    return item.type == kind.record_type


def _changed(desired: Desired, item: Object) -> set[str]:
    before, after = item.properties, desired.properties
    changed = changed_properties(desired.kind.properties, before, after)
    if isinstance(desired.kind, NestingType):
        changed = {name for name in changed if not _respelled(before.get(name), after.get(name))}
    return changed | set(item.dirty)


def _respelled(before: object, after: object) -> bool:
    """Heat's client gives a member's template as a file: URL, and Stoker's as it was written."""
    match before, after:
        case {"type": str(old), **was}, {"type": str(new), **now} if old != new:
            written = new.rpartition("./")[2]
            return was == now and old.startswith("file:") and old.endswith(f"/{written}")
    return False


def _obstacle(
    desired: Desired, item: Object, changed: set[str], situation: Situation
) -> tuple[str, bool] | None:
    """Why `item` cannot serve, and whether that is certain; or None if it can."""
    kind, operation = desired.kind, situation.operation
    if not _same_type(kind, item):
        return "its type changed", True
    if item.gone:
        empty = ", and is made again empty" if kind.keeps_data else ""
        return f"it has vanished from the cloud{empty}", True
    if item.condemned:
        return "it is marked unhealthy", True
    if isinstance(kind, NestingType):
        pass  # a nested stack mends itself, one resource at a time
    elif item.physical_id is None:
        return ("its create never finished", True) if changed else None
    elif kind.service is None:
        if item.failed or (changed and item.role is Role.PENDING):
            return "its last step did not finish", True
    elif _in_question(item, situation) and (fault := kind.fault(item.seen)):
        return fault, True
    by_user = operation.undoes is None and not operation.repair and item.cause != operation.cause
    if by_user and kind.always_replaced(desired.properties):
        return "its policy is to be replaced by every update", True
    if forcing := sorted(kind.replaced_by(changed, item.properties, desired.properties)):
        certain = any(is_known(desired.properties.get(name)) for name in forcing)
        return f"{', '.join(forcing)} {NOT_IN_PLACE}", certain
    if outgrown := situation.outgrown.get(item.id):
        return f"{', '.join(outgrown)} {NOT_IN_PLACE}", any(map(is_known, outgrown.values()))
    return None


def _in_question(item: Object, situation: Situation) -> bool:
    """An object in service that nothing has gone wrong with is not replaced for its status."""
    troubled = situation.suspect or item.failed or item.role is not Role.CURRENT
    return troubled or situation.operation.converge or situation.operation.repair


def _reuse(
    desired: Desired, item: Object, changed: set[str], situation: Situation, fresh: Verdict
) -> Change:
    kind = desired.kind
    certain = any(is_known(desired.properties.get(name)) for name in changed - item.dirty)
    reasons = [f"{', '.join(sorted(changed))} changed"] if changed else []

    parts = {name: _decide(part, situation, item.id, name) for name, part in desired.parts.items()}
    for name, change in parts.items():
        if change.verdict is Verdict.REFUSE:
            return change
        if change.verdict in (Verdict.CREATE, Verdict.REPLACE):
            changed.add(desired.parts[name].source)
        if change.verdict is not Verdict.KEEP and not reasons:
            reasons.append(f"its {desired.parts[name].source}: {change.reason}")
            certain = change.certain

    if item.role is not Role.PENDING and kind.service is not None:
        kept = {name: change.target for name, change in parts.items() if change.target}
        strays = {"detached by hand": kind.detached(item, kept)}
        if situation.operation.converge:
            strays["changed by hand"] = kind.drift(item)
        for how, names in strays.items():
            if extra := set(names) - changed:
                changed |= extra
                reasons.append(f"{', '.join(sorted(extra))} {how}")
                certain = True
    if item.released and not reasons:
        reasons.append("it must take back what it handed over")

    if item.role is Role.PENDING:
        return Change(fresh, "its create is unfinished", item, frozenset(changed), parts, False)
    if item.role is Role.RETIRED:
        return Change(fresh, "its predecessor comes back", item, frozenset(changed), parts, False)
    if not reasons:
        return Change(Verdict.KEEP, target=item, parts=parts)
    update = Change(Verdict.UPDATE, "; ".join(reasons), item, frozenset(changed), parts, certain)
    return _noting_writes(desired, item, update)


def _noting_writes(desired: Desired, item: Object, update: Change) -> Change:
    kind = desired.kind
    busy = [it for it in update.parts.values() if it.verdict is not Verdict.KEEP and it.writes]
    if not update.changed or item.released or item.dirty or any(it.certain for it in busy):
        return update
    if not update.changed <= set(kind.only_recorded(item, desired.properties)):
        return update
    # An address that it no longer asks for stays with it, unless another resource takes it.
    if busy or set(kind.wants(item.properties)) - set(kind.wants(desired.properties)):
        return replace(update, certain=False)
    reason = f"{update.reason}, which needs no write to the cloud"
    return replace(update, reason=reason, writes=False)
