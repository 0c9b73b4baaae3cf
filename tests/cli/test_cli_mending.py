"""`drift`, `repair`, `heal`, `why`, `history` and `rollback`, against a running server."""

import pytest
from support.commands import HEADER, outputs, read_until, started, stoker, stoker_json, write

pytestmark = [pytest.mark.usefixtures("served"), pytest.mark.slow]

PORT = f"""{HEADER}
parameters:
  label: {{type: string, default: one}}
  secret: {{type: string, default: swordfish, hidden: true}}
  fail: {{type: boolean, default: false}}
resources:
  nic:
    type: OS::Neutron::Port
    properties: {{network: private, name: {{get_param: label}}}}
  test:
    type: OS::Heat::TestResource
    properties: {{value: {{get_param: secret}}, fail: {{get_param: fail}}}}
outputs:
  nic: {{value: {{get_resource: nic}}}}
"""


def test_drift_exits_3_until_it_is_repaired(served):
    write({"t.yaml": PORT})
    nic = outputs(stoker_json("up drifting -t t.yaml --yes")["stack"])["nic"]
    assert "No drift in drifting" in stoker("drift drifting").stdout
    served.put(
        f"/v2.0/ports/{nic}",
        json={"port": {"name": "\x1b[31mred"}},
        endpoint_filter={"service_type": "network"},
    )
    said = stoker("drift drifting", expect=3).stdout
    assert r'name is "\x1b[31mred", and should be "one"' in said
    assert "t.yaml:8" in said
    assert stoker_json("drift drifting", expect=3)["drift"]["counts"] == {"changed": 1}

    assert "Give --yes" in stoker("repair drifting", expect=2).stderr
    assert "Repaired drifting" in stoker("repair drifting --yes").stdout
    assert stoker_json("repair drifting")["plan"]["settled"]
    assert len(stoker_json("history drifting")["revisions"]) == 1

    assert "is off" in stoker("heal drifting").stdout
    assert "needs --every" in stoker("heal drifting --at-once 2", expect=2).stderr
    assert "every" in stoker("heal drifting --every 99999999", expect=1).stderr
    assert "nothing to heal" in stoker("heal drifting --every 60 --at-once 2").stdout
    assert stoker_json("heal drifting")["healing"]["at_once"] == 2
    assert stoker_json("heal drifting --off")["healing"]["state"] == "off"


@pytest.mark.parametrize("command", ["repair", "rollback"])
def test_an_interrupted_command_is_followed_when_it_is_run_again(served, command):
    write({"t.yaml": PORT})
    stoker(f"up {command} -t t.yaml --yes")
    nic = outputs(stoker_json(f"up {command} -t t.yaml -P label=two --yes")["stack"])["nic"]
    neutron = {"service_type": "network"}
    served.put(f"/v2.0/ports/{nic}", json={"port": {"name": "mine"}}, endpoint_filter=neutron)
    faults = served.get_endpoint(service_type="identity").partition("/identity")[0]
    faults += "/sandbox/faults"
    held = served.post(faults, json={"method": "PUT", "path": nic, "kind": "hold"}).json()

    with started(f"{command} {command} --yes") as first:
        read_until(first, "UPDATE_IN_PROGRESS  nic")
    revisions = stoker_json(f"history {command}")["revisions"]
    with started(f"{command} {command}") as second:
        read_until(second, "already under way")
        served.post(f"{faults}/{held['id']}/release")
        assert second.wait() == 0
    assert len(stoker_json(f"history {command}")["revisions"]) == len(revisions)


def test_a_failed_update_is_explained_listed_and_rolled_back():
    write({"t.yaml": PORT})
    stoker("up storied -t t.yaml --yes")
    stoker("up storied -t t.yaml -P label=two -P secret=marlinspike -P fail=true --yes", expect=1)
    assert "test  OS::Heat::TestResource  t.yaml:11" in stoker("why storied").stdout

    assert "Give --yes" in stoker("rollback storied", expect=2).stderr
    assert "revisions 1 to 2" in stoker("rollback storied 7", expect=1).stderr
    assert "Rolled back storied" in stoker("rollback storied --yes").stdout
    assert "Nothing has failed" in stoker("why storied").stdout

    said = stoker("history storied").stdout
    assert "parameter label: one → two" in said
    assert "parameter secret: ****** → ******" in said
    assert "back to revision 1" in said
    document = stoker("history storied --json").stdout
    assert "swordfish" not in document
    assert "marlinspike" not in document
    assert [it["number"] for it in stoker_json("history storied -n 2")["revisions"]] == [3, 2]
