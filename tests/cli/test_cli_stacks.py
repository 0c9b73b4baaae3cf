"""`up`, `plan`, `down` and the commands that read, against a running server."""

import pytest
import yaml
from support.commands import ECHO, HEADER, ROOT, outputs, stoker, stoker_json, write

pytestmark = pytest.mark.usefixtures("served")

WEB = f"-t {ROOT}/examples/web/stack.yaml"
GROUP = f"""{HEADER}
parameters:
  count: {{type: number}}
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties: {{count: {{get_param: count}}, resource_def: {{type: member.yaml}}}}
"""


def test_the_web_example_is_created_replanned_and_deleted():
    created = stoker(f"up web {WEB} --yes").stdout
    assert created.startswith("Cloud: the sandbox")
    assert "10 to create." in created
    assert "url" in created.partition("Outputs")[2]
    assert "No changes: web is up to date." in stoker(f"up web {WEB}").stdout

    resized = stoker(f"plan web {WEB} -P flavor=m1.tiny").stdout
    assert 'flavor: "m1.nano" → "m1.tiny"' in resized
    replaced = stoker(f"plan web {WEB} -P greeting=Hi").stdout
    assert "user_data cannot change in place" in replaced
    assert '+ page="Hi from $(hostname)"' in replaced
    assert "2 to replace, 8 unchanged." in replaced

    assert "web" in [stack["stack_name"] for stack in stoker_json("list")["stacks"]]
    assert "OS::Neutron::FloatingIP" in stoker("show web").stdout
    assert stoker("show web -o url").stdout.startswith("http://198.18.")
    assert "10 to delete." in stoker("down web --yes").stdout
    assert "already deleted" in stoker("down web").stdout


def test_without_a_terminal_nothing_changes_unless_yes_is_given():
    write({"t.yaml": ECHO})
    assert "Give --yes" in stoker("up unasked -t t.yaml", expect=2).stderr
    assert 'no stack named "unasked"' in stoker("show unasked", expect=1).stderr
    stoker("down unasked --yes", expect=1)


def test_a_parameter_wins_over_environments_and_secrets_stay_out_of_plans():
    write({"t.yaml": ECHO, "e.yaml": "parameters: {text: from-file, secret: from-file-too}"})
    first = stoker_json("up echo -t t.yaml -e e.yaml -P text=a=b --yes")
    assert outputs(first["stack"]) == {"text": "a=b"}
    assert first["plan"]["warnings"] == []
    said = stoker("plan echo -t t.yaml -P text=a=b -P secret=hunter22 -v").output
    assert "hidden, and changed" in said
    assert "hunter22" not in said and "from-file-too" not in said


def test_a_change_to_outputs_alone_is_applied_without_a_question():
    write({"t.yaml": ECHO})
    stoker("up quiet -t t.yaml --yes")
    write({"t.yaml": ECHO + "  more: {value: 2}\n"})
    assert outputs(stoker_json("up quiet -t t.yaml")["stack"])["more"] == 2


def test_alike_members_are_folded_and_nested_events_have_paths():
    write({"t.yaml": GROUP, "member.yaml": ECHO})
    said = stoker("up many -t t.yaml -P count=3 --yes").stdout
    assert "0..2 (3 alike)" in said
    assert "CREATE_COMPLETE     group/2/echo" in said
    shrunk = stoker_json("plan many -t t.yaml -P count=1")["plan"]
    assert shrunk["counts"] == {"delete": 2}
    assert ["group", "1", "echo"] in [it["path"] for it in stoker_json("events many")["events"]]


def test_a_failure_exits_with_1_and_names_the_resource():
    broken = "resources:\n  bad: {type: OS::Heat::TestResource, properties: {fail: true}}\n"
    write({"t.yaml": HEADER + broken})
    assert "resources.bad" in stoker("up failing -t t.yaml --yes", expect=1).stderr
    assert "Failures" in stoker("show failing").stdout
    undone = stoker_json("up undone -t t.yaml --yes --rollback", expect=1)
    assert undone["stack"]["stack_status"] == "ROLLBACK_COMPLETE"


def test_the_plan_shows_drift_and_marks_what_is_not_known(served):
    template = f"""{HEADER}
parameters:
  policy: {{type: string, default: AUTO}}
resources:
  port:
    type: OS::Neutron::Port
    properties: {{name: mine, network: private, replacement_policy: {{get_param: policy}}}}
  echo: {{type: OS::Heat::Value, properties: {{value: {{get_resource: port}}}}}}
outputs:
  id: {{value: {{get_resource: port}}}}
"""
    write({"t.yaml": template})
    port = outputs(stoker_json("up drifting -t t.yaml --yes")["stack"])["id"]
    neutron = {"service_type": "network"}
    served.put(f"/v2.0/ports/{port}", json={"port": {"name": "theirs"}}, endpoint_filter=neutron)
    assert '"mine" is now "theirs"' in stoker("plan drifting -t t.yaml").stdout
    assert 'name: "theirs" → "mine"' in stoker("plan drifting -t t.yaml --converge").stdout
    echo = stoker_json("plan drifting -t t.yaml -P policy=REPLACE_ALWAYS")["plan"]["resources"][1]
    assert (echo["certain"], echo["changes"][0]["known"]) == (False, False)


def test_users_text_cannot_style_or_steer_the_terminal(monkeypatch):
    text = "[bold]:smile: \x1b]0;title\x07"
    write({"t.yaml": ECHO, "value": text})
    stoker("up raw -t t.yaml --yes")
    monkeypatch.setenv("FORCE_COLOR", "1")
    said = stoker("up raw -t t.yaml --parameter-file text=value --yes").output
    assert "[bold]:smile:" in said
    assert "\x1b]" not in said and "\x07" not in said
    assert stoker_json("show raw -o text") == text


def test_a_terminal_wraps_between_words_and_a_pipe_does_not(monkeypatch):
    words = ["漢字"] * 12 + [f"https://example.org/{'a' * 40}", "end"]
    write({"t.yaml": ECHO, "value": " ".join(words)})
    piped = stoker("up wrapped -t t.yaml --parameter-file text=value --yes").stdout
    assert piped.endswith(f"  text  {' '.join(words)}\n")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "40")
    start, *rest = stoker("show wrapped").stdout.splitlines()[-4:]
    assert start == f"  text  {' '.join(words[:6])}"
    assert rest == [" " * 8 + line for line in (" ".join(words[6:12]), *words[12:])]


def test_a_terminal_does_not_call_an_untouched_nested_stack_updated(monkeypatch):
    resources = {
        "changing": {"type": "echo.yaml", "properties": {"text": {"get_param": "text"}}},
        "steady": {"type": "echo.yaml"},
    }
    template = {"parameters": {"text": {"type": "string"}}, "resources": resources}
    write({"echo.yaml": ECHO, "t.yaml": HEADER + yaml.safe_dump(template)})
    stoker("up nesting -t t.yaml -P text=one --yes")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    said = stoker("up nesting -t t.yaml -P text=two --yes").stdout
    finished = [line for line in said.splitlines() if "✓" in line]
    assert ["changing" in line for line in finished] == [True, True]
