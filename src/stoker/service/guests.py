"""What guests and alarms may do: prove which object they act for, then poll it or signal it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

from stoker.hot.limits import NAME_LENGTH, wording
from stoker.model import tracing
from stoker.model.credentials import Credential, key_of_token, split_key
from stoker.model.records import Json, Object, Resource, Signal, Stack
from stoker.resources.guests.polling import logical_id
from stoker.service import reading, signals
from stoker.service.core import Service
from stoker.service.errors import Refusal


class Denied(Refusal):
    """Every cause gets the same words, so that they tell a stranger nothing."""

    def __init__(self) -> None:
        super().__init__("The credential is not valid for this resource.", "Forbidden")


@dataclass(frozen=True)
class Guest:
    """Someone who has proven to hold an object's credential."""

    credential: Credential
    item: Object
    stack: Stack

    def reach(self, stack: str, resource: str) -> "Guest":
        """Raises Denied unless these name its own resource. `stack` is a name or an id."""
        places = [(self.stack.id, self.stack.name, self.item.resource)]
        places += [(it.stack_id, it.stack_name, it.resource) for it in self.item.former]
        for stack_id, name, own in places:
            if stack in (stack_id, name) and resource in (own, logical_id(own)):
                return self
        raise Denied


def by_token(service: Service, token: str) -> Guest:
    return _prove(service, key_of_token(token), lambda claimed, _: claimed.has_token(token))


def by_password(service: Service, user_id: str, password: str) -> Guest:
    def knows_it(claimed: Credential, item: Object) -> bool:
        kind = service.runtime.types.get(item.type)
        return claimed.has_password(password, kind.chosen_password(item) if kind else None)

    return _prove(service, user_id, knows_it)


def by_signature(
    service: Service, verb: str, host: str, path: str, query: Mapping[str, str]
) -> Guest:
    """A proxy may have changed the host and cut the path, so the public ones are tried too."""
    public = urlsplit(service.runtime.public_url)
    hosts = {host.lower(), public.netloc, public.netloc.lower()}
    paths = {path, unquote(public.path) + path}

    def signed(claimed: Credential, _: Object) -> bool:
        return any(claimed.has_signed(verb, at, within, query) for at in hosts for within in paths)

    return _prove(service, query.get("AWSAccessKeyId", ""), signed)


def to_read(service: Service, guest: Guest, stack: str, resource: str) -> Guest:
    """The guest at the resource that it asks to poll: its own, or one that its policy allows."""
    with suppress(Denied):
        return guest.reach(stack, resource)
    view = service.view(guest.stack)
    own = view.context(guest.item)
    allowed = stack in (guest.stack.id, guest.stack.name) and own.kind.lets_read(own, resource)
    if not allowed or (other := view.context_of(resource)) is None:
        raise Denied
    return replace(guest, item=other.object)


def poll(service: Service, guest: Guest) -> tuple[Resource, Json]:
    """A server that is being replaced still sees its own deployments, and not its successor's."""
    view = service.view(guest.stack)
    view.tree.load_one(guest.stack, guest.item.resource)
    shown = reading.object_metadata(service, view, guest.item, for_guest=True)
    return view.context(guest.item).resource, shown


def signal(service: Service, guest: Guest, body: Any, request_id: str | None) -> Signal:
    admit_signal(service, guest.stack, guest.item.resource)
    return signals.signal(
        service,
        guest.stack,
        guest.item.resource,
        body,
        request_id=request_id,
        item=guest.item,
        ticket=guest.credential.ticket,
    )


def admit_signal(service: Service, stack: Stack, resource: str) -> None:
    """Call it only once the sender is proven, so that no stranger can use up the allowance."""
    if not service.runtime.signal_rates.admits((stack.id, resource[:NAME_LENGTH])):
        most = service.runtime.limits.signals_per_minute
        message = wording("signals to one resource", most, "signals_per_minute")
        raise Refusal(message, "HTTPTooManyRequests")


def _prove(service: Service, key: str, proven: Callable[[Credential, Object], bool]) -> Guest:
    if not (key.isascii() and key.isprintable()):
        raise Denied
    object_id, ticket = split_key(key)
    with service.store.read() as reader:
        item = reader.one(Object, id=object_id)
        stack = item and reader.one(Stack, id=item.stack_id)
    if not item or not stack or not proven(credential := Credential.of(item, ticket), item):
        raise Denied
    tracing.stack_id.set(stack.id)
    return Guest(credential, item, stack)
