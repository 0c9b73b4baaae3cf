"""Stoker's API on a loopback port, and a client for it."""

import contextlib
import socket
import threading
import uuid

import requests
import uvicorn

from stoker.api.app import ApiOptions, create_app
from support.world import eventually


def listener():
    """Bound in advance, so that a service can be told its own address."""
    return socket.create_server(("127.0.0.1", 0))


def url_of(listening):
    return f"http://127.0.0.1:{listening.getsockname()[1]}"


@contextlib.contextmanager
def serving(service, options=None, listening=None):
    """Yields the base URL."""
    listening = listening or listener()
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = create_app(service, options or ApiOptions())
    config = uvicorn.Config(app, log_config=None, lifespan="off", proxy_headers=False)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listening],))
    thread.start()
    try:
        eventually(lambda: server.started, "the API listens")
        yield url_of(listening)
    finally:
        server.should_exit = server.force_exit = True
        thread.join()


class Client:
    """Paths are below the project's own address, unless they are whole URLs."""

    def __init__(self, base_url, token, project_id):
        self.base_url, self.token, self.project_id = base_url, token, project_id
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["X-Auth-Token"] = token

    @classmethod
    def of(cls, base_url, connection):
        return cls(base_url, connection.access.auth_token, connection.project_id)

    def send(self, method, path, body=None, **options):
        url = path if "://" in path else f"{self.base_url}/v1/{self.project_id}{path}"
        return self.session.request(method, url, json=body, allow_redirects=False, **options)

    def call(self, method, path, body=None, expect=200, **params):
        response = self.send(method, path, body, params=params)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, **params)

    def error(self, method, path, body=None, **params):
        """The status, the error's type and its message."""
        response = self.send(method, path, body, params=params)
        assert not response.ok, response.text
        error = response.json()["error"]
        return response.status_code, error["type"], error["message"]

    def create(self, template, *, expect="CREATE_COMPLETE", name=None, **body):
        """Returns the stack's URL."""
        body |= {"stack_name": name or f"test-{uuid.uuid4().hex[:8]}", "template": template}
        url = self.call("POST", "/stacks", body, 201)["stack"]["links"][0]["href"]
        self.wait(url, expect)
        return url

    def update(self, url, template, *, expect="UPDATE_COMPLETE", method="PUT", **body):
        self.call(method, url, {"template": template} | body, 202)
        return self.wait(url, expect)

    def delete(self, url):
        self.call("DELETE", url, expect=204)
        return self.wait(url, "DELETE_COMPLETE")

    def wait(self, url, expected):
        def settled():
            stack = self.get(url)["stack"]
            state = stack["stack_status"]
            return (state == expected or not state.endswith("IN_PROGRESS")) and stack

        stack = eventually(settled, expected)
        assert stack["stack_status"] == expected, stack["stack_status_reason"]
        return stack
