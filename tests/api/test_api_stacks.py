import json

import pytest
from support.templates import attr, dummy, hot, resource
from support.world import eventually

VALUE = hot(
    {"value": resource("OS::Heat::Value", value={"get_param": "word"})},
    {"word": attr("value", "value"), "a/b": 1},
    parameters={
        "word": {"type": "string", "default": "plain"},
        "password": {"type": "string", "hidden": True, "default": "first"},
    },
)
GROUP = hot(
    {
        "group": resource("OS::Heat::ResourceGroup", count=2, resource_def=dummy()),
        "after": dummy() | {"depends_on": "group"},
    }
)


def names(listing, key="stack_name"):
    return [each[key] for each in next(iter(listing.values()))]


def word(api, url):
    return api.get(url + "/outputs/word")["output"]["output_value"]


def test_discovery_needs_no_token(host, api):
    reply = api.send("GET", host.url + "/", headers={"X-Auth-Token": None})
    assert reply.status_code == 300
    assert reply.json()["versions"][0]["links"] == [{"href": f"{host.url}/v1/", "rel": "self"}]


def test_a_stack_from_create_to_delete(api):
    url = api.create(VALUE, name="life", parameters={"password": "hunter2"}, timeout_mins="5")
    stack = api.get(url)["stack"]
    assert stack["parameters"] == {
        "word": "plain",
        "password": "******",
        "OS::stack_id": stack["id"],
        "OS::stack_name": "life",
        "OS::project_id": api.project_id,
    }
    assert (stack["timeout_mins"], stack["updated_time"], stack["stack_owner"]) == (5, None, "demo")
    assert "outputs" not in api.get(url, resolve_outputs=False)["stack"]
    assert api.get(url + "/outputs/a%2Fb")["output"]["output_value"] == 1
    assert api.get(url + "/template") == VALUE
    assert api.get(url + "/environment")["parameters"] == {"password": "******"}
    taken = api.error("POST", "/stacks", {"stack_name": "life", "template": VALUE})
    assert taken == (409, "StackExists", "The Stack (life) already exists.")

    arn = f"arn:openstack:heat::{api.project_id}:stacks/life/{stack['id']}"
    for name in "life", stack["id"], arn:
        assert api.send("GET", f"/stacks/{name}").headers["Location"] == url
    assert api.send("GET", "/stacks/life/events?limit=1").headers["Location"] == (
        f"{url}/events?limit=1"
    )

    assert api.delete(url)["deletion_time"]
    assert api.error("GET", "/stacks/life")[:2] == (404, "EntityNotFound")
    assert api.send("GET", f"/stacks/{stack['id']}").status_code == 302
    assert api.error("DELETE", url)[0] == 404


def test_patch_adds_and_put_replaces(api):
    url = api.create(VALUE, parameters={"word": "given"}, tags=["one", "two"])
    assert api.update(url, None, method="PATCH")["tags"] == ["one", "two"]
    assert word(api, url) == "given"
    assert api.update(url, None, method="PATCH", clear_parameters=["word"], tags="x")["tags"] == [
        "x"
    ]
    assert word(api, url) == "plain"
    assert api.update(url, VALUE)["tags"] == []


def test_every_problem_comes_with_its_place(api):
    text = "heat_template_version: rocky\nresources:\n  a: {type: OS::Heat::Nome}\n  b: {}\n"
    body = {"stack_name": "bad", "template": text, "template_name": "bad.yaml"}
    error = api.call("POST", "/stacks", body, 400)["error"]
    assert error["type"] == "StackValidationFailed"
    assert {(each["file"], each["line"]) for each in error["problems"]} == {
        ("bad.yaml", 3),
        ("bad.yaml", 4),
    }
    assert 'Did you mean "OS::Heat::None"?' in error["message"]


def test_a_likely_mistake_is_a_warning(api):
    template = hot({"value": resource("OS::Heat::Value", value={"get_parm": "word"})})
    (warning,) = api.call("POST", "/validate?show_warnings=true", {"template": template})[
        "warnings"
    ]
    assert warning["warning"]
    assert "get_param" in warning["message"]


def test_listing_filters_sorts_and_pages(host):
    api = host.client("sandbox-alt")
    api.create(hot({}), name="b", tags="red,big")
    api.create(hot({"x": dummy(fail=True)}), name="a", tags="red", expect="CREATE_FAILED")
    api.create(hot({}), name="c")
    api.create(hot({}), name="unseen", tags="hidden")
    api.delete(api.create(hot({}), name="gone"))
    for query, expected in (
        ({}, "c a b"),
        ({"sort_keys": "stack_name"}, "a b c"),
        ({"sort_keys": "stack_name", "sort_dir": "desc"}, "c b a"),
        ({"status": "FAILED"}, "a"),
        ({"stack_status": "CREATE_COMPLETE"}, "c b"),
        ({"name": ["a", "c"]}, "c a"),
        ({"tags": "red,big"}, "b"),
        ({"tags_any": "red,big"}, "a b"),
        ({"tags_any": "RED,%"}, ""),
        ({"not_tags": "red,big"}, "c a"),
        ({"not_tags_any": "red,big"}, "c"),
        ({"show_hidden": True, "show_deleted": True}, "gone unseen c a b"),
        ({"marker": "no such stack"}, "c a b"),
    ):
        assert names(api.get("/stacks", **query)) == expected.split(), query
    first = api.get("/stacks", limit=2, with_count=True)
    assert (names(first), first["count"]) == (["c", "a"], 3)
    assert names(api.get(first["links"][0]["href"])) == ["b"]


def test_nested_resources_and_events(api):
    url = api.create(GROUP, name="nest")
    listed = api.get(url + "/resources", nested_depth=3)["resources"]
    by_name = {each["resource_name"]: each for each in listed}
    assert (by_name.keys(), by_name["group"]["required_by"]) == (
        {"group", "after", "0", "1"},
        ["after"],
    )
    nested = {each["rel"]: each["href"] for each in by_name["group"]["links"]}["nested"]
    assert api.get(nested)["stack"]["parent"] == url.rpartition("/")[2]
    assert by_name["0"]["parent_resource"] == "group"
    assert names(api.get(url + "/resources", type="Group"), "resource_name") == ["group"]
    assert api.error("GET", url + "/resources", colour="red")[0] == 400
    assert api.error("GET", url + "/resources/none")[:2] == (404, "ResourceNotFound")

    events = api.get(url + "/events", nested_depth=1, sort_dir="asc")["events"]
    assert (events[-1]["resource_name"], events[-1]["resource_status"]) == (
        "nest",
        "CREATE_COMPLETE",
    )
    assert {"0", "group"} <= {each["resource_name"] for each in events}
    started = next(each for each in events if each["resource_name"] == "group")
    assert started["physical_resource_id"] == api.get(nested)["stack"]["stack_name"]
    assert events[0]["links"][-1] == {"href": url, "rel": "root_stack"}
    rest = api.get(url + "/events", nested_depth=1, sort_dir="asc", marker=events[2]["id"])
    assert rest["events"] == events[3:]
    for event in events:
        assert api.get(event["links"][0]["href"])["event"]["id"] == event["id"]


def test_previews_come_from_the_planner(api):
    template = hot({name: dummy(value="1") for name in ("kept", "changed", "dropped", "anew")})
    previewed = api.call("POST", "/stacks/preview", {"stack_name": "p", "template": GROUP})["stack"]
    members, after = previewed["resources"]
    assert (sorted(each["resource_name"] for each in members), after["stack_name"]) == (
        ["0", "1"],
        "p",
    )

    url = api.create(template)
    wanted = {"kept": dummy(value="1"), "changed": dummy(value="2"), "new": dummy()}
    wanted["anew"] = dummy(value="2", update_replace=True)
    changes = api.call("PUT", url + "/preview", {"template": hot(wanted)})["resource_changes"]
    assert {key: [it["resource_name"] for it in rows] for key, rows in changes.items()} == {
        "unchanged": ["kept"],
        "updated": ["changed"],
        "replaced": ["anew"],
        "added": ["new"],
        "deleted": ["dropped"],
    }
    assert api.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE"


def test_validate_describes_nested_parameters(api):
    body = {"template": hot({"inner": resource("inner.yaml")}), "files": {"inner.yaml": VALUE}}
    assert "NestedParameters" not in api.call("POST", "/validate", body)
    inner = api.call("POST", "/validate", body, show_nested=True)["NestedParameters"]["inner"]
    assert (inner["Type"], inner["Parameters"]["password"]["NoEcho"]) == ("inner.yaml", "true")


def test_validate_only_warns_of_a_wrong_property_in_a_nested_stack(api):
    files = {"outer.yaml": hot({"inner": resource("inner.yaml", wrod=1)}), "inner.yaml": VALUE}
    body = {"template": hot({"outer": resource("outer.yaml")}), "files": files}
    found = api.call("POST", "/validate", body, show_nested=True, show_warnings=True)
    assert "inner" in found["NestedParameters"]["outer"]["NestedParameters"]
    assert [each["file"] for each in found["warnings"]] == ["outer.yaml"]
    assert api.error("POST", "/stacks", body | {"stack_name": "wrong"})[0] == 400


def test_actions_hooks_and_marks(api):
    hooks = {"resource_registry": {"resources": {"thing": {"hooks": "pre-create"}}}}
    url = api.create(hot({"thing": dummy()}), environment=hooks, expect="CREATE_IN_PROGRESS")
    thing = url + "/resources/thing"
    assert api.error("POST", url + "/actions", {"check": None})[:2] == (409, "ActionInProgress")
    eventually(lambda: api.send("POST", thing + "/signal", {"unset_hook": "pre-create"}).ok)
    api.wait(url, "CREATE_COMPLETE")
    for action in "suspend", "resume", "check":
        api.call("POST", url + "/actions", {action: None})
        api.wait(url, f"{action.upper()}_COMPLETE")
    assert api.error("POST", url + "/actions", {"cancel_update": None})[:2] == (400, "NotSupported")

    before = api.get(thing)["resource"]["physical_resource_id"]
    api.call("PATCH", thing, {"mark_unhealthy": True, "resource_status_reason": "it limps"})
    eventually(lambda: api.get(thing)["resource"]["resource_status_reason"] == "it limps")
    api.update(url, hot({"thing": dummy()}))
    assert api.get(thing)["resource"]["physical_resource_id"] != before


def test_snapshots(api):
    url = api.create(VALUE, parameters={"word": "then"})
    snapshot = f"{url}/snapshots/{api.call('POST', url + '/snapshots', {'name': 'one'})['id']}"
    api.wait(url, "SNAPSHOT_COMPLETE")
    assert api.get(snapshot)["snapshot"]["status"] == "COMPLETE"
    api.update(url, VALUE)
    api.call("POST", snapshot + "/restore", expect=202)
    api.wait(url, "RESTORE_COMPLETE")
    assert word(api, url) == "then"
    api.call("DELETE", snapshot, expect=204)
    assert api.get(url + "/snapshots") == {"snapshots": []}


def test_abandon_and_adopt(host, api):
    url = api.create(hot({"net": resource("OS::Neutron::Net", name="kept")}))
    exported = api.get(url + "/export")
    assert api.call("DELETE", url + "/abandon") == exported
    api.wait(url, "DELETE_COMPLETE")
    adopted = api.create(None, adopt_stack_data=json.dumps(exported), expect="ADOPT_COMPLETE")
    assert api.get(adopted + "/resources/net")["resource"]["attributes"]["name"] == "kept"
    api.delete(adopted)
    assert "kept" not in [each["name"] for each in host.sandbox.objects("networks")]


def test_types_are_those_that_the_caller_can_use(host, api):
    admin = host.client("sandbox-admin")
    listed = api.get("/resource_types")["resource_types"]
    assert "OS::Nova::Server" in listed
    assert {"OS::Nova::Flavor", "OS::Nova::FloatingIP"}.isdisjoint(listed)
    assert admin.get("/resource_types", name="OS::Nova::Fl") == {
        "resource_types": ["OS::Nova::Flavor"]
    }
    for name, refusal in (
        ("OS::Nova::Flavor", (403, "Forbidden")),
        ("OS::Nova::FloatingIP", (400, "NotSupported")),
        ("OS::Zaqar::Queue", (400, "ResourceTypeUnavailable")),
        ("OS::No::Such", (404, "EntityNotFound")),
    ):
        assert api.error("GET", f"/resource_types/{name}")[:2] == refusal
    length = api.get("/resource_types/OS::Heat::RandomString")["properties"]["length"]
    assert (length["default"], length["constraints"]) == (32, [{"range": {"min": 1, "max": 512}}])


@pytest.mark.parametrize("form", ["hot", "cfn"])
def test_a_generated_template_runs(api, form):
    template = api.get("/resource_types/OS::Heat::Value/template", template_type=form)
    url = api.create(template, parameters={"value": '{"a": 1}', "type": "json"})
    assert api.get(url + "/outputs/value")["output"]["output_value"] == {"a": 1}


def test_template_versions_and_functions(api):
    versions = api.get("/template_versions")["template_versions"]
    assert versions[-1]["aliases"] == ["heat_template_version.wallaby"]
    path = f"/template_versions/{versions[-1]['version']}/functions"
    assert "equals" not in names(api.get(path), "functions")
    assert "equals" in names(api.get(path, with_condition_func=True), "functions")
    assert api.error("GET", "/template_versions/1999/functions")[0] == 404
