"""The property test's rules for the commands that Heat does not have."""

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from stoker.service import changes, drift, healing, imports, protection, repair, rollback, scaling
from stoker.service.applying import apply_plan
from stoker.service.digests import digest_of
from stoker.service.drafts import StackRequest
from stoker.service.history import entries
from support.life import Life
from support.sketch import edited, edits, request
from support.world import LiveStack, eventually

RESTRICTED = "ResourceActionRestricted"
picks = st.integers(0, 11)
kinds = st.sampled_from(["servers", "ports", "floatingips"])


class Stewardship(Life):
    @rule(edit=edits, meddling=st.none() | kinds, which=picks)
    def a_saved_plan_is_applied_exactly_or_not_at_all(self, edit, meddling, which):
        self.calm_down()
        saved = self.plan(sketch := edited(self.sketch, edit))
        digest = str(digest_of(self.world.service, saved))
        meddled = meddling and self.remove(meddling, which)
        fresh = self.plan(sketch)

        def apply():
            self.follow(saved, sketch, lambda: apply_plan(*self.about, fresh, digest))

        assert not self.is_refused(apply, "PlanOutdated") or meddled

    @rule(edit=edits, quota=st.sampled_from(["instances", "port"]), spare=st.integers(0, 2))
    def what_passes_the_quota_check_fits_the_quota(self, edit, quota, spare):
        self.calm_down()
        used = len(self.sandbox.objects("servers" if quota == "instances" else "ports"))
        self.sandbox.set_quota(**{quota: used + spare})
        plan = self.plan(sketch := edited(self.sketch, edit))

        def apply():
            self.follow(plan, sketch, lambda: apply_plan(*self.about, plan, None))

        self.is_refused(apply, "QuotaExceeded")
        self.sandbox.set_quota(**{quota: -1})

    @rule(edit=edits, which=picks)
    def what_is_protected_outlives_any_request(self, edit, which):
        self.reach({})
        # Not a server's own port: that is a part of it, which an update in place may exchange.
        owners, whole = self.owners(), {entry.physical_id for entry in self.stack.resources(3)}
        in_cloud = sorted(set().union(*self.census().values()) & whole, key=owners.get)
        way, name = owners[kept := in_cloud[which % len(in_cloud)]]
        protection.protect(*self.about, path := "/".join((*way, name)))
        assert self.is_refused(lambda: changes.delete(*self.about), RESTRICTED)
        self.is_refused(lambda: self.reach(edit), RESTRICTED)
        assert any(kept in ids for ids in self.census().values())
        assert protection.unprotect(self.world.service, self.stack.record, path)

    @rule(damage=st.sampled_from(["servers", "ports", "floatingips", "rename"]), which=picks)
    def drift_is_found_and_repaired(self, damage, which):
        self.reach({})
        assert self.drift() == ()
        if damage == "rename":
            damaged = self.stack.id_of(f"{self.sketch['port_key']}{which % 2}")
            self.world.cloud.api("network").put(f"/ports/{damaged}", {"port": {"name": "by-hand"}})
        else:
            damaged = self.remove(damage, which)
        assert not damaged or damaged in {finding.item.physical_id for finding in self.drift()}
        plan = repair.plan_repair(*self.about)
        self.follow(plan, self.sketch, lambda: repair.repair(*self.about))
        assert self.drift() == ()

    @rule()
    def any_state_at_rest_can_be_repaired(self):
        self.calm_down()
        if sketch := self.reached.get(self.stack.record.revision_id):
            plan = repair.plan_repair(*self.about)
            self.follow(plan, sketch, lambda: repair.repair(*self.about))
            assert self.drift() == ()

    @precondition(lambda self: self.sketch["member"])
    @rule(kind=st.sampled_from(["servers", "ports"]), which=picks)
    def self_healing_mends_a_dead_member_and_no_other(self, kind, which):
        self.reach({})
        members = {key: member_of(owner) for key, owner in self.owners().items()}
        if not (dead := self.remove(kind, which, {key for key in members if members[key]})):
            return
        self.sandbox.clear_calls()
        healing.turn_on(*self.about, every=1)
        eventually(lambda: self.answer() or dead not in self.owners(), "it is replaced")
        self.calm_down()
        healing.turn_off(self.world.service, self.stack.record)
        self.calm_down()
        self.check_untouched({key for key in members if members[key] != members[dead]})
        self.check_cloud()
        self.check_size()

    @precondition(lambda self: self.sketch["member"])
    @rule(size=st.integers(0, 3), which=st.none() | picks)
    def scaling_by_hand_removes_the_named_and_spares_the_rest(self, size, which):
        self.reach({})
        place, before = (self.world.service, self.stack.record, "group"), self.owners()
        members = scaling.group_state(*place).members
        named = [members[which % len(members)]] if members and which is not None else []
        self.sandbox.clear_calls()
        scaling.scale(*place, size, named)
        self.calm_down()
        after = set(scaling.group_state(*place).members)
        assert len(after) == size and after.isdisjoint(named)
        assert len(after & set(members)) == min(size, len(members) - len(named))
        self.check_untouched(before.keys() & self.owners().keys())
        self.check_cloud()
        self.check_size()

    @precondition(lambda self: self.reached)
    @rule(which=picks)
    def a_rollback_reaches_the_revision_that_it_names(self, which):
        self.calm_down()
        history = entries(self.world.service, self.stack.record)
        known = [entry for entry in history if entry.id in self.reached]
        assert all(entry.good for entry in known)
        number, sketch = (entry := known[which % len(known)]).number, self.reached[entry.id]
        plan, _ = rollback.plan_rollback(*self.about, number)
        self.follow(plan, sketch, lambda: rollback.roll_back(*self.about, number))

    @rule(edit=edits)
    def a_move_keeps_the_object(self, edit):
        self.reach({})
        old, new = ("nic", "renamed") if self.sketch["port_key"] == "nic" else ("renamed", "nic")
        renamed, ids = (
            self.sketch | {"port_key": new},
            [self.stack.id_of(f"{old}{at}") for at in "01"],
        )
        sketch = edited(self.sketch, edit) | {"port_key": new}
        plan = self.plan(sketch, moves={old + at: new + at for at in "01"})
        self.follow(plan, sketch, lambda: changes.update(*self.about, plan.request))
        if sketch == renamed and sketch["policy"] == "AUTO":
            assert self.sandbox.writes() == []
            assert [self.stack.id_of(new + at) for at in "01"] == ids

    @rule()
    def an_import_by_ids_takes_everything_over_with_no_write(self):
        self.reach({"member": 0, "nested": 0})  # neither, as their ids would be Stoker's own
        self.check_receipts()
        ids = {entry.resource.name: entry.physical_id for entry in self.stack.resources()}
        self.sandbox.clear_calls()
        changes.abandon(*self.about)
        name, asked = self.stack.wait("DELETE_COMPLETE").name, StackRequest(**request(self.sketch))
        taken = imports.by_hand(*self.about[:2], name, asked, ids, partial=False, dry_run=False)
        self.stack, self.alarms = LiveStack(self.world, taken.stack.id), 0
        self.reached = {taken.stack.revision_id: self.sketch}
        assert (self.drift(), self.sandbox.writes()) == ((), [])
        self.reach({})
        assert self.sketch["policy"] != "AUTO" or self.sandbox.writes() == []

    def drift(self):
        return drift.detect(self.world.service, self.stack.record).findings


def member_of(owner):
    """The name of the group's member that a resource is, or is in."""
    path = (*owner[0], owner[1])
    return path[1] if path[0] == "group" and len(path) > 1 else None
