"""No request gives a 500: every route is driven with generated ones, from a fixed seed."""

import json
import os
import random
from urllib.parse import quote

import pytest
from support.belongings import Belongings
from support.templates import attr, hot, resource
from support.world import eventually

from stoker.api.bodies import StackBody
from stoker.api.table import ROUTES

SEED = int(os.environ.get("STOKER_TEST_SEED", "1"))
ROUNDS = int(os.environ.get("STOKER_TEST_ROUNDS", "4"))

TEXTS = [
    *("", " ", "\0", "a\0b", "\ud800", "\udfffx", "é☃𝄞", "\u202e", "%", "%00", "%ff", "a/b", "a,b"),
    *("'\"; --", "{0}{x}", "%s", "\n", "a\r\nb: c", "x" * 300, "(", "[a-", "*", "-1", "1e9"),
    *("٣", "²", "9" * 30, "9" * 5000, "true", "asc", "CREATE_COMPLETE", "a: [", "- 1", "? [1]: 2"),
    *('x: "\\ud800"', "x: .nan", "!!binary /w==", "&a [*a]", "file:///nowhere", "thing", "{}"),
]
SCALARS = [None, True, False, 0, -1, 1, 2**31, 2**64, 10**400, 1.5, float("nan"), float("inf")]
KEYS = [
    *StackBody.model_fields,
    *("name", "group", "config", "inputs", "outputs", "options", "config_id", "server_id"),
    *("action", "status", "status_reason", "input_values", "output_values", "unset_hook", "auth"),
    *("mark_unhealthy", "resource_status_reason", "check", "cancel_update", "use_cloud", "data"),
    *("resources", "type", "properties", "value", "resource_registry", "parameter_defaults"),
    *("resource_id", "resource_data", "metadata", "description", "default", "get_param"),
]
QUERY = [
    *("limit", "marker", "sort_dir", "sort_keys", "nested_depth", "show_nested", "show_deleted"),
    *("tags", "not_tags_any", "status", "name", "type", "with_count", "with_attr", "with_detail"),
    *("resource_name", "global_tenant", "ignore_errors", "template_type", "support_status"),
    *("server_id", "resolve_outputs", "latest", "Action", "AWSAccessKeyId", "Signature", "id"),
]
CONTENTS = [
    *(
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b'{"a": NaN}',
        b'{"a": 1e999}',
        b'{"a": "\xed\xa0\x80"}',
    ),
    *(b"[" * 5000, b'{"template": ' + b'{"a":' * 400 + b"1" + b"}" * 401, b"\0", b"a=b"),
]


def value(rng, depth=0):
    match rng.randrange(5 if depth < 3 else 3):
        case 0:
            return rng.choice(SCALARS)
        case 1 | 2:
            return rng.choice(TEXTS)
        case 3:
            return [value(rng, depth + 1) for _ in range(rng.randrange(3))]
    keys = (rng.choice(rng.choice([KEYS, KEYS, TEXTS])) for _ in range(rng.randrange(3)))
    return {key: value(rng, depth + 1) for key in keys}


def spoilt(rng, sound):
    """With one thing wrong, at any depth."""
    if not isinstance(sound, dict):
        return value(rng)
    key = rng.choice(list(sound) if sound and rng.random() < 0.6 else KEYS)
    return sound | {key: spoilt(rng, sound.get(key))}


def escaped(text):
    return quote(text, safe="", errors="surrogatepass")


def generated(rng, owned, route):
    """A path with its query, and a body."""
    instead, query, body = {}, [], owned.body(route) or {}
    if "template" in body:
        template = hot(
            {"thing": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "name"}}}},
            {"shown": {"get_attr": ["thing", "value"]}},
            parameters={"name": {"type": "string", "default": "plain"}},
        )
        body |= {"template": template, "parameters": {"name": "given"}, "environment": {}}
        if route.path.endswith("/stacks"):
            body["stack_name"] = f"made-{rng.getrandbits(40)}"
        if rng.random() < 0.2:
            resources = {"thing": {"resource_id": "x", "resource_data": {}, "metadata": {}}}
            adopted = {"template": template, "resources": resources, "environment": {}}
            body = {"stack_name": body["stack_name"], "adopt_stack_data": adopted}
    content = json.dumps(body).encode()
    match rng.randrange(2 if route.method in ("GET", "DELETE") else 8):
        case 0:
            named = [key for key in (*owned.values, "id") if f"{{{key}" in route.path]
            instead = {rng.choice(named): escaped(rng.choice(TEXTS))} if named else {}
        case 1:
            query = [f"{key}={escaped(rng.choice(TEXTS))}" for key in rng.sample(QUERY, 4)]
        case 2:
            content = rng.choice(CONTENTS)
        case _:
            content = json.dumps(spoilt(rng, body)).encode()
    return f"{owned.path(route, **instead)}?{'&'.join(query)}", content


def test_no_generated_request_gives_a_500(host, api, caplog):
    rng, owned, failures = random.Random(SEED), Belongings(api, "first"), []
    for number, route in enumerate(sorted(ROUTES, key=lambda it: (it.method != "GET", it.path))):
        if route.method != "GET" and api.get(owned.url)["stack"] != owned.stack:  # a sound request
            owned = Belongings(api, f"again-{number}")
        for _ in range(ROUNDS * (1 if route.method in ("GET", "DELETE") else 3)):
            path, content = generated(rng, owned, route)
            reply = api.send(route.method, host.url + path, data=content)
            if reply.status_code >= 500:
                failures.append((route.method, path[:300], content[:600]))
            elif reply.status_code >= 400 and route.rule:
                assert reply.json()["error"]["message"]
    for stack in api.get("/stacks")["stacks"]:
        for part in "", "/resources?with_detail=true", "/events", "/environment", "/export":
            assert api.send("GET", stack["links"][0]["href"] + part).status_code < 500, stack
    assert not failures
    assert not [record for record in caplog.records if record.exc_info]


def each_spoilt(sound):
    """Every way to put a wrong value, or a wrong key, in one place."""
    yield from (None, 5, "\ud800", [[]], {"\ud800": {}}, {"a": 1})
    for key in sound if isinstance(sound, dict) else ():
        yield from (sound | {key: wrong} for wrong in each_spoilt(sound[key]))


def test_a_template_that_is_accepted_can_be_run_read_and_deleted(host, caplog):
    api = host.client("sandbox-alt")
    thing = {"type": "OS::Heat::Value", "properties": {"value": 1}, "metadata": {}}
    sound = hot(
        {"thing": thing},
        {"shown": 1},
        description="",
        parameters={"p": {"type": "json", "default": {}}},
    )
    for number, template in enumerate(each_spoilt(sound)):
        body = {"stack_name": f"spoilt-{number}", "template": json.dumps(template)}
        assert api.send("POST", "/stacks", body).status_code in (201, 400), template
    for stack in api.get("/stacks")["stacks"]:
        api.wait(url := stack["links"][0]["href"], "CREATE_COMPLETE")
        api.call("DELETE", url, expect=204)
    assert not [record for record in caplog.records if record.exc_info]


def test_a_signal_that_is_not_valid_unicode_is_kept(api):
    handle = resource("OS::Heat::WaitConditionHandle", signal_transport="HEAT_SIGNAL")
    url = api.create(hot({"handle": handle})) + "/resources/handle"
    api.call("POST", url + "/signal", {"id": "1", "data": "\udcff", "reason": "\udcff"})
    assert eventually(lambda: api.get(url + "/metadata")["metadata"])["1"]["data"] == "?"


def test_a_computed_value_that_is_not_valid_unicode_is_kept(api):
    half = {"yaql": {"expression": "'\\ud800'", "data": {}}}
    template = hot({"it": resource("OS::Heat::Value", value=half)}, {"it": attr("it", "value")})
    assert api.get(api.create(template) + "/outputs/it")["output"]["output_value"] == "\ud800"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"template": hot({})}, "No stack name specified"),
        ({"stack_name": "a"}, "No template specified"),
        ({"stack_name": "1/", "template": hot({})}, "Invalid stack name"),
        ({"stack_name": "a", "template": 5}, "template: Input should be"),
        ({"stack_name": "a", "timeout_mins": "soon"}, "Only integer is acceptable"),
        ({"stack_name": "a", "timeout_mins": -1}, "non-negative"),
        ({"stack_name": "a", "disable_rollback": "maybe"}, "acceptable values are: true, false"),
        ({"stack_name": "a", "tags": ["a,b"]}, "contains a comma"),
        ({"stack_name": "a", "converge": True}, "only supported in stack update"),
        ({"stack_name": "a", "adopt_stack_data": "[]"}, "Invalid adopt data"),
        ({"stack_name": "\ud800"}, "not valid Unicode"),
        ({"stack_name": "a", "template_url": "file:///nowhere"}, "may not be fetched"),
    ],
)
def test_a_bad_create_says_why(api, body, cause):
    status, _, message = api.error("POST", "/stacks", body)
    assert status == 400
    assert cause in message


def test_unknown_routes_and_methods(host, api):
    assert api.error("GET", "/nothing")[:2] == (404, "HTTPNotFound")
    refused = api.send("PUT", "/stacks")
    assert (refused.status_code, refused.headers["Allow"]) == (405, "GET,HEAD,POST")
    assert api.send("OPTIONS", "/stacks").status_code == 204
    assert refused.headers["X-Openstack-Request-Id"].startswith("req-")
