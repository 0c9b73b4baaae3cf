"""Keeps other sites from using a browser's access to the console."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from stoker.api.calls import Call
from stoker.service.errors import Refusal

# No other site's page can send this: it would need a CORS preflight, which is never granted.
OWN_HEADER = "X-Stoker-Console"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",  # so the browser refuses to turn any text into markup
)
ANSWER_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def refuse_foreign_host(call: Call, names: Collection[str]) -> None:
    """A site can point its own name at this address, and would then count as the same origin."""
    known = {"localhost", _host(call.service.runtime.public_url), *map(str.lower, names)}
    # The second is the name that a trusted proxy was asked for.
    hosts = (_host(_as_addressed(call)), _host(call.base_url))
    if not all(host in known or _address(host) for host in hosts):
        message = "The console does not answer to this host name. Add it with --console-host."
        raise Refusal(message, "Forbidden")


def refuse_other_sites(call: Call) -> None:
    headers = call.request.headers
    if site := headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:  # browsers send that only over TLS and to loopback
        own = (call.base_url, call.service.runtime.public_url)
        is_own = headers.get("origin") in (None, *map(_origin, own))
    if not is_own or OWN_HEADER not in headers:
        raise Refusal("Only the console's own pages may make this request.", "Forbidden")


def is_local(call: Call) -> bool:
    """Whether the browser is on this machine, and came through no proxy."""
    request = call.request
    if request.client is None or any(name in request.headers for name in _PROXY_HEADERS):
        return False
    return _is_loopback(request.client.host) and _is_loopback(_host(_as_addressed(call)))


def is_over_tls(call: Call) -> bool:
    """The browser's own word counts too, as a proxy that ends TLS may not be a trusted one."""
    urls = (call.base_url, call.request.headers.get("origin", ""))
    return any(url.startswith("https://") for url in urls)


def _as_addressed(call: Call) -> str:
    return f"//{call.request.headers.get('host', '')}"


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else parts.hostname or ""


def _origin(url: str) -> str:
    return "/".join(url.split("/")[:3]).lower()


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"
