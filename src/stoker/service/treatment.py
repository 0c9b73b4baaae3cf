"""What a round of self-healing decides from what it has seen. Nothing here writes anything."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from stoker.model.records import Event, Signal, SignalKind, Stack, Status
from stoker.model.watch import Healing, Sighting
from stoker.service.dependents import sequel
from stoker.service.drift import Drift
from stoker.service.healing import remark
from stoker.service.places import spelt
from stoker.service.triage import Casualty, Triage

MOST_FAILURES = MOST_BLIND_ROUNDS = 3
MOST_NAMED = 5  # members, in one sentence


@dataclass
class Outcome:
    healing: Healing
    events: list[Event] = field(default_factory=list)
    orders: list[Signal] = field(default_factory=list)
    operation: Stack | None = None  # a stack whose dependents are to be visited
    sighting: Sighting | None = None


class Round:
    def __init__(self, stack: Stack, healing: Healing) -> None:
        self._stack, self._was, self._outcome = stack, healing, Outcome(healing)

    def decide(self, drift: Drift) -> Outcome:
        self._outcome.sighting, triage, was = drift.sighting, Triage(drift), self._was
        if unreadable := triage.unreadable():
            return self.blind(f"{spelt(unreadable[0].spot.path)}: {unreadable[0].message}")
        self._set(blind_rounds=0, note="", looked_at=drift.at)
        dead = triage.casualties({*was.mending, *was.failing})
        treatable = [each for each in dead if each.held is None]
        if self._judge_replacements(dead, triage.members):
            return self._outcome  # the next attempt waits a whole interval
        if held := _held(dead):
            self._note(f"Self-healing leaves {held}")
        if self._follow_dependents(drift, {spelt(each.member.path[:-1]) for each in treatable}):
            return self._outcome
        self._order(sorted(treatable, key=lambda each: each.path in was.failing)[: was.at_once])
        return self._outcome

    def blind(self, why: str) -> Outcome:
        rounds = self._was.blind_rounds + 1
        self._set(blind_rounds=rounds, note=f"The cloud could not be read: {why}")
        if rounds >= MOST_BLIND_ROUNDS:
            self._stop(f"the cloud could not be read in {rounds} rounds in a row. {why}")
        return self._outcome

    def _judge_replacements(self, dead: list[Casualty], members: set[str]) -> bool:
        """Returns whether one of the last round's has failed."""
        was, still = self._was, {each.path: each for each in dead}
        failed = [path for path in was.mending if path in still]
        failing = tuple(path for path in dict.fromkeys((*was.failing, *failed)) if path in still)
        failures = was.failures + bool(failed) if failing else 0
        healed = [path for path in was.mending if path not in still and path in members]
        changed = tuple(dict.fromkeys((*was.changed, *(it.rpartition("/")[0] for it in healed))))
        self._set(mending=(), failing=failing, failures=failures, changed=changed)
        if healed:
            self._tell(f"Self-healing has replaced {', '.join(healed)}")
        if failed:
            latest = f"{failed[0]}: {still[failed[0]].why}"
            self._set(note=f"A replacement failed. {latest}")
            if failures >= MOST_FAILURES:
                self._stop(f"{failures} replacements in a row have failed. {latest}")
        return bool(failed)

    def _follow_dependents(self, drift: Drift, unfinished: set[str]) -> bool:
        """Once a group is whole, a stack at a time from there up. Returns whether one is due."""
        changed, tree = list(self._outcome.healing.changed), drift.view.tree
        while ready := [path for path in changed if path not in unfinished]:
            changed.remove(path := max(ready, key=len))
            above = path.rpartition("/")[0]
            changed += [above] if above and above not in changed else []
            if (resource := tree.at(self._stack.id, path)) is None:
                continue
            found = sequel(drift.view.of(resource.stack_id), resource.name)
            if spared := ", ".join(tree.path_of(resource.stack_id, it) for it in found.spared):
                self._tell(
                    f"Self-healing has changed {path}, but does not disturb {spared}. "
                    "A repair brings that up to date."
                )
            if found.stack:
                self._outcome.operation = found.stack
                break
        self._set(changed=tuple(changed))
        return self._outcome.operation is not None

    def _order(self, chosen: list[Casualty]) -> None:
        # To replace a member is to see to all that is inside it.
        paths = [each.path for each in chosen]
        chosen = [it for it in chosen if not any(it.path.startswith(f"{p}/") for p in paths)]
        self._set(mending=tuple(each.path for each in chosen))
        for group in {each.group.id: each.group for each in chosen}.values():
            members = {it.member.resource.name: it.why for it in chosen if it.group.id == group.id}
            order = Signal(
                kind=SignalKind.HEAL,
                root_id=self._stack.id,
                stack_id=group.stack_id,
                resource=group.resource,
                object_id=group.id,
                body={"members": members, "generation": self._stack.generation},
                received_at=time.time(),
            )
            self._outcome.orders.append(order)

    def _note(self, text: str) -> None:
        """An event tells of it once, however many rounds it lasts."""
        self._set(note=text)
        if text != self._was.note:
            self._tell(text)

    def _stop(self, why: str) -> None:
        self._set(stopped=True, note=(text := f"Self-healing has stopped: {why}"))
        self._tell(text, Status.FAILED)

    def _tell(self, text: str, status: Status = Status.COMPLETE) -> None:
        self._outcome.events.append(remark(self._stack, text, status))

    def _set(self, **changes: Any) -> None:
        self._outcome.healing = replace(self._outcome.healing, **changes)


def _held(dead: list[Casualty]) -> str:
    by_reason: dict[str, list[str]] = {}
    for each in dead:
        if each.held:
            by_reason.setdefault(each.held, []).append(each.path)
    clauses = []
    for why, paths in list(by_reason.items())[:MOST_NAMED]:
        more = f" and {len(paths) - MOST_NAMED} more" if len(paths) > MOST_NAMED else ""
        clauses.append(f"{', '.join(paths[:MOST_NAMED])}{more} alone ({why})")
    return "; ".join(clauses)
