"""No secret shows in the log, events, plans, errors or the database's files."""

import hashlib
import json
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from support.hosting import hosted
from support.templates import attr, dummy, hot, ref, resource, server

from stoker.app.logs import logging_to_stderr

HIDDEN = {"get_param": "secret"}
PARAMETERS = {"secret": {"type": "string", "hidden": True}}


def recast(source):
    """Each way in which a function can make something else of a secret."""
    return {
        "whole": source,
        "inside": {"list_join": ["-", ["open-text", source]]},
        "part": {"str_split": [":", source, 1]},
        "upper": {"yaql": {"expression": "$.data.toUpper()", "data": source}},
        "twice": {"digest": ["md5", {"digest": ["sha256", source]}]},
        "in_url": {"make_url": {"host": "h", "password": source}},
        "in_json": {"str_replace": {"template": "X", "params": {"X": [source]}}},
        "changed": {"str_replace": {"template": source, "params": {":": "="}}},
    }


def forms(secret):
    digest = hashlib.sha256(secret.encode()).hexdigest()
    cut = secret.split(":")[1]
    made = [secret, cut, cut.upper(), quote(secret, ""), json.dumps(secret)[1:-1]]
    return [*made, secret.replace(":", "="), digest, hashlib.md5(digest.encode()).hexdigest()]


def holding(source):
    return {name: dummy(value=value) for name, value in recast(source).items()}


@pytest.fixture
def watched(tmp_path, capsys):
    """A client, and a check of all that it was told, the log and the database."""
    with logging_to_stderr("json", "debug"), hosted(tmp_path) as host:
        api, told = host.client(), []

        def tell(method, path, body=None):
            told.append(text := api.send(method, path, body).text)
            return text

        def check(url, secrets):
            for event in api.get(url + "/events", nested_depth=5)["events"]:
                tell("GET", event["links"][0]["href"])
            tell("GET", url + "/events?nested_depth=5")
            tell("GET", url + "/resources?nested_depth=5")
            tell("GET", url + "?resolve_outputs=false")
            for part in "why", "history", "signals", "drift", "repair", "rollback":
                tell("GET", f"{url}/{part}")
            tell("GET", host.url + "/metrics")
            log = capsys.readouterr().err
            stored = b"".join(path.read_bytes() for path in tmp_path.glob("stoker.db*"))
            assert url.rpartition("/")[2] in log and url.rpartition("/")[2].encode() in stored
            for secret in [*secrets, api.token]:
                assert secret not in log and secret.encode() not in stored
                for text in told:
                    assert secret not in text and json.dumps(secret)[1:-1] not in text

        yield api, tell, check


def test_a_hidden_parameter_stays_hidden_however_it_is_recast(watched):
    api, tell, check = watched
    old, new = 'oldhead:oldtail"@x', 'newhead:newtail"@x'
    child = hot(holding({"get_param": "given"}), parameters={"given": {"type": "string"}})
    resources = holding(HIDDEN) | {"child": resource("child.yaml", given=HIDDEN)}
    resources["plain"] = dummy(value={"str_split": ["-", recast(HIDDEN)["inside"], 0]})
    template = hot(resources, parameters=PARAMETERS)
    body = {"files": {"child.yaml": json.dumps(child)}, "parameters": {"secret": old}}
    whole = body | {"template": template, "stack_name": "s"}
    assert '"open"' in tell("POST", "/plans", whole)  # what is no secret is still shown
    assert "******" in tell("POST", "/stacks/preview", whole)
    url = api.create(template, name="s", **body)

    whole["parameters"] = {"secret": new}
    assert "******" in tell("POST", "/plans", whole)
    assert "value changed" in tell("PUT", url + "/preview?show_nested=true", whole)
    as_numbers = {name: dummy(wait_secs=value) for name, value in recast(HIDDEN).items()}
    failing = {"yaql": {"expression": "int($.data.toUpper().substring(8))", "data": HIDDEN}}
    as_numbers["failing"] = dummy(value=failing)
    wrong = whole | {"template": hot(as_numbers, parameters=PARAMETERS)}
    assert "******" in tell("PUT", url, wrong)
    api.update(url, **whole)
    late = {f"{name}-late": dummy(wait_secs=attr(name, "output")) for name in recast(HIDDEN)}
    whole["template"] = hot(resources | late, parameters=PARAMETERS)
    assert "******" in api.update(url, expect="UPDATE_FAILED", **whole)["stack_status_reason"]
    check(url, forms(old) + forms(new))


def test_what_stoker_generates_stays_out_of_sight(watched):
    api, tell, check = watched
    shown = {
        "password": attr("random", "value"),
        "digest": {"digest": ["sha256", attr("random", "value")]},
        "key": attr("pair", "private_key"),
        "token": attr("native", "token"),
        "url": ref("signed"),
    }
    resources = {
        "random": resource("OS::Heat::RandomString"),
        "pair": resource("OS::Nova::KeyPair", name="pair", save_private_key=True),
        "native": resource("OS::Heat::WaitConditionHandle", signal_transport="TOKEN_SIGNAL"),
        "signed": resource("AWS::CloudFormation::WaitConditionHandle"),
        "host": server(admin_pass="root-of-the-host"),
    } | {f"has-{name}": dummy(value=value) for name, value in shown.items()}
    url = api.create(hot(resources, shown), name="s")
    made = {it["output_key"]: it["output_value"] for it in api.get(url)["stack"]["outputs"]}
    echo = {"Status": "SUCCESS", "UniqueId": "1", "Data": "", "Reason": " ".join(made.values())}
    assert api.send("PUT", made["url"], echo).ok
    tell("PUT", made["url"].replace("?", "%3F"), echo)

    resources |= {f"late-{name}": dummy(wait_secs=value) for name, value in shown.items()}
    tell("POST", "/plans", {"stack_name": "s", "template": hot(resources)})
    api.update(url, hot(resources), expect="UPDATE_FAILED")
    (signature,) = parse_qs(urlsplit(made["url"]).query)["Signature"]
    parts = [signature, quote(signature, ""), made["key"].splitlines()[2], "root-of-the-host"]
    check(url, [*made.values(), *parts])


def test_a_nested_stack_shows_no_secret_that_it_has_or_once_had(api):
    plain = {"p": {"type": "string"}, "size": {"type": "string"}}
    files = {"k.yaml": json.dumps(hot({"d": dummy(value={"get_param": "p"})}, parameters=plain))}

    def template(size):
        made = resource(
            "OS::Heat::RandomString", salt=size, character_classes=[{"class": "digits"}]
        )
        both = {"list_join": ["+", [HIDDEN, attr("made", "value")]]}
        inner = resource("k.yaml", p=both, size=size)
        return hot(
            {"made": made, "k": inner}, {"made": attr("made", "value")}, parameters=PARAMETERS
        )

    url = api.create(template("small"), files=files, parameters={"secret": "first-secret"})
    generated = api.get(url + "/outputs/made")["output"]["output_value"]
    api.update(url, template("large"), files=files, parameters={"secret": "second-secret"})
    nested = api.get(url + "/resources/k")["resource"]["links"][-1]["href"]
    told = {
        it: json.dumps(api.get(f"{nested}/{it}")) for it in ("history", "rollback", "parameters")
    }
    for part, text in told.items():
        assert not any(it in text for it in ("first-secret", "second-secret", generated)), part
    assert "small" in told["history"]


def test_an_outputs_error_hides_a_secret_that_came_through_another_resource(watched):
    api, _, _ = watched
    resources = {
        "password": resource("OS::Heat::RandomString"),
        "relay": resource("OS::Heat::Value", value=attr("password", "value")),
    }
    failing = {"yaql": {"expression": "int($.data)", "data": attr("relay", "value")}}
    url = api.create(hot(resources, {"failing": failing}))
    (output,) = api.get(url)["stack"]["outputs"]
    assert "'******'" in output["output_error"]
