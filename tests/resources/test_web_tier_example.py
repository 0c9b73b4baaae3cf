"""The example web tier, scaled by alarms that call Stoker's own port."""

from pathlib import Path

from support.hosting import hosted
from support.world import eventually

from stoker.cloud.tenancy import SingleProject
from stoker.service import changes
from stoker.service.drafts import StackRequest

EXAMPLE = Path(__file__).parents[2] / "examples" / "web-tier"
KINDS = ("servers", "volumes", "members")


def test_it_scales_without_touching_the_other_members_and_leaves_nothing(tmp_path):
    with hosted(tmp_path, multi_tenant=False) as host:
        sandbox, service = host.sandbox, host.service
        caller = SingleProject(host.cloud("sandbox")).own_caller()
        ports = sandbox.objects("ports")
        request = StackRequest(
            template=(EXAMPLE / "stack.yaml").read_text(),
            files={"member.yaml": (EXAMPLE / "member.yaml").read_text()},
            parameters={"cooldown": 0, "high": 80, "low": 20},
        )
        id = changes.create(service, caller, "web", request).stack.id

        def reached(state):
            eventually(lambda: not service.stack(caller, id).state.endswith("IN_PROGRESS"))
            assert service.stack(caller, id).state == state, service.stack(caller, id).reason

        def members(size):
            eventually(lambda: all(len(sandbox.objects(kind)) == size for kind in KINDS))
            return {each["id"] for kind in KINDS for each in sandbox.objects(kind)}

        def written():
            return {id for call in sandbox.writes() for id in call.ids}

        reached("CREATE_COMPLETE")
        first = members(2)
        sandbox.clear_calls()
        assert sandbox.set_metric("cpu", 95) == [200]
        assert first < members(3)
        assert not first & written()

        eventually(
            lambda: {it["provisioning_status"] for it in sandbox.objects("members")} == {"ACTIVE"}
        )
        sandbox.clear_calls()
        assert sandbox.set_metric("cpu", 5) == [200]
        assert not members(2) & written()

        changes.delete(service, caller, service.stack(caller, id))
        reached("DELETE_COMPLETE")
        assert not any(map(sandbox.objects, (*KINDS, "loadbalancers", "alarms")))
        assert sandbox.objects("ports") == ports
