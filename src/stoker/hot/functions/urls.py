"""make_url."""

from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from stoker.hot.expressions import Call, Evaluation, Function
from stoker.hot.functions.arguments import expect
from stoker.hot.problems import did_you_mean
from stoker.hot.unknown import UNKNOWN, is_known

_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def _check_parts(parts: Any) -> None:
    expect(parts, "The argument", dict)
    for name, value in parts.items():
        if name not in _PARTS:
            raise ValueError(f'A URL has no part "{name}".{did_you_mean(name, _PARTS)}')
        if name == "port":
            _check_port(value)
        else:
            expect(value, f"The {name}", dict if name == "query" else str, Call)


def _check_port(port: Any) -> None:
    try:
        if port is UNKNOWN or isinstance(port, Call) or 0 < int(port) <= 65535:
            return
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("The port must be a number from 1 to 65535.")


def _make_url(parts: dict[str, Any], evaluation: Evaluation) -> Any:
    _check_parts(parts)
    scheme: str = parts.get("scheme", "")
    if is_known(scheme) and ":" in scheme:
        raise ValueError('The scheme must not contain ":".')
    if not is_known(parts):
        return UNKNOWN
    path, fragment = (quote(parts.get(name, "")) for name in ("path", "fragment"))
    query = urlencode(parts.get("query", {}), safe="/")
    return evaluation.fresh(urlunsplit((scheme, _authority(parts), path, query, fragment)))


def _authority(parts: dict[str, Any]) -> str:
    username, password = (quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    login = f"{username}:{password}" if password else username
    host = parts.get("host", "")
    if host.startswith("[") and host.endswith("]"):
        host = host[1:-1]
    host = quote(host, safe=":")
    authority = f"[{host}]" if ":" in host else host
    if "port" in parts:
        authority += f":{parts['port']}"
    return f"{login}@{authority}" if login else authority


MAKE_URL = Function(
    "A URL built from its parts, each escaped.",
    _make_url,
    validate=lambda parts, runner: _check_parts(parts),
)
