"""`protect`, `unprotect`, `scale` and `signals`, and `up --move` with `rollback`."""

import json

import pytest
from support.commands import stoker, stoker_json, write
from support.templates import autoscaling, dummy, hot, port


@pytest.mark.slow
def test_scaling_protecting_and_the_receipts(served):
    write({"t.yaml": json.dumps(hot(autoscaling(dummy(), 1)))})
    stoker("up steered -t t.yaml --yes")
    assert stoker_json("scale steered group 2 --no-wait")["signal"]["target"] == "group"
    assert "group has 2 members" in stoker("scale steered group 2").stdout
    member = stoker_json("scale steered group 2")["group"]["members"][0]

    assert f"Protected group/{member}." in stoker(f"protect steered group/{member}").stdout
    assert "1 member is protected" in stoker("scale steered group 0", expect=1).output
    assert "is protected" in stoker("down steered --yes", expect=1).output
    assert stoker_json(f"unprotect steered group/{member}") == {"protections": [], "changed": True}
    assert "Nothing in steered is protected" in stoker("protect steered --list").stdout

    outcomes = [each["outcome"] for each in stoker_json("signals steered --limit 2")["signals"]]
    assert outcomes == ["Already at 2", "Applied (2 to 1), not 0: 1 member is protected"]


@pytest.mark.slow
def test_a_rollback_undoes_a_move_and_can_itself_be_undone(served):
    def ids():
        shown = stoker_json("show moved")["resources"]
        return {each["resource_name"]: each["physical_resource_id"] for each in shown}

    write({f"{name}.yaml": json.dumps(hot({name: port()})) for name in "ab"})
    stoker("up moved -t a.yaml --yes")
    (nic,) = ids().values()
    for command, name in [
        *[("up moved -t b.yaml --move a=b", "b")] * 2,
        ("rollback moved 1", "a"),
        ("rollback moved 2", "b"),
    ]:
        stoker(f"{command} --yes")
        assert ids() == {name: nic}
