"""A simulated guest's network, on which nothing but Stoker can be reached."""

import base64
import hmac
import json
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ipaddress import ip_address
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

TIMEOUT = 10  # seconds


class Refusal(Exception):
    """Asking again would not help."""


class Link:
    def __init__(self, local_url: str, public_url: str) -> None:
        """Whatever boot data addresses to `public_url` goes to `local_url`, which is loopback."""
        local = urlsplit(local_url)
        host = "127.0.0.1" if local.hostname == "localhost" else local.hostname or ""
        if not ip_address(host).is_loopback:
            raise ValueError("Simulated guests call only a loopback address")
        self._address, self._public_url = (host, local.port), public_url.rstrip("/")

    def send(self, method: str, url: str, token: str | None = None, body: Any = None) -> bytes:
        return self._exchange(method, url, token, body)[1]

    def log_in(self, login: Mapping[str, Any]) -> tuple[str, str]:
        """A token, and the orchestration endpoint that comes with it."""
        user = {"id": login["user_id"], "password": login["password"]}
        identity = {"methods": ["password"], "password": {"user": user}}
        auth = {"identity": identity, "scope": {"project": {"id": login["project_id"]}}}
        url = f"{login['auth_url']}/auth/tokens"
        reply, content = self._exchange("POST", url, None, {"auth": auth})
        services = {service["type"]: service for service in json.loads(content)["token"]["catalog"]}
        return reply.headers["X-Subject-Token"], services["orchestration"]["endpoints"][0]["url"]

    def describe_resource(self, settings: Mapping[str, Any]) -> bytes:
        """Signed with AWS signature version 2."""
        pairs = {
            "AWSAccessKeyId": settings["access_key_id"],
            "Action": "DescribeStackResource",
            "LogicalResourceId": settings["path"].partition(".")[0],
            "SignatureMethod": "HmacSHA256",
            "SignatureVersion": "2",
            "StackName": settings["stack_name"],
        }
        url, query = urlsplit(settings["metadata_url"]), urlencode(pairs, quote_via=quote)
        text = f"GET\n{url.netloc}\n{url.path}\n{query}"
        digest = hmac.digest(settings["secret_access_key"].encode(), text.encode(), "sha256")
        signature = quote(base64.b64encode(digest), safe="")
        return self.send("GET", f"{url.geturl()}?{query}&Signature={signature}")

    def _exchange(
        self, method: str, url: str, token: str | None, body: Any
    ) -> tuple[HTTPResponse, bytes]:
        if not url.startswith(f"{self._public_url}/"):
            raise Refusal
        headers = {"Content-Type": "application/json", **({"X-Auth-Token": token} if token else {})}
        content = None if body is None else json.dumps(body)
        connection = HTTPConnection(*self._address, timeout=TIMEOUT)
        try:
            connection.request(method, url.removeprefix(self._public_url), content, headers)
            reply = connection.getresponse()
            if reply.status >= 500:
                raise ConnectionError(f"Stoker answered {reply.status}")
            if reply.status >= 300:
                raise Refusal
            return reply, reply.read()
        except HTTPException as error:
            raise ConnectionError(type(error).__name__) from error
        finally:
            connection.close()
