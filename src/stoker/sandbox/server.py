"""The sandbox: a simulated OpenStack on one loopback port."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import yaml

from stoker.sandbox.aodh.api import AODH
from stoker.sandbox.cinder.api import CINDER
from stoker.sandbox.cloud import REGION, BootedServer
from stoker.sandbox.control_api import control_service
from stoker.sandbox.controls import Controls
from stoker.sandbox.faults import Call, Fault
from stoker.sandbox.gateway import CONTROL
from stoker.sandbox.glance_imports import GLANCE
from stoker.sandbox.guest_link import Link
from stoker.sandbox.guests import Guests
from stoker.sandbox.keystone.api import KEYSTONE
from stoker.sandbox.keystone.directory import ACCOUNTS, PASSWORD
from stoker.sandbox.listener import HOST, Listener, bind
from stoker.sandbox.neutron.api import NEUTRON
from stoker.sandbox.nova.api import NOVA
from stoker.sandbox.octavia.api import OCTAVIA

__all__ = ["BootedServer", "Call", "Fault", "Sandbox"]

SERVICES = (KEYSTONE, GLANCE, NEUTRON, NOVA, CINDER, OCTAVIA, AODH)  # seeded in this order


class Sandbox(Controls):
    """With a `state_dir` it persists there, and writes a `clouds.yaml` beside its data."""

    def __init__(
        self, state_dir: Path | None = None, *, port: int = 0, orchestration_url: str | None = None
    ) -> None:
        super().__init__(SERVICES)
        self.state_dir = state_dir
        self._port = port
        self._listener: Listener | None = None
        self._guests: Guests | None = None
        self._gateway.services[CONTROL] = control_service(self)
        self.set_orchestration_url(orchestration_url)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> Self:
        if self._listener:
            return self
        cloud = self._cloud
        if self.state_dir:
            self.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            cloud.store.open(self.state_dir / "sandbox.db")
        try:
            previous = cloud["sandbox"].get("listener")
            port = self._port or (previous["port"] if previous else 0)
            listening = bind(port, or_any=not self._port)
            port = listening.getsockname()[1]
            cloud.url = f"http://{HOST}:{port}"
            cloud.resume_steps()
            with cloud.transaction():
                cloud["sandbox"].put({"id": "listener", "port": port})
                for service in SERVICES:
                    if service.type not in cloud["seeded"]:
                        service.seed(cloud)
                        cloud["seeded"].put({"id": service.type})
            if self.state_dir:
                self._write_clouds_yaml(self.state_dir)
        except BaseException:
            cloud.store.close()
            raise
        self._listener = Listener(self._gateway, listening)
        self._listener.start()
        return self

    def stop(self) -> None:
        self.stop_guests()
        if self._listener:
            self._listener.stop()
            self._listener = None
            self._cloud.store.close()

    @property
    def url(self) -> str:
        if not self._cloud.url:
            raise RuntimeError("The sandbox has no address until it has been started")
        return self._cloud.url

    def cloud_config(self, name: str = "sandbox") -> dict[str, Any]:
        """Keyword arguments for `openstack.connect`, which then reads no file and no variable."""
        return {**self._profile(name), "load_yaml_config": False, "load_envvars": False}

    def on_server_active(self, listener: Callable[[BootedServer], None]) -> None:
        """Calls it after each build and rebuild, on the sandbox's thread: it must not block."""
        self._cloud.boot_listeners.append(listener)

    def start_guests(self, local_url: str, public_url: str | None = None) -> None:
        """Have servers answer deployments and wait conditions, at a Stoker on loopback."""
        self.stop_guests()
        self._guests = Guests(self._cloud, Link(local_url, public_url or local_url))
        self._guests.start()

    def stop_guests(self) -> None:
        if self._guests:
            self._guests.stop()
            self._guests = None

    def _profile(self, name: str) -> dict[str, Any]:
        account = ACCOUNTS[name]
        auth = {
            "auth_url": f"{self.url}/identity/v3",
            "username": account.user,
            "password": PASSWORD,
            "project_name": account.project,
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }
        return {"auth": auth, "region_name": REGION, "identity_api_version": "3"}

    def _write_clouds_yaml(self, directory: Path) -> None:
        descriptor, draft = tempfile.mkstemp(dir=directory, prefix=".clouds-")  # mode 600
        with os.fdopen(descriptor, "w") as file:
            yaml.safe_dump({"clouds": {name: self._profile(name) for name in ACCOUNTS}}, file)
        Path(draft).replace(directory / "clouds.yaml")
