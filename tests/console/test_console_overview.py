"""The routes behind the graph, the timeline and a group's page."""

import pytest
from support.hosting import hosted
from support.world import eventually

HEADER = "heat_template_version: 2021-04-16\n"
INNER = f"""{HEADER}
resources:
  first: {{type: OS::Heat::None}}
  second: {{type: OS::Heat::None, depends_on: first}}
"""
CHAIN = f"""{HEADER}
parameters:
  word: {{type: string, default: a, constraints: [{{allowed_values: [a, b]}}]}}
  password: {{type: string, hidden: true, default: swordfish}}
resources:
  top: {{type: OS::Heat::TestResource, properties: {{value: {{get_param: word}}}}}}
  aside: {{type: OS::Heat::None}}
  middle: {{type: OS::Heat::None, depends_on: top}}
  end:
    type: OS::Heat::TestResource
    depends_on: middle
    properties: {{value: {{get_param: word}}}}
  tier: {{type: inner.yaml, depends_on: [end, aside]}}
"""
GROUP = f"""{HEADER}
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties: {{min_size: 1, max_size: 2, resource: {{type: OS::Heat::RandomString}}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: pool}}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
"""
FILES = {"inner.yaml": INNER}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with hosted(tmp_path_factory.mktemp("state"), multi_tenant=False) as host:
        yield host.client()


@pytest.fixture(scope="module")
def chain(api):
    return api.create(CHAIN, files=FILES, parameters={"password": "swordfish2"})


def critical(spans):
    return [span["resource"] for span in spans if span["critical"]]


def test_the_graph_leads_into_a_nested_stack_and_back(api, chain):
    outer = api.get(f"{chain}/graph")
    tier = next(it for it in outer["resources"] if it["name"] == "tier")
    assert (tier["requires"], tier["state"]) == (["aside", "end"], "CREATE_COMPLETE")
    inner = api.get("/stacks/{name}/{id}/graph".format(**tier["nested"]))
    assert {it["name"] for it in inner["resources"]} == {"first", "second"}
    assert [(it["id"], it["resource"]) for it in inner["ancestors"]] == [
        (outer["stack"]["id"], "tier")
    ]


def test_the_critical_path_goes_into_nested_stacks_and_past_what_is_unchanged(api):
    url = api.create(CHAIN, files=FILES)
    created = api.get(f"{url}/timeline")
    assert critical(created["spans"]) == ["top", "middle", "end", "tier"]
    assert critical(created["spans"][-1]["inside"]) == ["first", "second"]

    api.update(url, CHAIN, files=FILES, parameters={"word": "b"})
    updated = api.get(f"{url}/timeline")
    assert critical(updated["spans"]) == ["top", "end", "tier"]
    assert updated["outcome"]["state"] == "UPDATE_COMPLETE"
    assert api.get(f"{url}/timeline", operation=created["start"]["id"])["spans"] == created["spans"]
    assert api.error("GET", f"{url}/timeline", operation="none")[0] == 404


def test_activity_pages_back_through_the_whole_tree(api, chain):
    whole = api.get(f"{chain}/activity")["events"]
    first = api.get(f"{chain}/activity", limit=5)
    rest = api.get(f"{chain}/activity", marker=first["events"][-1]["id"])
    assert first["events"] + rest["events"] == whole and first["more"] and not rest["more"]
    assert ["tier", "second"] in [event["path"] for event in whole]
    assert api.get(f"{chain}/activity", failed=True)["events"] == []


def test_parameters_are_described_without_their_secrets(api, chain):
    present = api.get(f"{chain}/parameters")["parameters"]
    asked = api.call("POST", "/parameters", {"template": CHAIN})["parameters"]
    assert [(it["name"], it["given"]) for it in present] == [("word", False), ("password", True)]
    assert asked[0]["choices"] == ["a", "b"]
    assert "swordfish" not in str([present, asked])
    assert api.error("POST", "/parameters", {"template": "- 1"})[0] == 400


def test_a_group_tells_its_sizes_and_what_each_alarm_did(api):
    url = api.create(GROUP, name="pool")

    def settled():
        return not (group := api.get(f"{url}/groups/pool"))["resizing"] and group

    for _ in range(2):
        api.call("POST", f"{url}/resources/grow/signal", {})
    eventually(lambda: (group := settled()) and len(group["alarms"]) == 2)
    # To replace a member is no change of size.
    longer = GROUP.replace("RandomString", "RandomString, properties: {length: 40}")
    api.update(url, longer)
    api.call("POST", f"{url}/scale", {"group": "pool", "size": 1}, 202)
    group = eventually(lambda: (it := settled()) and len(it["members"]) == 1 and it)

    assert [size for _, size in group["sizes"]] == [0, 1, 2, 1]
    outcomes = [(it["resource"], it["reason"].split()[0]) for it in group["alarms"]]
    assert outcomes == [("pool", "Applied"), ("grow", "Clamped"), ("grow", "Applied")]
    assert api.error("GET", f"{url}/groups/grow")[0] == 404
