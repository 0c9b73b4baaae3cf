import json
from urllib.parse import unquote

import pytest
from support.guests import agent_settings, files_in, node, script, user_data
from support.templates import attr, hot, ref, resource, server


@pytest.fixture
def boot(world):
    """Creates the resources, and gives the stack and the user data of its server `node`."""
    if world.sandbox is None:
        pytest.skip("only an administrator can read user data back")

    def create(**resources):
        stack = world.create(hot(resources))
        return stack, user_data(world, stack.id_of("node"))

    return create


def test_raw_user_data_is_the_text_or_the_config_that_it_names(boot):
    assert boot(node=node(user_data_format="RAW", user_data="größe"))[1] == "größe"
    cloud = resource("OS::Heat::CloudConfig", cloud_config={"hostname": "a"})
    named = node(user_data_format="RAW", user_data=ref("cloud"))
    assert boot(cloud=cloud, node=named)[1] == "#cloud-config\nhostname: a\n"


def test_the_cfn_tools_get_the_script_and_the_metadata(boot):
    _, text = boot(node=server(user_data="#!/bin/sh\necho ü") | {"metadata": {"role": "web"}})
    files = {name: content for name, _, content in files_in(text)}
    assert files["cfn-userdata"] == "#!/bin/sh\necho ü"
    assert json.loads(files["cfn-init-data"]) == {"role": "web"}


def test_the_part_handler_stores_files_for_their_owner_alone(boot, tmp_path):
    (source,) = (text for _, kind, text in files_in(boot(node=node())[1]) if "handler" in kind)
    exec(source, handler := {})
    handler["FOLDERS"] = [str(tmp_path / "made")]
    handler["handle_part"](None, "__begin__", None, None)
    handler["handle_part"](None, "text/x-cfninitdata", "../data", "ü")
    assert (tmp_path / "made/data").read_bytes() == "ü".encode()
    assert (tmp_path / "made/data").stat().st_mode & 0o777 == 0o600


def test_nested_parts_survive_beside_the_agents_settings(boot):
    inner = [{"config": ref("script"), "filename": "a.sh", "subtype": "x-shellscript"}]
    outer = [{"config": ref("inner"), "type": "multipart"}, {"config": "#cloud-config"}]
    stack, text = boot(
        script=script(config="echo größe"),
        inner=resource("OS::Heat::MultipartMime", parts=inner),
        outer=resource("OS::Heat::MultipartMime", parts=outer),
        node=node(user_data=attr("outer", "config"))
        | {"metadata": {"os-collect-config": {"polling_interval": 5}}},
    )
    expected = [("a.sh", "text/x-shellscript", "echo größe"), (None, "text/plain", "#cloud-config")]
    assert files_in(text)[2:4] == expected
    assert agent_settings(text) == stack.metadata("node")["os-collect-config"]
    assert agent_settings(text)["polling_interval"] == 5


def test_ignition_gets_the_settings_as_files(boot):
    stack, text = boot(node=node(user_data='{"ignition": {"version": "3.0.0"}}'))
    source = json.loads(text)["storage"]["files"][0]["contents"]["source"]
    assert json.loads(unquote(source.removeprefix("data:,"))) == stack.metadata("node")


def test_the_transport_changes_in_place(boot):
    stack, _ = boot(node=node())
    before = stack.id_of("node")
    stack.update(hot({"node": node(software_config_transport="POLL_SERVER_CFN")}))
    assert "cfn" in stack.metadata("node")["os-collect-config"]["collectors"]
    assert stack.id_of("node") == before
