"""Which members of a stack's groups are dead, and which of those may be replaced unattended."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from stoker.model.impact import Disruption
from stoker.model.records import Action, Object, Role, Status
from stoker.service.dependents import bystander
from stoker.service.drift import LIVE, Drift, Finding, Kind
from stoker.service.places import Path, Spot, is_group, spelt, spots


@dataclass(frozen=True)
class Casualty:
    member: Spot
    group: Object
    why: str
    held: str | None  # why it must be left to a user, if it must

    @property
    def path(self) -> str:
        return spelt(self.member.path)


class Triage:
    def __init__(self, drift: Drift) -> None:
        self._drift, self._tree = drift, drift.view.tree
        self._members: dict[Path, tuple[Spot, Object]] = {}
        for spot in spots(drift.view, *LIVE):
            group = self._tree.object(spot.view.stack_id)
            if group and is_group(spot.view, group):
                self._members[spot.path] = spot, group

    @property
    def members(self) -> set[str]:
        return set(map(spelt, self._members))

    def unreadable(self) -> list[Finding]:
        """What is outside the groups does not matter to it."""
        return [each for each in self._drift.unknown if self._member_of(each.spot.path)]

    def casualties(self, tried: Collection[str]) -> list[Casualty]:
        """A member that healing has `tried` counts as dead for as long as it is FAILED."""
        harms: dict[Path, list[Finding]] = {}
        for finding in self._drift.findings:
            foreign = finding.item is not None and finding.item.external
            fatal = finding.kind in (Kind.MISSING, Kind.ERROR) and not foreign
            if fatal and (path := self._member_of(finding.spot.path)):
                harms.setdefault(path, []).append(finding)
        found = []
        for path, (member, group) in self._members.items():
            failed = member.resource.status is Status.FAILED and spelt(path) in tried
            if failed or path in harms:
                findings = harms.get(path, [])
                why = member.resource.reason if failed else _described(findings[0], path)
                found.append(Casualty(member, group, why, self._held(member, group, findings)))
        return found

    def _member_of(self, path: Path) -> Path | None:
        """Where groups are nested, the innermost member is the least that can be replaced."""
        candidates = (path[:length] for length in range(len(path), 0, -1))
        return next((each for each in candidates if each in self._members), None)

    def _held(self, member: Spot, group: Object, findings: Sequence[Finding]) -> str | None:
        view = member.view
        home = self._tree.stack(group.stack_id)
        if Action.SUSPEND in (home.action, view.stack.action, member.resource.action):
            return "suspended"
        if group.role is not Role.CURRENT or group.failed or group.dirty:
            return "the last change to the group failed"
        if any(map(self._tree.guard().keeper, member.objects)):
            return "protected"
        for each in findings:
            if (item := each.item) is None or item.role is not Role.CURRENT:
                continue
            kind = view.kind(item)
            lost = () if item.gone else kind.loss(item, item.properties)
            if kind.keeps_data or Disruption.DATA_LOSS in lost:
                return f"{spelt(each.spot.path)} would come back without its data"
        dead = [each.item for each in findings if each.item]
        if harmed := bystander(view, member.resource.name, dead):
            return f"{harmed} is sound, and would be disturbed"
        return None


def _described(finding: Finding, member: Path) -> str:
    inside = spelt(finding.spot.path[len(member) :])
    return f"{inside}: {finding.message}" if inside else finding.message
