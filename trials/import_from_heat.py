"""Has a real Heat make stacks, imports them, and tries the manual's ways out and back.

    python trials/import_from_heat.py --os-cloud NAME --heat URL [--logs FILE...] [TRIAL...]

The cloud needs Cinder, the image `cirros` and the flavor `m1.nano`; Heat needs abandon.
`--logs` names the services' access logs, in which an import must leave no write. Nobody else
may write to the cloud meanwhile.
"""

import argparse
import json
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests
import yaml

from stoker.cloud.connection import Connection, load_settings

STOKER = Path(sys.executable).with_name("stoker")
WRITE = re.compile(r'"?\b(POST|PUT|PATCH|DELETE) (/\S*)')
COLLECTIONS = (
    ("compute", "/servers", "servers"),
    ("network", "/networks", "networks"),
    ("network", "/ports", "ports"),
    ("network", "/routers", "routers"),
    ("block-storage", "/volumes", "volumes"),
)

MEMBER = """
heat_template_version: 2021-04-16
parameters: {net: {type: string}, password: {type: string, hidden: true}}
resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.nano
      networks: [{network: {get_param: net}}]
      user_data_format: RAW
      user_data: {get_param: password}
outputs: {id: {value: {get_resource: server}}}
"""
NETWORK = """
heat_template_version: 2021-04-16
parameters: {token: {type: string, hidden: true}}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.77.0.0/24}
"""
SCALING = f"""{NETWORK}
  volume: {{type: OS::Cinder::Volume, properties: {{size: 1}}}}
  password: {{type: OS::Heat::RandomString}}
  group:
    type: OS::Heat::AutoScalingGroup
    depends_on: subnet
    properties:
      min_size: 1
      max_size: 4
      desired_capacity: 1
      resource:
        type: member.yaml
        properties: {{net: {{get_resource: net}}, password: {{get_attr: [password, value]}}}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: group}}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
outputs:
  grow: {{value: {{get_attr: [grow, alarm_url]}}}}
  password: {{value: {{get_attr: [password, value]}}}}
  token: {{value: {{get_param: token}}}}
  group: {{value: {{get_resource: group}}}}
  members: {{value: {{get_attr: [group, refs]}}}}
  servers: {{value: {{get_attr: [group, outputs_list, id]}}}}
"""
GUESTS = (
    NETWORK
    + """
  router: {type: OS::Neutron::Router}
  joint:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINdMRFPdTovVqRW+6dV66E2qZJFJ1TboMzEAqJE0vwAN
  handle: {type: OS::Heat::WaitConditionHandle}
  booted:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 200}
  boot:
    type: OS::Heat::SoftwareConfig
    properties: {config: {list_join: [" ", ["#!/bin/sh\\n", {get_attr: [handle, curl_cli]}]]}}
  server:
    type: OS::Nova::Server
    depends_on: subnet
    properties:
      image: cirros
      flavor: m1.nano
      key_name: {get_resource: key}
      networks: [{network: {get_resource: net}}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: volume}}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: "echo hello", outputs: [{name: result}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: config}, server: {get_resource: server}}
  ports:
    type: OS::Heat::ResourceGroup
    depends_on: subnet
    properties:
      count: 2
      removal_policies: [{resource_list: ["0"]}]
      resource_def: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
outputs:
  result: {value: {get_attr: [deployment, result]}}
  booted: {value: {get_attr: [booted, data]}}
  config: {value: {get_resource: config}}
  key: {value: {get_attr: [key, public_key]}}
  ports: {value: {get_attr: [ports, refs_map]}}
"""
)


def check(passed, what, detail=""):
    print(f"  {'ok  ' if passed else 'FAIL'} {what}", flush=True)
    if not passed:
        raise SystemExit(str(detail)[:3000] or 1)


def until(probe, seconds=200):
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise SystemExit("Timed out")
        time.sleep(1)
    return value


class Api:
    """Heat or Stoker."""

    def __init__(self, url, cloud):
        self.url, self.cloud = url, cloud

    def __call__(self, method, path, body=None):
        url = f"{self.url}/v1/{self.cloud.project_id}{path}"
        headers = {"X-Auth-Token": self.cloud.access.auth_token}
        reply = requests.request(method, url, json=body, headers=headers, timeout=120)
        if not reply.ok:
            raise SystemExit(f"{method} {path}: {reply.status_code} {reply.text[:600]}")
        return reply.json() if reply.content and reply.text[0] in "{[" else None

    def settled(self, path, action="", meanwhile=lambda: None):
        def state():
            meanwhile()
            stack = self("GET", f"{path}?resolve_outputs=false")["stack"]
            if stack["stack_status"].endswith("FAILED"):
                raise SystemExit(stack["stack_status_reason"])
            return stack["stack_status"].endswith(f"{action}_COMPLETE")

        until(state)

    def outputs(self, path):
        shown = self("GET", path)["stack"]["outputs"]
        return {each["output_key"]: each["output_value"] for each in shown}


@contextmanager
def without_export(heat_url):
    """A proxy that answers for the export as Heat does by default."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers = 400, {}
            body = b'{"error": {"message": "Stack Abandon is not supported."}}'
            if not self.path.endswith("/export"):
                token = {"X-Auth-Token": self.headers["X-Auth-Token"]}
                reply = requests.get(heat_url + self.path, headers=token, allow_redirects=False)
                status, headers, body = reply.status_code, reply.headers, reply.content
            self.send_response(status)
            self.send_header("Location", headers.get("Location", ""))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Trials:
    def __init__(self, options, folder, cleanup):
        self.options, self.folder, self.cleanup = options, folder, cleanup
        self.cloud = Connection(load_settings(options.os_cloud))
        self.heat = Api(options.heat, self.cloud)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.api = Api(f"http://{address}", self.cloud)
        serve = f"serve --bind {address} --public-url {self.api.url} --state-dir {folder}/state"
        serve += " --multi-tenant" if options.service_cloud else ""
        command = [STOKER, *serve.split(), "--os-cloud", options.service_cloud or options.os_cloud]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = cleanup.enter_context(subprocess.Popen(command, **quiet))
        cleanup.callback(server.terminate)
        (folder / "member.yaml").write_text(MEMBER)

    def stoker(self, arguments, expect=0, cloud=None):
        where = ["--url", self.api.url, "--os-cloud", cloud or self.options.os_cloud, "--json"]
        command = [STOKER, *shlex.split(arguments), *where]
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True}
        done = subprocess.run(command, cwd=self.folder, text=True, **pipes)
        if expect not in (None, done.returncode):
            raise SystemExit(f"stoker {arguments}: {done.returncode}\n{done.stderr}")
        return json.loads(done.stdout)

    def inventory(self):
        lists = (self.cloud.api(service).list(path, key) for service, path, key in COLLECTIONS)
        return {item["id"] for each in lists for item in each}

    @contextmanager
    def no_writes(self):
        ends = {Path(log): Path(log).stat().st_size for log in self.options.logs}
        yield
        time.sleep(1)
        text = "".join(log.read_bytes()[end:].decode(errors="replace") for log, end in ends.items())
        if ends:
            reads = len(re.findall(r"\bGET /", text))
            what = f"the access logs show {reads} reads and no write"
            check(reads and not WRITE.search(text), what, WRITE.findall(text))

    def in_heat(self, template, meanwhile=lambda path: None):
        """As Heat's client sends it, with file: URLs."""
        name, member = f"import-{uuid.uuid4().hex[:6]}", (self.folder / "member.yaml").as_uri()
        (self.folder / "stack.yaml").write_text(template)
        body = {"stack_name": name, "template": template.replace("member.yaml", member)}
        body |= {"files": {member: MEMBER}, "parameters": {"token": "s3cret"}}
        body |= {"tags": "moving", "timeout_mins": 17}
        path = f"/stacks/{name}/{self.heat('POST', '/stacks', body)['stack']['id']}"
        self.cleanup.callback(self.sweep_nested, name)
        self.cleanup.callback(self.sweep, path)
        self.heat.settled(path, "CREATE", lambda: meanwhile(path))
        return name, path

    def sweep(self, path):
        for api in (self.api, self.heat):
            with suppress(SystemExit):
                api("DELETE", path)
                api.settled(path, "DELETE")

    def sweep_nested(self, name):
        """Heat keeps their records, after an abandon too."""
        for each in self.heat("GET", "/stacks?show_nested=true")["stacks"]:
            if each["stack_name"].startswith(f"{name}-"):
                self.sweep(f"/stacks/{each['stack_name']}/{each['id']}")

    def grow(self, api, path):
        before = api.outputs(path)
        requests.post(before["grow"], timeout=60).raise_for_status()
        links = api("GET", f"{path}/resources/group")["resource"]["links"]
        (nested,) = (link["href"] for link in links if link["rel"] == "nested")
        group = "/stacks/" + nested.partition("/stacks/")[2]
        until(lambda: len(api("GET", f"{group}/resources")["resources"]) > len(before["servers"]))
        api.settled(group)

    def move(self, name, path, source, *, given=""):
        before = self.heat.outputs(path)
        with self.no_writes():
            started = time.monotonic()
            done = self.stoker(f"import {name} --from-heat {source} {given}")["import"]
            print(f"       {len(done['taken'])} resources in {time.monotonic() - started:.1f} s")
            plan = self.stoker(f"plan {name} -t stack.yaml -P token=s3cret")["plan"]
            check(not plan["counts"], "the plan from the user's own files is empty", plan)
            self.stoker(f"up {name} -t stack.yaml -P token=s3cret --yes")
        check(not done["differences"] + done["notes"], "nothing differs", done)
        after = self.api.outputs(path)
        moved = [key for key in before if before[key] != after[key] and key != "grow"]
        check(not moved, "its id and outputs are the same", [(before[k], after[k]) for k in moved])
        return done

    def scaling(self):
        """A grown group, with no export; retired by retaining, with no abandon."""
        empty = self.inventory()
        name, path = self.in_heat(SCALING)
        self.grow(self.heat, path)
        whole = self.inventory()
        with without_export(self.options.heat) as source:
            asked = self.stoker(f"import {name} --from-heat {source}", expect=2)
            check("token" in asked["error"]["message"], "it asks for the hidden parameter")
            self.move(name, path, source, given="-P token=s3cret")
        template = yaml.safe_load(json.dumps(self.heat("GET", f"{path}/template")))
        nested = self.heat("GET", f"{path}/resources/group")["resource"]["physical_resource_id"]
        for resource in template["resources"].values():
            resource["deletion_policy"] = "Retain"
            resource.get("properties", {}).pop("desired_capacity", None)
        self.heat("PATCH", path, {"template": template})
        self.heat.settled(path, "UPDATE")
        self.heat("DELETE", path)
        self.heat.settled(path, "DELETE")
        check(self.inventory() == whole, "Retain and delete in Heat left every object")
        left = self.heat("GET", f"/stacks/{nested}?resolve_outputs=false")["stack"]
        print(f"       Heat keeps the group's nested stack, {left['stack_status']}")
        before = self.api.outputs(path)["servers"]
        self.grow(self.api, path)
        after = self.api.outputs(path)["servers"]
        check(after[:2] == before and len(after) == 3, "it grows from 2 to 3 under Stoker")
        self.stoker(f"down {name} --yes")
        check(self.inventory() == empty, "down leaves nothing")

    def guests(self):
        """A deployment, a wait condition and a ResourceGroup, with the export; then abandon."""
        empty, answered = self.inventory(), set()

        def play_guest(path):
            listed = self.heat("GET", f"{path}/resources")["resources"]
            states = {each["resource_name"]: each["resource_status"] for each in listed}
            bodies = {"booted": ("handle", {"data": "up"})}
            bodies["deployment"] = "deployment", {"result": "42", "deploy_status_code": 0}
            for waiting, (target, body) in bodies.items():
                if states.get(waiting) == "CREATE_IN_PROGRESS" and waiting not in answered:
                    time.sleep(3)
                    self.heat("POST", f"{path}/resources/{target}/signal", body)
                    answered.add(waiting)

        name, path = self.in_heat(GUESTS, play_guest)
        whole, offer = self.inventory(), f"{path}/resources/server/metadata"
        done = self.move(name, path, self.options.heat)
        kinds = sorted(tie["kind"] for tie in done["ties"])
        check(kinds == ["boot_data", "guest"], "it lists the boot data and the guest", done["ties"])
        runs = [api("GET", offer)["metadata"]["deployments"] for api in (self.heat, self.api)]
        check(runs[0][0]["id"] == runs[1][0]["id"], "the guest is offered the run that it has done")
        self.heat("DELETE", f"{path}/abandon")
        self.heat.settled(path, "DELETE")
        check(self.inventory() == whole, "abandon in Heat left every object")
        self.stoker(f"down {name} --yes")
        check(self.inventory() == empty, "down leaves nothing")

    def back(self):
        """Going back: to the stack that Heat still has."""
        empty = self.inventory()
        name, path = self.in_heat(SCALING)
        whole = self.inventory()
        self.stoker(f"import {name} --from-heat {self.options.heat}")
        self.api("DELETE", f"{path}/abandon")
        self.api.settled(path)
        check(self.inventory() == whole, "abandon in Stoker left every object")
        self.grow(self.heat, path)
        grown = until(lambda: len(self.heat.outputs(path)["servers"]) == 2)  # Heat's outputs lag
        check(grown, "Heat scales the stack that it kept")
        self.sweep(path)
        check(self.inventory() == empty, "a delete in Heat leaves nothing")

    def operator(self):
        """An operator imports another project's stack. Needs --admin-cloud and --service-cloud."""
        name, path = self.in_heat(NETWORK)
        admin = Connection(load_settings(self.options.admin_cloud))
        keystone, user = admin.api("identity"), admin.access.user_id

        def outcome():
            arguments = f"import --all-projects --from-heat {self.options.heat}"
            done = self.stoker(arguments, None, self.options.admin_cloud)
            return next(each for each in done["imports"] if each["stack_name"] == name)

        check("role add" in outcome()["error"]["message"], "it names the role that is missing")
        (role,) = keystone.get("/roles", params={"name": "member"})["roles"]
        grant = f"/projects/{self.cloud.project_id}/users/{user}/roles/{role['id']}"
        keystone.send("PUT", grant)
        try:
            check(outcome()["outcome"] == "imported", "a second run imports it")
            check(outcome()["outcome"] == "already imported", "a third passes over it")
            self.api("PATCH", path, {})
            self.api.settled(path)
        finally:
            keystone.delete(grant)
        self.stoker(f"down {name} --yes")
        gone = self.api("GET", path)["stack"]["stack_status"] == "DELETE_COMPLETE"
        check(gone, "its owner deletes it, after the operator's role is gone")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--os-cloud", required=True)
    parser.add_argument("--heat", required=True, help="such as http://127.0.0.1:8004")
    parser.add_argument("trials", nargs="*", default=["scaling", "guests", "back"])
    parser.add_argument("--admin-cloud")
    parser.add_argument("--service-cloud", help="with it, Stoker serves many projects")
    parser.add_argument("--logs", nargs="*", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        trials = Trials(options, Path(folder), cleanup)
        for name in options.trials:
            print(f"{name}: {getattr(trials, name).__doc__}", flush=True)
            getattr(trials, name)()


if __name__ == "__main__":
    main()
