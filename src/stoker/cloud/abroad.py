"""What it takes to reach another cloud: a stored login, and trust in its certificate."""

import json
from functools import lru_cache
from tempfile import NamedTemporaryFile
from typing import IO, Any

from keystoneauth1 import exceptions, loading
from keystoneauth1.session import Session

from stoker.cloud.errors import Refused

# Other plugins read this machine's files or tickets, which are not the user's to use.
LOGINS = ("password", "token", "v3password", "v3token", "v3applicationcredential")


def session_from(stored: str, verify: bool | str, timeout: float) -> Session:
    """`stored` is Heat's form of a credential: {"auth_type": ..., "auth": {...}} as JSON."""
    try:
        match json.loads(stored):
            case {"auth_type": str(login), "auth": dict(options)} if login in LOGINS:
                loader: Any = loading.get_plugin_loader(login)
                return Session(loader.load_from_options(**options), verify=verify, timeout=timeout)
    except (ValueError, TypeError, exceptions.ClientException):
        pass  # their messages can quote the secret
    raise Refused(
        'The credential must be JSON, with Keystone\'s options under "auth" '
        f'and an "auth_type" among {", ".join(LOGINS)}'
    )


def verification(ca_cert: str | None, *, insecure: bool) -> bool | str | None:
    """The `verify` option of a request; None leaves it as the operator set it."""
    if insecure:
        return False
    return _as_file(ca_cert).name if ca_cert else None


@lru_cache(maxsize=64)
def _as_file(certificate: str) -> IO[str]:
    """The cache keeps the file open, and so in being."""
    file = NamedTemporaryFile("w", encoding="utf-8", suffix=".pem")  # noqa: SIM115
    file.write(certificate)
    file.flush()
    return file
