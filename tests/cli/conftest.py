import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stoker.app.clouds import sandbox_login
from stoker.app.server import running_server
from stoker.app.settings import Settings


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty working directory, a state directory of the test's own, and no real cloud."""
    for name in [name for name in os.environ if name.startswith(("OS_", "STOKER_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STOKER_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def shared_state(tmp_path_factory):
    state_dir = tmp_path_factory.mktemp("served")
    settings = Settings(state_dir=state_dir, sandbox=True, os_cloud=None, bind=["127.0.0.1:0"])
    with running_server(settings, lasting=True):
        yield state_dir


@pytest.fixture
def served(shared_state, home, monkeypatch):
    """Commands find a running server. Gives a login to its cloud."""
    monkeypatch.setenv("STOKER_STATE_DIR", str(shared_state))
    return sandbox_login(shared_state)


@pytest.fixture
def site():
    """Makes web servers on loopback, whose `pages` are texts, or ("redirect", URL)."""
    servers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            page = self.server.pages.get(self.path)
            self.send_response({str: 200, tuple: 302}.get(type(page), 404))
            if isinstance(page, tuple):
                self.send_header("Location", page[1])
            self.end_headers()
            self.wfile.write(page.encode() if isinstance(page, str) else b"")

        def log_message(self, *arguments):
            pass

    def start(pages):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages, server.asked = pages, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
