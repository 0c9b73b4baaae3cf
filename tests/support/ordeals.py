"""Small scenarios to put through crashes or a bad cloud, and what must hold at their end."""

from collections import Counter
from dataclasses import dataclass, field, replace

from stoker.model.records import Object, Status
from stoker.service.errors import Refusal
from support.members import Agents, member_files
from support.templates import autoscaling, dummy, hot, port, ref, resource, server
from support.world import LiveStack

KINDS = {
    "OS::Nova::Server": "servers",
    "OS::Neutron::Net": "networks",
    "OS::Neutron::Subnet": "subnets",
    "OS::Neutron::Port": "ports",
    "OS::Cinder::Volume": "volumes",
}


@dataclass(frozen=True)
class Site:
    """What a stack is to have."""

    text: str = "one"  # every server's user data, so that a change replaces them all
    host: bool = False  # a server with a port and a volume, which a successor takes over
    network: bool = False  # of its own, for that port
    members: int | None = None  # of an autoscaling group
    guests: bool = False  # each member is a nested stack, whose guest joins and leaves
    doomed: bool = False  # it fails once all else is done

    def request(self):
        resources = {}
        if self.network:
            resources["net"] = resource("OS::Neutron::Net")
            resources["sub"] = resource(
                "OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"
            )
        if self.host:
            ends = {"instance_uuid": ref("node"), "volume_id": ref("disk")}
            resources["nic"] = port(network=ref("net") if self.network else "private")
            resources["node"] = server("nic", user_data=self.text)
            resources["disk"] = resource("OS::Cinder::Volume", size=1)
            resources["plug"] = resource("OS::Cinder::VolumeAttachment", **ends)
        if self.members is not None:
            member = {"type": "member.yaml"} if self.guests else server(user_data=self.text)
            rolling = {"min_in_service": 0 if self.guests else self.members}
            resources |= autoscaling(member, self.members, rolling_updates=rolling)
        if self.doomed:
            resources["doom"] = dummy(fail=True) | {"depends_on": list(resources)}
        return {"template": hot(resources), "files": member_files(self.text) if self.guests else {}}


@dataclass(frozen=True)
class Scenario:
    before: Site | None  # none for a create
    after: Site | None  # none for a delete
    outcome: str
    alarms: tuple[str, ...] = ()  # in place of an update
    spared: tuple[str, ...] = ()  # the resources whose objects must outlive it


HOST, EMPTY = Site(host=True), Site()
PAIR, NESTED = Site(members=2), Site(members=1, guests=True)
SCENARIOS = {
    "create": Scenario(None, replace(HOST, network=True), "CREATE_COMPLETE"),
    "replacement": Scenario(
        HOST, replace(HOST, text="two"), "UPDATE_COMPLETE", (), ("nic", "disk")
    ),
    "rolling": Scenario(PAIR, replace(PAIR, text="two"), "UPDATE_COMPLETE"),
    "guests": Scenario(NESTED, replace(NESTED, text="two"), "UPDATE_COMPLETE"),
    "scaling": Scenario(NESTED, NESTED, "CREATE_COMPLETE", ("grow", "grow", "shrink")),
    "rollback": Scenario(
        HOST, replace(HOST, text="two", doomed=True), "ROLLBACK_COMPLETE", (), ("nic", "disk")
    ),
    "delete": Scenario(replace(NESTED, host=True), None, "DELETE_COMPLETE"),
}


def census(sandbox):
    """By kind and id, all that stacks can have made."""
    return {
        kind: {
            each["id"]: each
            for each in sandbox.objects(kind)
            if not each.get("device_owner", "").startswith("network:")
        }
        for kind in KINDS.values()
    }


@dataclass
class Ordeal:
    """One stack's way through a scenario."""

    world: object
    scenario: Scenario
    stack: LiveStack | None = None
    accepted: bool = False  # whether the scenario's request was
    acknowledged: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.agents, self._seeded = Agents(self.world), census(self.world.sandbox)
        if self.scenario.before:
            self.stack = self.world.create(**self.scenario.before.request(), wait=False)
            self._reach("CREATE_COMPLETE")
        self._spared = {name: self.stack.id_of(name) for name in self.scenario.spared}

    def start(self):
        """Sends whatever has not been acknowledged yet."""
        scenario = self.scenario
        if scenario.alarms:
            for name in scenario.alarms[len(self.acknowledged) :]:
                self.stack.signal(name)
                self.acknowledged.append(name)
        elif self.accepted:
            return
        elif scenario.before is None:
            self.stack = self.world.create(**scenario.after.request(), wait=False)
        elif scenario.after is None:
            self.stack.delete(wait=False)
        else:
            self._update(scenario.after, disable_rollback=not scenario.after.doomed)
        self.accepted = True

    def answer_guests(self):
        if self.scenario.before and self.scenario.before.guests and self.agents.waiting():
            self.agents.poll()

    def finish(self, ending="same", disturb=lambda: None):
        """Sees it through with the same, a changed or an emptied template, and deletes it.

        `disturb` is called once while each of the two is under way.
        """
        self.start()
        scenario = self.scenario
        if scenario.after is not None:
            site = scenario.before if scenario.after.doomed else scenario.after
            if ending != "same":
                site = replace(site, text="three") if ending == "changed" else EMPTY
                self._update(site, disable_rollback=True)
            disturb()
            self._reach(scenario.outcome if ending == "same" else "UPDATE_COMPLETE")
            self._check(site)
        # No update is taken once a delete has begun, but another delete is.
        if scenario.after is not None or ending != "same":
            self._delete()
        disturb()
        self._reach("DELETE_COMPLETE")
        self._check_nothing_is_left()

    def _update(self, site, **options):
        self.stack.update(**site.request(), wait=False, **options)

    def _delete(self):
        try:
            self.stack.delete(wait=False)
        except Refusal:
            assert self.stack.state == "DELETE_COMPLETE"

    def _reach(self, state):
        self.world.settle(self.answer_guests)
        assert self.stack.state == state, self.stack.reason

    def _ours(self):
        return {
            kind: {key: each for key, each in found.items() if key not in self._seeded[kind]}
            for kind, found in census(self.world.sandbox).items()
        }

    def _check(self, site):
        ours, entries = self._ours(), self.stack.resources(depth=3)
        members = 0
        if site.members is not None:
            members = site.members + sum(1 if it == "grow" else -1 for it in self.acknowledged)
        servers = site.host + members
        counts = [servers, site.network, site.network, servers, site.host]
        assert {kind: len(found) for kind, found in ours.items()} == dict(
            zip(KINDS.values(), counts, strict=True)
        )
        for entry in entries:
            assert entry.resource.status is Status.COMPLETE, entry.resource
            if kind := KINDS.get(entry.resource.type):
                assert entry.physical_id in ours[kind]
        assert {each["status"] for each in ours["servers"].values()} <= {"ACTIVE"}
        wired = Counter(each["device_id"] for each in ours["ports"].values())
        assert wired == dict.fromkeys(ours["servers"], 1)
        for volume in ours["volumes"].values():
            assert [it["server_id"] for it in volume["attachments"]] == [self.stack.id_of("node")]
        if site.host:
            assert {name: self.stack.id_of(name) for name in self._spared} == self._spared
        if site.guests:
            assert {(key, "CREATE") for key in ours["servers"]} <= set(self.agents.ran)

    def _check_nothing_is_left(self):
        assert {kind: found for kind, found in self._ours().items() if found} == {}
        with self.world.service.store.read() as reader:
            assert reader.all(Object, stack_id=self.stack.id) == []
        events = self.stack.events()
        receipts = [it for it in events if it.action == "SIGNAL" and it.resource != "group"]
        assert [it.resource for it in receipts] == self.acknowledged
        assert all(it.reason.startswith("Applied") for it in receipts), receipts
