"""What an object brings with it from Heat, and what about it still points there."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.types import ResourceType
from stoker.resources.guests.configs import config_text
from stoker.resources.guests.deployments import LAST_RUN, SoftwareDeployment
from stoker.resources.guests.handles import Handle, SwiftHandle, with_signal
from stoker.resources.guests.host import POLLS_STOKER, GuestHost
from stoker.resources.guests.mailbox import Mailbox
from stoker.resources.guests.polling import guest_metadata, polls_swift, runs_agents
from stoker.resources.nova.server_disks import given_volumes
from stoker.resources.nova.server_networks import allocation
from stoker.resources.nova.server_view import ports_of
from stoker.resources.nova.volumes import read_volume

ALARM_ACTIONS = ("alarm_actions", "ok_actions", "insufficient_data_actions")
_SIGNAL_URL = re.compile(r"/(signal|waitcondition)/arn|/resources/[^/]+/signal")


@dataclass(frozen=True)
class Tie:
    """Something that an import cannot move, because that would take a write."""

    kind: str
    what: str
    remedy: str
    properties: tuple[str, ...] = ()  # those that hold Heat's address in the cloud


def inherited(kind: ResourceType, context: Context, origin: Json) -> Json:
    """An object's private data. `origin` is in the form of Heat's export, or empty.

    Heat's own bookkeeping, such as its guests' passwords, is left behind.
    """
    held = origin.get("resource_data") or {}
    if isinstance(kind, Handle | SwiftHandle):
        return _of_handle(kind, context, origin)
    if isinstance(kind, SoftwareDeployment):
        return {LAST_RUN: origin.get("last_run")}
    if isinstance(kind, GuestHost):
        return _of_host(context, origin.get("metadata") or {})
    if kind.name == "OS::Heat::TestResource":
        return {"value": context.properties["value"]}
    secrets = (name for name, declared in kind.attributes.items() if declared.secret)
    return {name: held[name] for name in secrets if held.get(name)}


def group_data(origin: Json) -> Json:
    skipped = (origin.get("resource_data") or {}).get("name_blacklist")
    return {"from_heat": "id" in origin} | ({"removed": skipped.split(",")} if skipped else {})


def missing_secret(kind: ResourceType, context: Context) -> str | None:
    """The attribute that has lost its value, if one has."""
    if kind.name == "OS::Heat::RandomString" and "value" not in context.data:
        return "value"
    saves = context.properties.get("save_private_key") and "public_key" not in context.properties
    return "private_key" if saves and "private_key" not in context.data else None


def _of_handle(kind: ResourceType, context: Context, origin: Json) -> Json:
    held, heard = origin.get("resource_data") or {}, dict[str, Json]()
    in_swift = context.properties.get("signal_transport") == "TEMP_URL_SIGNAL"
    if not isinstance(kind, Handle) or in_swift:
        url = held.get("swift_signal_url") or held.get("endpoint")
        if not isinstance(url, str):
            return {}
        given = {"addresses": {"signal": {"alarm_url": url}}} if in_swift else {"url": url}
        return given | {"in_swift": True, "inherited_url": url}
    for sender, news in (origin.get("metadata") or {}).items():
        if isinstance(news, dict) and news.keys() <= set(kind.spelling):
            body = news | {kind.spelling[3]: sender}
            heard = with_signal(heard, body, f"heat-{sender}", kind.spelling)
    return kind.adopted(context, {"heard": json.dumps(heard)})


def _of_host(context: Context, metadata: Json) -> Json:
    data: Json = {}
    if "user_data_format" in context.properties and allocation(context.properties) == "auto":
        data["picked_ports"] = list(ports_of(context.seen))
    volumes = (read_volume(context.cloud, each) for each in given_volumes(context.properties))
    if shared := [volume["id"] for volume in volumes if volume and volume.get("multiattach")]:
        data["shared_volumes"] = shared
    match metadata:
        case {"os-collect-config": {"request": {"metadata_url": str(url)}}}:
            if polls_swift(context.properties):  # Stoker writes where the guest already looks
                mailbox, document = Mailbox.at(context.cloud, url), guest_metadata(context, url)
                data |= {"polled": [[mailbox.container, mailbox.name]], "polled_url": url}
                data |= {"document": document, "published": document}
    return data


def ties(kind: ResourceType, context: Context, root: str) -> Iterator[Tie]:
    """Wherever Stoker would give out its own address, the cloud has Heat's."""
    properties, ours = context.properties, context.public_url
    alarms = tuple(
        name
        for name in ALARM_ACTIONS
        if any(_SIGNAL_URL.search(str(url)) for url in context.seen.get(name) or ())
    )
    if alarms:
        remedy = f"Run `stoker repair {root}`, which points it at Stoker."
        yield Tie("alarm", "The alarm still calls Heat.", remedy, alarms)
    holders = [
        name
        for name, value in properties.items()
        if kind.service and name not in alarms
        if any(ours in config_text(context.library, text) for text in _texts(value))
    ]
    for name in holders:
        if name.replace("_", "").lower() == "userdata":
            remedy = (
                "Nothing is needed if it signals only at first boot. Otherwise give the guest the "
                "new address, or mark the server unhealthy and update the stack to replace it."
            )
            yield Tie("boot_data", "Its user data holds a signal URL of Heat's.", remedy, (name,))
        else:
            remedy = f"Run `stoker repair {root}`, or set it by hand if it cannot change in place."
            yield Tie("property", f"Its {name} holds a URL of Heat's.", remedy, (name,))
    polls = properties.get("software_config_transport") in POLLS_STOKER
    if isinstance(kind, GuestHost) and polls and runs_agents(properties):
        remedy = (
            "Before its next deployment, give its os-collect-config the settings that `openstack "
            f"stack resource metadata {context.stack.id} {context.object.resource}` shows on "
            "Stoker, or replace the server."
        )
        yield Tie("guest", "Its guest still polls Heat.", remedy)
    if kind.name.endswith("::ScalingPolicy"):
        remedy = "Give its new URL to any caller that is not an alarm of this stack."
        yield Tie("webhook", "Its old URL still scales the stack in Heat.", remedy)
    if kind.name == "AWS::IAM::AccessKey":
        yield Tie("guest", "Only Heat knows the old key.", "Give its users the new key and secret.")
    if kind.name == "OS::Heat::Stack":
        remedy = "Import that stack too, before the catalog points at Stoker."
        yield Tie("stack", f"It stands for the stack {context.id}, which is in Heat.", remedy)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value
