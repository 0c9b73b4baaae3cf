"""Contract tests run on the sandbox, or on the cloud that STOKER_TEST_CLOUD names."""

import os
import time
import uuid

import openstack
import pytest

from stoker.sandbox.server import Sandbox


class Api:
    """Raw calls as one user. What `make`, `boot` and `later` record is undone by `clean_up`."""

    def __init__(self, connection):
        self.connection = connection
        self.project_id = connection.current_project_id
        self.undo = []

    def call(self, service, method, path, body=None, expect=None, **options):
        reply = getattr(self.connection, service).request(path, method, json=body, **options)
        assert reply.status_code == expect if expect else reply.ok, (reply.status_code, reply.text)
        return (
            reply.json() if "json" in reply.headers.get("content-type", "") and reply.text else {}
        )

    def endpoint(self, service):
        """Skips the test on a cloud that lacks the service."""
        session = self.connection.session
        urls = session.auth.get_access(session).service_catalog.get_urls(service_type=service)
        return urls[0].rstrip("/") if urls else pytest.skip(f"this cloud has no {service} service")

    def neutron(self, method, path, body=None, expect=None):
        return self.call("network", method, path, body, expect)

    def nova(self, method, path, body=None, expect=None, version="latest"):
        headers = {"OpenStack-API-Version": f"compute {version}"}
        return self.call("compute", method, path, body, expect, headers=headers)

    def refusal(self, method, path, body=None):
        """Neutron's status and error type."""
        reply = self.connection.network.request(path, method, json=body)
        return reply.status_code, reply.json().get("NeutronError", {}).get("type")

    def later(self, service, method, path, body=None):
        adapter = getattr(self.connection, service)
        self.undo.append(lambda: adapter.request(path, method, json=body))

    def make(self, kind, **values):
        path = f"/{kind.replace('_', '-')}s"
        made = self.neutron("POST", path, {kind: values}, 201)[kind]
        self.later("network", "DELETE", f"{path}/{made['id']}")
        return made

    def make_subnet(self, cidr="10.77.0.0/24", **values):
        values = {"ip_version": 6 if ":" in cidr else 4, "cidr": cidr, **values}
        network_id = values.pop("network_id", None) or self.make("network", name=self.name())["id"]
        return self.make("subnet", network_id=network_id, **values)

    def port(self, id):
        return self.neutron("GET", f"/ports/{id}")["port"]

    def ports(self, query):
        return self.neutron("GET", f"/ports?{query}")["ports"]

    def name(self):
        return f"contract-{uuid.uuid4().hex[:8]}"

    def flavor(self, name):
        flavors = self.nova("GET", "/flavors")["flavors"]
        return next(flavor["id"] for flavor in flavors if flavor["name"] == name)

    def image(self, name):
        return self.call("image", "GET", f"/images?name={name}")["images"][0]["id"]

    def server_body(self, **values):
        image, flavor = self.image("cirros"), self.flavor("m1.nano")
        basics = {"name": self.name(), "imageRef": image, "flavorRef": flavor, "networks": "none"}
        return {"server": basics | values}

    def boot(self, hints=None, status="ACTIVE", **values):
        body = self.server_body(**values) | {"os:scheduler_hints": hints or {}}
        id = self.nova("POST", "/servers", body, 202)["server"]["id"]
        self.undo.append(lambda: self.destroy(id))
        return self.settled(id, status)

    def settled(self, id, status):
        def probe():
            server = self.nova("GET", f"/servers/{id}")["server"]
            return server["status"] == status and not server["OS-EXT-STS:task_state"] and server

        return self.eventually(probe)

    def destroy(self, id):
        self.connection.compute.delete(f"/servers/{id}")
        self.eventually(lambda: self.connection.compute.get(f"/servers/{id}").status_code == 404)

    def eventually(self, probe, seconds=60):
        deadline, pause = time.monotonic() + seconds, 0.02
        while not (value := probe()):
            assert time.monotonic() < deadline
            time.sleep(pause := min(pause * 1.5, 0.5))
        return value

    def clean_up(self):
        while self.undo:
            self.undo.pop()()


@pytest.fixture(scope="session")
def contract_connections():
    if name := os.environ.get("STOKER_TEST_CLOUD"):
        admin = os.environ.get("STOKER_TEST_ADMIN_CLOUD")
        yield openstack.connect(cloud=name), admin and openstack.connect(cloud=admin)
    else:
        with Sandbox() as sandbox:
            names = ("sandbox-alt", "sandbox-admin")
            yield [openstack.connect(**sandbox.cloud_config(name)) for name in names]


@pytest.fixture
def api(contract_connections):
    api = Api(contract_connections[0])
    yield api
    api.clean_up()


@pytest.fixture
def admin(contract_connections):
    if not contract_connections[1]:
        pytest.skip("STOKER_TEST_ADMIN_CLOUD is not set")
    api = Api(contract_connections[1])
    yield api
    api.clean_up()


@pytest.fixture
def subnet(api):
    return api.make_subnet()


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def connect():
    return lambda config: Api(openstack.connect(**config))


@pytest.fixture
def demo(sandbox, connect):
    return connect(sandbox.cloud_config())
