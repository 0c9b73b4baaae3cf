"""Starting, stopping and resuming, in processes of their own."""

import datetime
import ipaddress
import re
import signal
import stat
import subprocess
import sys

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.commands import HEADER, ROOT, read_until, started, stoker, stoker_json, write

from stoker.sandbox.server import Sandbox

WAITING = f"""{HEADER}resources:
  port: {{type: OS::Neutron::Port, properties: {{network: private}}}}
  handle: {{type: OS::Heat::WaitConditionHandle, depends_on: port}}
  wait:
    type: OS::Heat::WaitCondition
    properties: {{handle: {{get_resource: handle}}, timeout: 200}}
"""


def self_signed() -> bytes:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, plain
    )


def test_serve_holds_its_directory_speaks_tls_logs_no_secret_and_stops_cleanly(home):
    write({"tls.pem": self_signed(), "t.yaml": HEADER})
    flags = "--bind 127.0.0.1:0 --bind 127.0.0.1:0 --tls-cert tls.pem --max-stacks-per-project 1"
    with started(f"serve {flags}") as server:
        said = read_until(server, "Ready")
        assert said.startswith("Cloud: the sandbox")
        urls = set(re.findall(r"https://[\d.:]+", said))
        assert len(urls) == 2
        for url in urls:
            forged = requests.post(f"{url}/v1/signal/x?Signature=telltale", verify="tls.pem")
            assert 400 <= forged.status_code < 500

        assert stat.S_IMODE((home / "state").stat().st_mode) == 0o700
        assert f"in use by process {server.pid}" in stoker("serve --bind 0", expect=1).stderr
        stoker("up one -t t.yaml --yes")
        assert "maximum stacks" in stoker("up two -t t.yaml --yes", expect=1).stderr

        server.terminate()
        assert "telltale" not in server.stdout.read()
        assert server.wait() == 0


def test_after_ctrl_c_the_same_command_follows_the_same_operation():
    write({"t.yaml": WAITING})
    for expected in ("CREATE_IN_PROGRESS  wait", "This create of slow is already under way"):
        with started("up slow -t t.yaml --yes") as command:
            read_until(command, expected)
            command.send_signal(signal.SIGINT)
            assert "run the same command again" in command.stdout.read()
            assert command.wait() == 1
    events = stoker_json("events slow")["events"]
    assert [it["action"] for it in events if not it["path"]] == ["CREATE"]
    assert [it["status"] for it in events if it["path"] == ["port"]] == ["IN_PROGRESS", "COMPLETE"]
    assert "Deleted slow" in stoker("down slow --yes").stdout


def test_guests_answer_within_a_command_which_ends_by_asking_for_a_server():
    said = stoker(f"up db -t {ROOT}/examples/database/cluster.yaml -P size=1 --yes").stdout
    assert "need `stoker serve`" in said.splitlines()[-1]
    stoker("down db --yes")


def test_on_a_real_cloud_callbacks_need_a_public_address(home, monkeypatch):
    write({"t.yaml": WAITING})
    with Sandbox(home / "cloud"):
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(home / "cloud" / "clouds.yaml"))
        refused = stoker("up far -t t.yaml --yes --os-cloud sandbox", expect=1)
        assert refused.stdout.startswith("Cloud: sandbox (project demo, http://127.0.0.1:")
        assert "t.yaml:4" in refused.stderr and "--public-url" in refused.stderr
        reachable = "--public-url https://stoker.example --bind 127.0.0.1:0"
        assert "3 to create" in stoker(f"plan far -t t.yaml --os-cloud sandbox {reachable}").stdout


def test_the_sandbox_runs_alone(home):
    with started("sandbox") as sandbox:
        url = re.search(r"http://\S+", read_until(sandbox, "Ready"))[0]
        assert url in (home / "state" / "clouds.yaml").read_text()
        assert requests.get(f"{url}/identity/v3").ok
        sandbox.send_signal(signal.SIGINT)
        assert sandbox.wait() == 0


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        ("--help", {"requests", "keystoneauth1", "stoker.app.settings"}),
        ("list", {"rich.console", "stoker.model.records"}),
        ("events absent", {"rich.console", "stoker.model.records"}),
    ],
)
def test_a_command_loads_only_what_it_needs(served, arguments, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "stoker", *arguments.split()]
    said = subprocess.run(command, text=True, capture_output=True).stderr
    loaded = set(re.findall(r"\| +(\S+)$", said, re.MULTILINE))
    assert "stoker.cli.main" in loaded and "Traceback" not in said
    assert not loaded & {"asyncio", "openstack", "sqlalchemy", "stoker.engine", *unneeded}


def test_the_command_line_loads_without_the_service():
    code = "import sys; from stoker.cli.main import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"openstack", "sqlalchemy", "pydantic", "requests", "uvicorn"}.isdisjoint(loaded)
