"""What every group does: bring its members to one recipe, in batches if a policy says so.

No cursor is stored. Each step is worked out from the members that exist, so an update that was
stopped, superseded or roused by an alarm goes on from wherever it stands.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Integer, Number
from stoker.model.steps import Child, Foresee, Inspect, Nest, Pause, Remember, Steps
from stoker.plan.groups import Rolling, next_batch
from stoker.resources.groups.roster import Roster
from stoker.resources.heat.nested import Nested

BATCHES = {
    "max_batch_size": Integer("The most to change at once.", default=1, constraints=[Range(1)]),
    "pause_time": Number("Seconds between batches.", default=0, constraints=[Range(0)]),
}
ROLLING = BATCHES | {
    "min_in_service": Integer("The fewest to keep in service.", default=0, constraints=[Range(0)])
}


def rolling_policy(given: Mapping[str, Any] | None) -> Rolling | None:
    if not isinstance(given, Mapping) or UNKNOWN in given.values():
        return None
    return Rolling(given["max_batch_size"], given.get("min_in_service", 0), given["pause_time"])


class Group(Nested):
    revisits_newcomers = False  # so that all show UPDATE_COMPLETE after a rolling update

    def recipe(self, context: Context) -> Json | None:
        """All that a member is made from; None if not even its type is known yet."""
        raise NotImplementedError

    def define(self, recipe: Json, name: str) -> Json:
        """One member's definition in the nested template."""
        return recipe

    def intentions(self, context: Context) -> Json | None:
        """What an update settles before it starts, to be kept in the group's data.

        None if it hangs on values that are not known yet.
        """
        return {}

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        """The members that are to stay, seating new ones as needed."""
        raise NotImplementedError

    def extra_names(self, context: Context, data: Json, roster: Roster, count: int) -> list[str]:
        """Names for the members that a rolling update adds to keep enough in service."""
        return []

    def must_inspect(self, context: Context, roster: Roster) -> bool:
        """Whether the choice of members needs a look at the cloud."""
        return False

    def rolling(self, context: Context) -> Rolling | None:
        return None

    def batch_create(self, context: Context) -> Rolling | None:
        return None

    def after_change(self, context: Context, serving: Sequence[str]) -> Steps:
        """Run after each batch, and before members leave, with those who should take traffic."""
        yield from ()

    # ---------------------------------------------------------------- the plan

    def goal(self, context: Context, foresee: Callable[[Child], Collection[str]]) -> Child | None:
        recipe, intentions = self.recipe(context), self.intentions(context)
        if recipe is None or intentions is None:
            return None
        data, roster = context.data | intentions, Roster.of(context, recipe)
        if policy := self._update_policy(context, roster):
            self._excuse(roster, foresee(self._all_renewed(roster)))
            self._foresee_surge(context, data, roster, policy)
        roster.renew(kept := self.choose(context, data, roster))
        return roster.child(kept, self.define)

    def _foresee_surge(self, context: Context, data: Json, roster: Roster, policy: Rolling) -> None:
        """Only a surge changes who is kept, and once a batch needs none, no later one does."""
        seats = roster.seats(self.choose(context, data, roster))
        roster.renew(names := [seat.name for seat in seats if not seat.serving])
        roster.assumed.update(names)
        seated = set(roster.versions)
        while added := set(self._next_names(context, data, roster, policy)) - seated:
            roster.assumed.update(added)
            seated |= added

    # ---------------------------------------------------------------- the verb

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield Remember(self.intentions(context) or {})
        roster = self.roster(context)
        policy = self._update_policy(context, roster)
        if policy or self.must_inspect(context, roster):
            yield Inspect()
        if policy:
            self._excuse(roster, (yield Foresee(self._all_renewed(roster))))
            yield Remember(roster.as_data())
        elif context.object.cause == context.operation.cause:
            policy = self.batch_create(context)
        done: set[str] = set()
        veterans, pause_ends = set(roster.versions), 0.0
        while True:
            roster = replace(self.roster(context), assumed=done)
            if policy and (names := self._next_names(context, context.data, roster, policy)):
                if pause_ends > context.now:
                    yield Pause("the pause between batches", pause_ends)
                elif (yield from self._run_batch(context, roster, names)):
                    done.update(names)
                    pause_ends = context.now + policy.pause
                continue
            kept = self.choose(context, context.data, roster)
            seen_to = done & veterans if self.revisits_newcomers else done
            rest = [name for name in kept if name not in seen_to]
            if (yield from self.conclude(context, roster, kept, rest)):
                return

    def roster(self, context: Context) -> Roster:
        return Roster.of(context, self.recipe(context) or {})

    def conclude(
        self, context: Context, roster: Roster, kept: Sequence[str], visit: Sequence[str]
    ) -> Steps:
        """Visit some members, and delete those who are not kept. Returns False if it was roused."""
        roster.renew(visit)
        yield Remember(roster.as_data())
        if shrinks := len(kept) < len(roster.versions):
            yield from self.after_change(context, kept)
        adds = roster.unread and not shrinks
        if not (yield Nest(roster.child(kept, self.define), visit, adds)):
            return False
        roster.keep_only(set(kept))
        yield Remember(roster.as_data(context.child.stack.operation.id if context.child else None))
        yield from self.after_change(context, kept)
        return True

    def _run_batch(self, context: Context, roster: Roster, names: Sequence[str]) -> Steps:
        # They count as outdated until they are done, so an interrupted batch is taken up again.
        before = self.roster(context).versions
        unfinished = {name: before[name] for name in names if name in before}
        yield Remember(replace(roster, versions=roster.versions | unfinished).as_data())
        yield from self.after_change(context, [name for name in before if name not in names])
        if not (yield Nest(roster.child(roster.versions, self.define), names)):
            return False
        yield Remember(roster.as_data())
        yield from self.after_change(context, list(roster.versions))
        return True

    def _update_policy(self, context: Context, roster: Roster) -> Rolling | None:
        seats = roster.seats(roster.versions)
        outdated = any(seat.outdated and (seat.serving or seat.busy) for seat in seats)
        return self.rolling(context) if outdated else None

    def _all_renewed(self, roster: Roster) -> Child:
        renewed = replace(roster, versions=dict.fromkeys(roster.versions, roster.version))
        return renewed.child(self.definable(renewed), self.define)

    def _excuse(self, roster: Roster, changing: Collection[str]) -> None:
        """A change to some file, say, need not change the members. Those need no batch."""
        roster.renew([name for name in self.definable(roster) if name not in changing])

    def definable(self, roster: Roster) -> Iterable[str]:
        """The seated members that the present recipe can define."""
        return roster.versions

    def _next_names(
        self, context: Context, data: Json, roster: Roster, policy: Rolling
    ) -> Sequence[str]:
        kept = self.choose(context, data, roster)
        spare = roster.seats(roster.versions.keys() - set(kept))
        if (batch := next_batch(roster.seats(kept), spare, policy)) is None:
            return ()
        roster.renew(names := batch.names or self.extra_names(context, data, roster, batch.surge))
        return names

    # ---------------------------------------------------------------- taking over

    def exported(self, context: Context) -> Json:
        return {key: value for key, value in context.data.items() if key != "roster"}

    def adopted(self, context: Context, resource_data: Json) -> Json:
        roster = self.roster(context)
        roster.renew(resource_data.get("resources") or ())
        return dict(resource_data.get("resource_data") or {}) | roster.as_data()
