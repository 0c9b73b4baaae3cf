"""Stoker behind its API, on a sandbox of its own, with a client for each kind of user."""

import contextlib
import uuid
from functools import cache

from stoker.api.app import ApiOptions
from stoker.app.assembly import running_service
from stoker.cloud.connection import Connection, load_settings
from stoker.cloud.tenancy import SingleProject
from stoker.cloud.trusts import ManyProjects
from stoker.sandbox.server import Sandbox
from support.http import Client, listener, serving, url_of
from support.world import BRISK


class Host:
    def __init__(self, sandbox, service, url):
        self.sandbox, self.service, self.url = sandbox, service, url
        self.cloud = cache(lambda name: connect(sandbox, name))

    def client(self, name="sandbox"):
        return Client.of(self.url, self.cloud(name))

    def application(self, role, name="sandbox"):
        """A client with the token of an application credential that has this one role."""
        cloud = self.cloud(name)
        path = f"/users/{cloud.access.user_id}/application_credentials"
        wanted = {"name": uuid.uuid4().hex, "roles": [{"name": role}]}
        made = cloud.api("identity").post(path, {"application_credential": wanted})
        proof = {key: made["application_credential"][key] for key in ("id", "secret")}
        identity = {"methods": ["application_credential"], "application_credential": proof}
        login = cloud.api("identity").send(
            "POST", "/auth/tokens", json={"auth": {"identity": identity}}
        )
        return Client(self.url, login.headers["X-Subject-Token"], cloud.project_id)

    def trusts(self):
        return self.cloud("sandbox-admin").api("identity").get("/OS-TRUST/trusts")["trusts"]


def connect(sandbox, name):
    connection = Connection(load_settings(**sandbox.cloud_config(name)))
    connection.session.session.trust_env = False
    return connection


@contextlib.contextmanager
def hosted(state_dir, *, multi_tenant=True, options=None, **settings):
    with Sandbox() as sandbox, listener() as listening:
        sandbox.build_seconds = 0.01
        if multi_tenant:
            tenancy = ManyProjects(connect(sandbox, "sandbox-service"))
        else:
            tenancy = SingleProject(connect(sandbox, "sandbox"))
        settings |= {"public_url": url_of(listening), "patience": BRISK}
        with (
            running_service(state_dir, tenancy, **settings) as service,
            serving(service, ApiOptions(**options or {}), listening) as url,
        ):
            yield Host(sandbox, service, url)
