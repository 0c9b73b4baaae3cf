"""Past a limit, the refusal names it. `trials/refusals.py` measures how soon it comes."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests
from support.excesses import EXCESSES, HEADER, group, valued
from support.hosting import hosted
from support.templates import attr, dummy, hot, resource

from stoker.app.errors import BadSettings
from stoker.app.isolation import IsolatedRunner
from stoker.app.limits import limits_of
from stoker.app.settings import read_settings
from stoker.engine.runtime import Limits
from stoker.hot.limits import in_force

LOW = Limits(
    nesting=2,
    resources_per_tree=20,
    bytes_per_tree=30_000,
    signal_bytes=1000,
    signals_per_minute=3,
    template_bytes=20_000,
    template_values=500,
    template_depth=12,
    function_output_bytes=5000,
    query_seconds=0.1,
)
HANDLE = hot(
    {"handle": resource("AWS::CloudFormation::WaitConditionHandle")},
    {"url": {"get_resource": "handle"}},
)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with in_force(LOW):  # for the runner, which reads its time when it is made
        serving = hosted(tmp_path_factory.mktemp("state"), limits=LOW)
        host = serving.__enter__()
    yield host
    serving.__exit__(None, None, None)


@pytest.fixture
def tight(strict):
    with in_force(LOW):
        yield strict.client()


def refusal(api, body):
    status, _, message = api.error("POST", "/stacks", body | {"stack_name": "excess"})
    assert status == 400
    assert api.get("/stacks", name="excess")["stacks"] == []
    return message


@pytest.mark.slow
@pytest.mark.parametrize("case", EXCESSES)
def test_each_default_limit_is_named(api, case):
    limit, make = EXCESSES[case]
    assert limit in refusal(api, make())


@pytest.mark.parametrize(
    ("template", "limit"),
    [
        (HEADER + "#" * 20_000, "template_bytes=20,000"),
        (f"{HEADER}description: [{'1,' * 501}]", "template_values=500"),
        (json.dumps(hot({}, description=[1] * 501)), "template_values=500"),
        (hot({}, description=[1] * 501), "template_values=500"),
        (EXCESSES["aliases"][1]()["template"], "template_values=500"),
        (f"{HEADER}description: {'[' * 13}{']' * 13}", "template_depth=12"),
        (f"{HEADER}description: {'[' * 5000}", "template_depth=12"),
        (valued({"list_join": ["x" * 100, ["a"] * 60]}), "function_output_bytes=5,000"),
        (hot({"g": group(10, dummy(value="x" * 3000))}), "bytes_per_tree=30,000"),
        (valued(*range(21)), "resources_per_tree"),
        (hot({"g": group(5, group(5, dummy()))}), "resources_per_tree"),
        (hot({"g": group(1, group(1, group(1, dummy())))}), "Recursion depth exceeds 2"),
    ],
    ids=lambda it: it if isinstance(it, str) and len(it) < 40 else "",
)
def test_a_limit_can_be_set(tight, template, limit):
    assert limit in refusal(tight, {"template": template})


@pytest.mark.parametrize("case", ["allowed_pattern", "yaql in properties", "yaql in conditions"])
def test_of_many_endless_queries_only_the_first_is_waited_for(tight, case):
    assert refusal(tight, EXCESSES[case][1]()).count("query_seconds=0.1") == 1


def test_separators_inside_text_are_not_values(tight):
    tight.create(json.dumps(valued('a,\\"b:[{' * 100)))
    tight.create(valued(",:" * 600))


def test_an_endless_pattern_holds_up_no_other():
    with ThreadPoolExecutor() as pool, closing(IsolatedRunner(0.7)) as runner:
        assert runner.matches("a", "a")
        endless = pool.submit(runner.matches, "(a+)+$", "a" * 60 + "!")
        answered_meanwhile = 0
        while not endless.done():
            answered_meanwhile += runner.matches("b+", "b" * (answered_meanwhile + 1))
            if answered_meanwhile == 100:
                assert not endless.done()
                break
        assert answered_meanwhile == 100


def test_only_the_first_of_thousands_of_mistakes_get_a_hint(api):
    declared = {f"name{n}": {"type": "string", "default": ""} for n in range(1000)}
    given = {f"nome{n}": "" for n in range(1000)}
    message = refusal(api, {"template": hot({}, parameters=declared), "parameters": given})
    assert message.count("was not defined") == 1000
    assert 0 < message.count("Did you mean") < 30


def test_problems_below_a_huge_key_do_not_each_hold_a_copy_of_it(api):
    lookalikes = {"x" * 2**20: [{"get_parm": n} for n in range(2000)]}
    assert len(api.send("POST", "/validate", {"template": valued(lookalikes)}).content) < 2**21


def test_a_number_too_large_for_a_float_breaks_its_constraint(api):
    rules = [{"modulo": {"step": 2.0, "offset": 0}}]
    template = hot({}, parameters={"n": {"type": "number", "constraints": rules}})
    assert "'n' is invalid" in refusal(api, {"template": template, "parameters": {"n": 10**400}})


def test_a_flood_of_signals_is_refused_for_that_resource_alone(tight):
    flooded, other = (tight.get(tight.create(HANDLE) + "/outputs/url") for _ in range(2))
    url, body = flooded["output"]["output_value"], {"Status": "SUCCESS", "Reason": "", "Data": ""}
    with requests.Session() as guest:
        guest.trust_env = False

        def send(to, **more):
            return guest.put(to, json=body | {"UniqueId": "1"} | more)

        assert "signal_bytes=1,000" in send(url, Data="x" * 1000).text
        assert {send(url + "forged").status_code for _ in range(5)} == {403}
        assert [send(url).status_code for _ in range(3)] == [200] * 3
        refused = next(reply for _ in range(20) if not (reply := send(url)).ok)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert "signals_per_minute=3" in refused.text
        assert send(other["output"]["output_value"]).ok


def test_the_largest_real_signal_is_taken(api):
    url = api.create(hot({"it": resource("OS::Heat::WaitConditionHandle")})) + "/resources/it"
    api.call("POST", url + "/signal", {"data": "é" * 475_000})  # thrice the size, once escaped


def test_what_postgresql_cannot_store_is_refused_or_not_found(api):
    url = api.create(hot({"it": resource("OS::Heat::WaitConditionHandle")}))
    for resources in (
        {"a\0": dummy()},
        {"\ud800": dummy()},
        {"a" * 513: dummy()},
        {"a": {"type": "a\0.yaml"}},
        {"a": dummy() | {"external_id": "\0"}},
    ):
        refusal(api, {"template": hot(resources), "files": {"a\0.yaml": HEADER}})
    refusal(api, {"template": hot({"a": dummy()}, {"a": attr("a", "output")}), "tags": ["\0"]})
    assert api.error("GET", "/stacks/a%00")[0] == api.error("GET", url + "/resources/%00")[0] == 404
    assert api.error("GET", "/stacks/%ed%a0%80")[0] == 404
    assert api.error("GET", "/stacks", name="\0")[0] == 400
    long_id = {"X-Openstack-Request-Id": "x" * 3000}
    assert api.send("POST", url + "/resources/it/signal", headers=long_id).status_code == 400


def test_each_limit_comes_from_the_strongest_place_that_sets_it(tmp_path, monkeypatch):
    (config := tmp_path / "c.toml").write_text(
        "[limits]\nnesting=3\nsignal-bytes=4\nquery_seconds=5"
    )
    monkeypatch.setenv("STOKER_LIMITS", "nesting=6, signal_bytes=7")
    chosen = limits_of(read_settings({"config": config, "limits": ["nesting=8"]}))
    assert chosen == Limits(nesting=8, signal_bytes=7, query_seconds=5)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("nestin=1", '--limit: there is no limit "nestin". Did you mean "nesting"'),
        ("nesting", "nesting must be a whole number above 0"),
        ("nesting=1.5", "nesting must be a whole number"),
        ("query_seconds=nan", "query_seconds must be a number above 0"),
        ("template_depth=1000", "at most 150"),
    ],
)
def test_a_wrong_limit_is_explained(given, complaint):
    with pytest.raises(BadSettings, match=complaint):
        read_settings({"limits": [given]})
