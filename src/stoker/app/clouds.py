"""Logins to the cloud that the settings name, and what users are told of it."""

from pathlib import Path
from typing import TYPE_CHECKING

import yaml
from keystoneauth1.exceptions import ClientException
from keystoneauth1.identity.v3 import Password
from keystoneauth1.session import Session

from stoker.app.errors import BadSettings

if TYPE_CHECKING:
    from openstack.config.cloud_region import CloudRegion

SANDBOX = "the sandbox (simulated)"
SECONDS_TO_LOG_IN = 120


def real_cloud(name: str | None) -> "CloudRegion":
    """Without a name, the one that the OS_* variables describe."""
    from stoker.cloud.connection import load_settings  # slow, and the sandbox does without it
    from stoker.cloud.errors import CloudError

    try:
        return load_settings(name)
    except (CloudError, ClientException, OSError, yaml.YAMLError) as error:
        # A YAML error would quote a line, which may hold a password.
        why = "clouds.yaml is not valid YAML" if isinstance(error, yaml.YAMLError) else error
        raise BadSettings(f"Cannot use the cloud's settings: {why}") from error


def describe(cloud: "CloudRegion") -> str:
    auth = cloud.get_auth_args()
    name = "from OS_* variables" if cloud.name in ("envvars", "defaults") else cloud.name
    project = auth.get("project_name") or auth.get("project_id")
    details = filter(None, (project and f"project {project}", auth.get("auth_url")))
    return f"{name} ({', '.join(details)})"


def sandbox_login(state_dir: Path) -> Session:
    """Without openstacksdk, which takes longer to import than most commands take to run."""
    try:
        auth = yaml.safe_load((state_dir / "clouds.yaml").read_text())["clouds"]["sandbox"]["auth"]
    except (OSError, yaml.YAMLError, LookupError, TypeError):
        message = "Credentials are needed: give --os-cloud, OS_* or a sandbox's --state-dir."
        raise BadSettings(message) from None
    session = Session(Password(**auth), timeout=SECONDS_TO_LOG_IN)
    session.session.trust_env = False  # no proxy leads to this machine's loopback
    return session
