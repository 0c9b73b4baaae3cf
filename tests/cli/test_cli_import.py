"""`stoker import`. A second Stoker on the same sandbox plays Heat."""

import json
import time
from contextlib import ExitStack

import pytest
import yaml
from support.commands import HEADER, outputs, stoker, stoker_json, write
from support.hosting import connect, hosted
from support.http import Client, listener, serving, url_of
from support.world import BRISK, Wire, eventually

from stoker.api.app import ApiOptions
from stoker.app.assembly import running_service
from stoker.cloud.trusts import ManyProjects

MEMBER = f"""{HEADER}
parameters: {{net: {{type: string}}}}
resources:
  port: {{type: OS::Neutron::Port, properties: {{network: {{get_param: net}}}}}}
outputs: {{id: {{value: {{get_resource: port}}}}}}
"""
NETWORK = f"""{HEADER}
resources:
  net: {{type: OS::Neutron::Net}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {{network: {{get_resource: net}}, cidr: 10.7.0.0/24}}
"""
SCALING = (
    NETWORK
    + """
  password: {type: OS::Heat::RandomString}
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      desired_capacity: 1
      resource: {type: member.yaml, properties: {net: {get_resource: net}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  alarm:
    type: OS::Aodh::EventAlarm
    properties: {alarm_actions: [{get_attr: [grow, alarm_url]}]}
outputs:
  password: {value: {get_attr: [password, value]}}
  group: {value: {get_resource: group}}
  members: {value: {get_attr: [group, refs]}}
  ports: {value: {get_attr: [group, outputs_list, id]}}
"""
)
GUESTS = (
    NETWORK
    + """
  handle: {type: OS::Heat::WaitConditionHandle}
  booted: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 60}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.nano
      networks: [{network: {get_resource: net}}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_attr: [handle, curl_cli]}
  config: {type: OS::Heat::SoftwareConfig, properties: {config: hi, outputs: [{name: result}]}}
  run:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: config}, server: {get_resource: server}}
outputs:
  result: {value: {get_attr: [run, result]}}
  booted: {value: {get_attr: [booted, data]}}
"""
)
SECRET = f"""{HEADER}
parameters: {{token: {{type: string, hidden: true}}}}
outputs: {{token: {{value: {{get_param: token}}}}}}
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Stoker, the address of "Heat", and the same with its export turned off."""
    folder = tmp_path_factory.mktemp("moving")
    (policy := folder / "policy.yaml").write_text("stacks:export: '!'")
    for name in ("stoker", "heat"):
        (folder / name).mkdir()
    with ExitStack() as running:
        host = running.enter_context(hosted(folder / "stoker"))
        host.wire, own = Wire(), listener()
        for scheme in ("http://", "https://"):
            host.service.tenancy.connection.session.mount(scheme, host.wire)
        tenancy = ManyProjects(connect(host.sandbox, "sandbox-service"))
        settings = {"public_url": url_of(own), "patience": BRISK}
        heat = running.enter_context(running_service(folder / "heat", tenancy, **settings))
        host.heat_url = running.enter_context(serving(heat, listening=own))
        host.strict_url = running.enter_context(serving(heat, ApiOptions(policy_file=policy)))
        names = ("sandbox", "sandbox-alt", "sandbox-admin")
        clouds = {name: host.sandbox.cloud_config(name) for name in names}
        (folder / "clouds.yaml").write_text(yaml.safe_dump({"clouds": clouds}))
        host.clouds_file = folder / "clouds.yaml"
        yield host


@pytest.fixture
def host(pair, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(pair.clouds_file))
    monkeypatch.setenv("OS_CLOUD", "sandbox")
    monkeypatch.setenv("STOKER_URL", pair.url)
    pair.wire.recorders = [writes := []]
    pair.writes = lambda: [url for _, url in writes if "OS-TRUST" not in url]
    pair.heat, pair.api = Client.of(pair.heat_url, pair.cloud("sandbox")), pair.client()
    return pair


def path_of(url):
    return "/stacks/" + url.partition("/stacks/")[2]


def grow(client, path):
    def ports():
        return [port for port in outputs(client.get(path)["stack"])["ports"] if port]

    before = ports()
    client.call("POST", f"{path}/resources/grow/signal")
    eventually(lambda: len(ports()) > len(before))
    links = client.get(f"{path}/resources/group")["resource"]["links"]
    client.wait(next(it["href"] for it in links if it["rel"] == "nested"), "UPDATE_COMPLETE")
    return ports()


def test_a_grown_stack_moves_with_no_write_and_lives_on(host):
    write({"stack.yaml": SCALING, "member.yaml": MEMBER})
    as_sent = SCALING.replace("member.yaml", "file:///home/me/member.yaml")
    files = {"file:///home/me/member.yaml": MEMBER}
    path = path_of(host.heat.create(as_sent, name="web", files=files, tags="a", timeout_mins=9))
    time.sleep(1)  # Heat's API gives members' ages in whole seconds
    ports = grow(host.heat, path)

    done = stoker_json(f"import web --from-heat {host.heat_url}/v1")["import"]
    before, after = host.heat.get(path)["stack"], host.api.get(path)["stack"]
    nested = host.heat.get(f"{path}/resources/group")["resource"]["physical_resource_id"]
    assert outputs(after) == outputs(before) | {"group": nested}  # as real Heat gives it
    assert (after["tags"], after["timeout_mins"]) == (["a"], 9)
    assert {tie["path"]: tie["kind"] for tie in done["ties"]} == {
        "alarm": "alarm",
        "grow": "webhook",
    }
    assert done["differences"] == done["notes"] == done["missing"] == []
    assert outputs(before)["password"] not in json.dumps(done)
    assert stoker_json("plan web -t stack.yaml")["plan"]["counts"] == {}
    stoker("up web -t stack.yaml --yes")
    assert host.writes() == []

    stoker("repair web --yes")
    (alarm,) = host.cloud("sandbox").api("alarming").get("/alarms")
    assert alarm["alarm_actions"][0].startswith(host.url)
    assert len(host.writes()) == 1
    assert grow(host.api, path)[:2] == ports
    stoker("down web --yes")
    assert not any(host.cloud("sandbox").api("network").read(f"/ports/{it}") for it in ports)


def test_guests_keep_their_answers_and_their_server(host):
    path = path_of(
        host.heat.call("POST", "/stacks", {"stack_name": "app", "template": GUESTS}, 201)["stack"][
            "links"
        ][0]["href"]
    )
    offer = f"{path}/resources/server/metadata"
    (run,) = eventually(lambda: host.heat.get(offer)["metadata"].get("deployments"))
    assert "CREATE_IN_PROGRESS" in stoker(f"import app --from-heat {host.heat_url}", 1).output
    host.heat.call("POST", f"{path}/resources/handle/signal", {"data": "up"})
    host.heat.call("POST", f"{path}/resources/run/signal", {"result": "42"})
    host.heat.wait(path, "CREATE_COMPLETE")

    said = stoker(f"import app --from-heat {host.heat_url}").output
    assert "still polls Heat" in said and "user data holds a signal URL" in said
    assert outputs(host.api.get(path)["stack"]) == {"result": "42", "booted": '{"1": "up"}'}
    assert host.api.get(offer)["metadata"]["deployments"][0]["id"] == run["id"]
    host.api.update(path, GUESTS)
    assert host.writes() == []


def test_hidden_parameters_come_from_the_export_or_the_user(host):
    path = path_of(host.heat.create(SECRET, name="secret", parameters={"token": "s3cret"}))
    assert "token" in stoker(f"import secret --from-heat {host.strict_url}", 2).output
    for source in (f"{host.strict_url} -P token=s3cret", host.heat_url):
        assert "s3cret" not in stoker(f"import secret --from-heat {source}").output
        assert outputs(host.api.get(path)["stack"]) == {"token": "s3cret"}
        assert "already imported" in stoker(f"import secret --from-heat {source}").output
        host.api.call("DELETE", f"{path}/abandon")
        host.api.wait(path, "DELETE_COMPLETE")


@pytest.mark.slow
def test_all_takes_what_it_can_and_the_rest_later(host):
    heat, own = Client.of(host.heat_url, host.cloud("sandbox-alt")), "--os-cloud sandbox-alt"
    heat.create(HEADER, name="plain")
    heat.create(SECRET, name="locked", parameters={"token": "s3cret"})

    def outcomes(more, expect=0):
        done = stoker_json(f"import --from-heat {host.strict_url} {more}", expect)["imports"]
        return {
            it["stack_name"]: it["outcome"] for it in done if it["project_id"] == heat.project_id
        }

    assert outcomes(f"--all {own}", 1) == {"plain": "imported", "locked": "failed"}
    operator = "--all-projects --os-cloud sandbox-admin -P locked/token=s3cret"
    assert "role add" in stoker(f"import --from-heat {host.strict_url} {operator}", 1).output
    after = outcomes(f"--all {own} -P locked/token=s3cret")
    assert after == {"plain": "already imported", "locked": "imported"}


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"id": "../x"}, 400, "no UUID"),
        ({"id": "TAKEN"}, 409, "already in use"),
        ({"resources": {"g": {"id": "TAKEN", "resources": {}}}}, 409, "already in use"),
        ({"resources": {"g": {"status": "IN_PROGRESS"}}}, 409, "in Heat"),
        ({"resources": {"g": {"resource_data": []}}}, 400, "resources.g.resource_data"),
        ({"project_id": "other"}, 403, "project other"),
        ({"template": SECRET, "environment": {"parameters": {"token": "******"}}}, 400, "token"),
        (
            {
                "template": HEADER + "resources: {pw: {type: OS::Heat::RandomString}}",
                "resources": {"pw": {"resource_id": "pw"}},
            },
            400,
            "only its export",
        ),
        ({"template": NETWORK, "resources": {"net": {"resource_id": "x"}}}, 400, "same cloud"),
    ],
)
def test_a_refused_import_stores_nothing(host, fields, status, words):
    stack = {"id": "7" * 8 + "-7777" * 3 + "-" + "7" * 12, "name": "refused", "template": HEADER}
    text = json.dumps(stack | fields)
    if "TAKEN" in text:
        text = text.replace("TAKEN", host.client("sandbox-alt").create(HEADER)[-36:])
    answer = host.api.error("POST", "/imports", {"heat_stack": json.loads(text)})
    assert answer[0] == status and words in answer[2]
    assert host.api.get("/stacks", name="refused", show_deleted=True)["stacks"] == []


@pytest.mark.slow
def test_objects_made_by_hand(host):
    neutron = host.cloud("sandbox").api("network")
    net = neutron.post("/networks", {"network": {"name": "mine", "admin_state_up": False}})
    net = net["network"]["id"]
    subnet = {"network_id": net, "cidr": "10.8.0.0/24", "ip_version": 4}
    subnet = neutron.post("/subnets", {"subnet": subnet})["subnet"]["id"]
    port = neutron.post("/ports", {"port": {"network_id": net}})["port"]["id"]
    more = """
  inner: {type: member.yaml, properties: {net: {get_resource: net}}}
  router: {type: OS::Neutron::Router}
  password: {type: OS::Heat::RandomString}
"""
    write({"stack.yaml": NETWORK + more, "member.yaml": MEMBER})
    command = f"import mine -t stack.yaml --id net={net} --id subnet={subnet}"
    assert 'Did you mean "port"' in stoker(f"{command} --id inner/prot={port}", 1).output
    assert "has no OS::Neutron::Port" in stoker(f"{command} --id inner/port={net}", 1).output
    command += f" --id inner/port={port}"
    assert "router: It has no id" in stoker(command, 1).output
    assert "can be imported" in stoker(f"{command} --partial --dry-run").output

    done = stoker_json(f"{command} --partial")["import"]
    assert [(it["path"], it["property"], it["in_place"]) for it in done["differences"]] == [
        ("net", "admin_state_up", True),
        ("subnet", "cidr", False),
    ]
    assert [it["path"] for it in done["missing"]] == ["router"]
    assert host.writes() == []
    twice = stoker(f"{command} --partial".replace("mine", "other"), 1).output
    assert "already belongs to the stack mine" in twice
    assert stoker_json("up mine -t stack.yaml --yes")["plan"]["counts"] == {"create": 1}
    assert neutron.get(f"/networks/{net}")["network"]["name"] == "mine"
    stoker("down mine --yes")
    assert neutron.read(f"/networks/{net}") is None


@pytest.mark.slow
def test_a_damaged_stack_arrives_and_an_update_mends_it(host):
    more = """
  ports:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      removal_policies: [{resource_list: ["0"]}]
      resource_def: {type: member.yaml, properties: {net: {get_resource: net}}}
  broken: {type: OS::Heat::TestResource, depends_on: ports, properties: {fail: true}}
  late: {type: OS::Neutron::Router, depends_on: broken}
outputs: {ports: {value: {get_attr: [ports, id]}}}
"""
    options = {"name": "hurt", "files": {"member.yaml": MEMBER}, "expect": "CREATE_FAILED"}
    path = path_of(host.heat.create(NETWORK + more, **options))
    kept, lost = outputs(host.heat.get(path)["stack"])["ports"]
    host.cloud("sandbox").api("network").delete(f"/ports/{lost}")

    done = stoker_json(f"import hurt --from-heat {host.heat_url}")["import"]
    assert done["stack_status"] == "CREATE_FAILED"
    assert [it["path"] for it in done["missing"]] == ["late"]
    assert {it["path"] for it in done["notes"]} == {"ports/2/port", "broken"}
    mended = (NETWORK + more).replace("fail: true", "fail: false").replace('["0"]', "[]")
    ports = outputs(host.api.update(path, mended, files=options["files"]))["ports"]
    assert ports[0] == kept and ports[1] != lost
    assert [url.rpartition("/")[2] for url in host.writes()] == ["ports", "routers"]


@pytest.mark.slow
def test_a_suspended_server_keeps_the_image_that_it_booted_from(host):
    glance, rename = host.cloud("sandbox").api("image"), {"op": "replace", "path": "/name"}

    def upload():
        fields = {"name": "base", "disk_format": "raw", "container_format": "bare"}
        image = glance.post("/images", fields)["id"]
        kind = {"Content-Type": "application/octet-stream"}
        glance.send("PUT", f"/images/{image}/file", data=b"disk", headers=kind)
        return image

    old, server = (
        upload(),
        "{image: base, flavor: m1.nano, networks: [{subnet: {get_resource: subnet}}]}",
    )
    template = f"{NETWORK}  server: {{type: OS::Nova::Server, properties: {server}}}"
    path = path_of(host.heat.create(template, name="asleep"))
    host.heat.call("POST", f"{path}/actions", {"suspend": None})
    host.heat.wait(path, "SUSPEND_COMPLETE")
    kind = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    glance.patch(f"/images/{old}", [rename | {"value": "older"}], headers=kind)
    upload()

    assert stoker_json(f"import asleep --from-heat {host.heat_url}")["import"]["differences"] == []
    host.api.call("POST", f"{path}/actions", {"resume": None})
    host.api.wait(path, "RESUME_COMPLETE")
    host.api.update(path, template, converge=True)
    assert len(host.writes()) == 1
