"""Wait condition handles: addresses that guests signal, and what has been heard at them."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from stoker.model.context import Context
from stoker.model.credentials import DOMAIN, Credential, login, plain_signal_url, signed_url
from stoker.model.records import Json, Object, Signal
from stoker.model.schema import Attribute, String
from stoker.model.steps import Ask, Failure, Receipt, Remember, Steps
from stoker.model.types import ResourceType
from stoker.resources.guests.mailbox import Mailbox

SUCCESS, FAILURE = "SUCCESS", "FAILURE"
FIELDS = ("status", "reason", "data", "id")

# What a handle has heard: by sender, the latest `status`, `reason` and `data`, and a `serial` that
# tells one signal from another.
Heard = dict[str, Json]


def read_signal(body: Any, number: int, spelling: tuple[str, ...] = FIELDS) -> Json:
    """A body's fields, with the defaults of the `number`th sender. Raises Failure."""
    body = {} if body is None else body
    if not isinstance(body, dict):
        raise Failure("A signal's body must be a JSON object", "Invalid")
    if unknown := sorted(body.keys() - set(spelling)):
        raise Failure(f"Unknown key {unknown[0]!r}. Use {', '.join(spelling)}", "Invalid")
    given = {ours: body[key] for ours, key in zip(FIELDS, spelling, strict=True) if key in body}
    fields = {"status": SUCCESS, "reason": f"Signal {number} received", "data": None, "id": number}
    fields |= given
    if fields["status"] not in (SUCCESS, FAILURE):
        raise Failure(f"{spelling[0]} must be {SUCCESS} or {FAILURE}", "Invalid")
    return fields


def with_signal(heard: Heard, body: Any, serial: str, spelling: tuple[str, ...] = FIELDS) -> Heard:
    number = len(heard) + 1
    while str(number) in heard:  # a nameless sender must not take the place of a named one
        number += 1
    fields = read_signal(body, number, spelling)
    return heard | {str(fields.pop("id")): fields | {"serial": serial}}


def mailbox_of(context: Context) -> Mailbox:
    if url := context.data.get("inherited_url"):
        return Mailbox.at(context.cloud, url)
    return Mailbox(context.cloud, context.object.id, "signal")


class Handle(ResourceType):
    """Addresses are kept once given out, because a new one would replace every server using it."""

    takes_signals = True
    spelling: tuple[str, ...] = FIELDS

    def calls_back(self, properties: Json) -> bool:
        return True

    def secrets(self, recorded: Object) -> Iterator[str]:
        addresses = recorded.data.get("addresses", {})
        signal = addresses.get("signal") or {}
        yield from (recorded.data.get("url", ""), addresses.get("token", ""))
        yield signal.get("password") or signal.get("alarm_url", "")

    def check_signal(self, context: Context, body: Any) -> None:
        read_signal(body, 1, self.spelling)

    def signal(self, context: Context, signal: Signal) -> Receipt:
        before: Heard = context.data.get("heard", {})
        heard = with_signal(before, signal.body, signal.id, self.spelling)
        ((sender, news),) = (item for item in heard.items() if item[1]["serial"] == signal.id)
        became = "repeated, and replaces its last" if sender in before else "applied"
        outcome = f"status:{news['status']} reason:{news['reason']} (from {sender}: {became})"
        return Receipt(outcome, [Remember({"heard": heard})])

    def shown_metadata(self, context: Context) -> Json:
        heard: Heard = context.data.get("heard", {})
        keys = list(zip(FIELDS[:3], self.spelling[:3], strict=True))
        return {sender: {key: news[ours] for ours, key in keys} for sender, news in heard.items()}

    def exported(self, context: Context) -> Json:
        return {"heard": json.dumps(context.data.get("heard", {}))}

    def adopted(self, context: Context, resource_data: Json) -> Json:
        return {"heard": json.loads(resource_data.get("heard", "{}")), **self.addresses(context)}

    def addresses(self, context: Context) -> Json:
        """The data that keeps them."""
        raise NotImplementedError


class CfnHandle(Handle):
    """A signed URL to which guests PUT their signals, as cfn-signal does."""

    name = "AWS::CloudFormation::WaitConditionHandle"
    spelling = ("Status", "Reason", "Data", "UniqueId")

    def settle(self, context: Context) -> Steps:
        yield Remember(self.addresses(context))

    def addresses(self, context: Context) -> Json:
        return {"url": self.reference(context)}

    def reference(self, context: Context) -> str:
        return str(context.data.get("url") or signed_url(context, "waitcondition"))

    def check_signal(self, context: Context, body: Any) -> None:
        super().check_signal(context, body)
        if missing := [key for key in self.spelling if key not in (body or {})]:
            raise Failure(f"The signal lacks {', '.join(missing)}", "Invalid")


class UpdateHandle(CfnHandle):
    """A signed URL that is new in each update, so that its wait condition waits every time."""

    name = "OS::Heat::UpdateWaitConditionHandle"

    def always_replaced(self, properties: Json) -> bool:
        return True


def _addresses(context: Context) -> Json:
    if "addresses" in context.data:
        return dict(context.data["addresses"])
    match context.properties.get("signal_transport"):
        case "TOKEN_SIGNAL":
            token = Credential.of(context.object).token
            return {"token": token, "endpoint": plain_signal_url(context), "signal": None}
        case "CFN_SIGNAL":
            return {"signal": {"alarm_url": signed_url(context, "waitcondition")}}
        case "HEAT_SIGNAL":
            names = {"username": Credential.of(context.object).key, "domain_id": DOMAIN}
            return {"signal": {**login(context), **names, "alarm_url": plain_signal_url(context)}}
    return {"signal": {}}


def _curl(context: Context) -> str | None:
    if "token" not in (given := _addresses(context)):
        return None
    json_type = "application/json"
    headers = (f"X-Auth-Token: {given['token']}", f"Content-Type: {json_type}")
    options = [word for header in (*headers, f"Accept: {json_type}") for word in ("-H", header)]
    return shlex.join(["curl", "-i", "-X", "POST", *options, given["endpoint"]])


class NativeHandle(Handle):
    """An address at which guests signal success or failure, with optional data."""

    name = "OS::Heat::WaitConditionHandle"
    properties = {
        "signal_transport": String(
            "How guests signal: with a token, a signed URL, a login or a Swift URL. With "
            "NO_SIGNAL, nothing is waited for.",
            default="TOKEN_SIGNAL",
            choices=(
                "CFN_SIGNAL",
                "HEAT_SIGNAL",
                "NO_SIGNAL",
                "TEMP_URL_SIGNAL",
                "TOKEN_SIGNAL",
                "ZAQAR_SIGNAL",
            ),
        )
    }
    attributes = {
        "token": Attribute(
            "string",
            "With TOKEN_SIGNAL, the token to send.",
            read=lambda context: _addresses(context).get("token"),
            secret=True,
        ),
        "endpoint": Attribute(
            "string",
            "With TOKEN_SIGNAL, the URL to POST to.",
            read=lambda context: _addresses(context).get("endpoint"),
        ),
        "curl_cli": Attribute(
            "string",
            "With TOKEN_SIGNAL, a command that signals. Add --data-binary to give a body.",
            read=_curl,
            secret=True,
        ),
        "signal": Attribute(
            "string",
            "With other transports, JSON that holds the URL and any login.",
            read=lambda context: json.dumps(_addresses(context)["signal"]),
            secret=True,
        ),
    }

    def check(self, properties: Json) -> Iterator[str]:
        if properties.get("signal_transport") == "ZAQAR_SIGNAL":
            yield "ZAQAR_SIGNAL is not supported. Use TOKEN_SIGNAL."

    def calls_back(self, properties: Json) -> bool:
        return properties.get("signal_transport") not in ("NO_SIGNAL", "TEMP_URL_SIGNAL")

    def addresses(self, context: Context) -> Json:
        return {"addresses": _addresses(context)}

    def settle(self, context: Context) -> Steps:
        addresses = _addresses(context)
        if context.properties["signal_transport"] == "TEMP_URL_SIGNAL":
            yield Remember({"in_swift": True})
            url = yield Ask(lambda: mailbox_of(context).open(keep_all=True))
            addresses = {"signal": {"alarm_url": url}}
        yield Remember({"addresses": addresses})

    def delete(self, context: Context) -> Steps:
        if context.data.get("in_swift"):
            yield Ask(mailbox_of(context).remove)


class SwiftHandle(ResourceType):
    """A temporary Swift URL to which guests PUT their signals, so they need not reach Stoker."""

    name = "OS::Heat::SwiftSignalHandle"
    attributes = {
        "token": Attribute("string", "Empty: the URL needs no token.", read=lambda context: ""),
        "endpoint": Attribute(
            "string", "The URL.", read=lambda context: context.data.get("url"), secret=True
        ),
        "curl_cli": Attribute(
            "string",
            "A command that signals. Add --data-binary to give a body.",
            read=lambda context: f"curl -i -X PUT {shlex.quote(context.data.get('url', ''))}",
            secret=True,
        ),
    }

    def settle(self, context: Context) -> Steps:
        yield Remember({"in_swift": True})
        yield Remember({"url": (yield Ask(lambda: mailbox_of(context).open(keep_all=True)))})

    def delete(self, context: Context) -> Steps:
        if context.data.get("in_swift"):
            yield Ask(mailbox_of(context).remove)

    def secrets(self, recorded: Object) -> Iterator[str]:
        yield recorded.data.get("url", "")

    def reference(self, context: Context) -> Any:
        return context.data.get("url") or context.object.resource
