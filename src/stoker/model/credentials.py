"""Stoker's own credentials for guests and alarms.

Nothing is stored but an object's random secret. Every signed URL, password and token is derived
from it, so it survives a restart, reaches that object alone, and ends when the object does.
"""

import base64
import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote, unquote, urlencode, urlsplit

from stoker.model.context import Context
from stoker.model.records import Json, Object, Stack

TOKEN_PREFIX = "stoker-guest."  # tells these tokens from Keystone's, without asking Keystone
IDENTITY_PATH = "/guests/v3"
DOMAIN = "stoker"
VERBS = {"signal": "POST", "waitcondition": "PUT"}


@dataclass(frozen=True)
class Credential:
    """The right to act as one object. A ticket narrows it to one of that object's requests."""

    object_id: str
    secret: str = field(repr=False)
    ticket: str = ""

    @classmethod
    def of(cls, owner: Object, ticket: str = "") -> "Credential":
        return cls(owner.id, owner.secret, ticket)

    @property
    def key(self) -> str:
        """Its public name, which serves as the user id and as the access key."""
        return f"{self.object_id}_{self.ticket}" if self.ticket else self.object_id

    @property
    def password(self) -> str:
        return self._derive("password")

    @property
    def secret_key(self) -> str:
        return self._derive("signing")

    @property
    def token(self) -> str:
        return f"{TOKEN_PREFIX}{self.key}.{self._derive('token')}"

    def signature(self, verb: str, host: str, path: str, query: Mapping[str, str]) -> str:
        """AWS signature version 2, with HMAC-SHA256."""
        signed = sorted(pair for pair in query.items() if pair[0] != "Signature")
        text = "\n".join((verb, host, path, urlencode(signed, quote_via=quote)))
        digest = hmac.digest(self.secret_key.encode(), text.encode(), "sha256")
        return base64.b64encode(digest).decode()

    def has_password(self, password: str, chosen: str | None = None) -> bool:
        return any(self._matches(ours, password) for ours in (self.password, chosen) if ours)

    def has_token(self, token: str) -> bool:
        return self._matches(self.token, token)

    def has_signed(self, verb: str, host: str, path: str, query: Mapping[str, str]) -> bool:
        return self._matches(self.signature(verb, host, path, query), query.get("Signature", ""))

    def _derive(self, purpose: str) -> str:
        return hmac.digest(self.secret.encode(), f"{purpose}/{self.key}".encode(), "sha256").hex()

    def _matches(self, ours: str, theirs: str) -> bool:
        same = hmac.compare_digest(ours.encode(), theirs.encode(errors="replace"))
        return same and bool(self.secret)


def split_key(key: str) -> tuple[str, str]:
    """The object id and the ticket that a key claims. Nothing is proven yet."""
    object_id, _, ticket = key.partition("_")
    return object_id, ticket


def is_guest_token(token: str) -> bool:
    return token.startswith(TOKEN_PREFIX)


def key_of_token(token: str) -> str:
    return token.removeprefix(TOKEN_PREFIX).rpartition(".")[0]


def stack_path(stack: Stack) -> str:
    return f"{quote(stack.name, safe='')}/{stack.id}"


def signed_url(
    context: Context, kind: Literal["signal", "waitcondition"] = "signal", ticket: str = ""
) -> str:
    """A URL that signals the object with no further login. It is the same every time."""
    credential, stack = Credential.of(context.object, ticket), context.stack
    arn = f"arn:openstack:heat::{stack.project_id}:{_resource_path(context)}"
    url = f"{context.public_url}/v1/{kind}/{quote(arn)}"
    query = {
        "SignatureMethod": "HmacSHA256",
        "SignatureVersion": "2",
        "AWSAccessKeyId": credential.key,
    }
    parts = urlsplit(url)
    signature = credential.signature(VERBS[kind], parts.netloc.lower(), unquote(parts.path), query)
    return f"{url}?{urlencode({**query, 'Signature': signature})}"


def plain_signal_url(context: Context) -> str:
    """The API's own signal route, which needs a token."""
    return f"{context.public_url}/v1/{context.stack.project_id}/{_resource_path(context)}/signal"


def login(context: Context, ticket: str = "") -> Json:
    """What an agent needs to log in to Stoker as though it were Keystone."""
    credential = Credential.of(context.object, ticket)
    return {
        "auth_url": context.public_url + IDENTITY_PATH,
        "user_id": credential.key,
        "password": credential.password,
        "project_id": context.stack.project_id,
        "region_name": context.region,
    }


def _resource_path(context: Context) -> str:
    """Where the object was made, so that a move changes no URL."""
    item = context.object
    stack, resource = stack_path(context.stack), item.resource
    if item.former:
        first = item.former[0]
        stack, resource = f"{quote(first.stack_name, safe='')}/{first.stack_id}", first.resource
    return f"stacks/{stack}/resources/{quote(resource, safe='')}"
