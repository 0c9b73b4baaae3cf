"""The files that a template refers to, and what is said when some are wrong."""

import json

import pytest
import yaml
from support.commands import HEADER, outputs, stoker, stoker_json, write

pytestmark = pytest.mark.usefixtures("served")

LEAF = HEADER + "outputs:\n  text: {value: {get_file: note.txt}}\n"


def test_references_are_relative_to_the_file_that_holds_them():
    top = f"""{HEADER}
resources:
  nested: {{type: ../parts/a/leaf.yaml}}
  mapped: {{type: My::Leaf}}
  based: {{type: My::Based}}
  cfn: {{type: AWS::CloudFormation::Stack, properties: {{TemplateURL: ../parts/c/leaf.yaml}}}}
  group:
    type: OS::Heat::ResourceGroup
    properties: {{resource_def: {{type: ../parts/b/leaf.yaml}}}}
outputs:
  all:
    value:
      - {{get_file: note.txt}}
      - {{get_attr: [nested, text]}}
      - {{get_attr: [mapped, text]}}
      - {{get_attr: [based, text]}}
      - {{get_attr: [cfn, Outputs.text]}}
      - {{get_attr: [group, resource.0.text]}}
"""
    write({"top/t.yaml": top, "top/note.txt": "top"})
    for name in "abcd":
        write({f"parts/{name}/leaf.yaml": LEAF, f"parts/{name}/note.txt": name})
    write(
        {
            "parts/one.yaml": "resource_registry: {My::Leaf: b/leaf.yaml}",
            "envs/two.yaml": "resource_registry: {base_url: ../parts/d, My::Based: leaf.yaml}",
        }
    )
    done = stoker_json("up tree -t ./top/t.yaml -e parts/one.yaml -e envs/two.yaml --yes")
    assert outputs(done["stack"])["all"] == ["top", "a", "b", "d", "c", "b"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(yaml.safe_load(text), default=str) if HEADER in text else text,
    ],
    ids=["bom", "crlf", "utf-16", "json"],
)
def test_files_saved_another_way_give_the_same_result(save):
    value = "{type: OS::Heat::Value, properties: {value: [café, {get_file: é.sh}]}}"
    write({"t.yaml": save(f"{HEADER}resources:\n  it: {value}\n"), "é.sh": save("#!/bin/sh\né\n")})
    (row,) = stoker_json("plan saved -t t.yaml")["plan"]["resources"]
    assert row["properties"] == {"value": ["café", "#!/bin/sh\né\n"]}


def test_every_error_is_listed_at_once_with_its_file_and_line():
    top = f"""{HEADER}resources:
  a: {{type: OS::Nova::Sever}}
  b: {{type: OS::Heat::Value, properties: {{value: {{get_file: lost.sh}}}}}}
  c: {{type: OS::Nova::Server, properties: {{image: cirros, flavor: huge}}}}
  d: {{type: sub/inner.yaml}}
"""
    inner = HEADER + "resources:\n  e: {type: OS::Neutron::Net, properties: {nme: x}}\n"
    write({"t.yaml": top, "sub/inner.yaml": inner})
    lines = stoker("up wrong -t t.yaml --yes", expect=1).stderr.splitlines()
    spots = [line.partition(": ")[0] for line in lines[:-1]]
    assert spots == ["sub/inner.yaml:3", "t.yaml:3", "t.yaml:4", "t.yaml:5"]
    assert 'Did you mean "OS::Nova::Server"' in lines[1]
    assert "Cannot read lost.sh" in lines[2]
    assert lines[-1] == "4 errors. Nothing was changed."
    stoker("show wrong", expect=1)


def test_a_template_on_the_web_reaches_its_neighbours_and_no_local_file(site, home):
    write({"private": "mine"})
    nosy = f"{HEADER}outputs:\n  text: {{value: {{get_file: 'file://{home}/private'}}}}\n"
    web = site({"/a/leaf.yaml": LEAF, "/a/note.txt": "far", "/nosy.yaml": nosy})
    done = stoker_json(f"up far -t {web.url}/a/leaf.yaml --yes")
    assert outputs(done["stack"]) == {"text": "far"}
    assert "on this machine" in stoker(f"plan nosy -t {web.url}/nosy.yaml", expect=1).stderr


def test_validate_leaves_a_configured_database_alone(home, monkeypatch):
    write({"t.yaml": HEADER})
    stoker("admin new-key key")
    monkeypatch.setenv("STOKER_DATABASE", f"postgresql:///stoker?host={home}")
    monkeypatch.setenv("STOKER_KEY_FILE", "key")
    assert "t.yaml is valid" in stoker("validate t.yaml --offline").stdout


def test_validate_needs_no_cloud_or_values_and_says_what_it_skipped():
    template = f"""{HEADER}parameters:
  image: {{type: string}}
  password: {{type: string, hidden: true, default: swordfish}}
resources:
  node:
    type: OS::Nova::Server
    properties: {{image: {{get_param: image}}, flavor: huge, metadata: {{get_parm: image}}}}
"""
    write({"t.yaml": template})
    said = stoker("validate t.yaml").output
    assert said.startswith("Cloud: none")
    assert "t.yaml:8: warning" in said
    assert "Not checked: what depends on image" in said
    assert "Not checked: whether a cloud has" in said
    assert "******" in said and "swordfish" not in said
    (problem,) = [
        each
        for each in stoker_json("validate -t t.yaml --sandbox", expect=1)["error"]["problems"]
        if not each["warning"]
    ]
    assert "huge" in problem["message"]
