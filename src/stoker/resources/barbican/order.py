"""OS::Barbican::Order."""

from collections.abc import Iterable, Sequence
from functools import partial

from stoker.cloud.references import path_of
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, String
from stoker.model.steps import Remember, Steps
from stoker.resources.barbican.base import (
    BARBICAN,
    EXPIRATION,
    NAME,
    STATUS,
    BarbicanType,
    payload_of,
)
from stoker.resources.barbican.containers import secret_refs

MARKER = "stoker_marker"
_OF_KEYS = ("algorithm", "bit_length", "mode", "payload_content_type", "expiration")
ALLOWED = {
    "key": _OF_KEYS,
    "asymmetric": (*_OF_KEYS, "pass_phrase"),
    "certificate": (
        *("request_type", "subject_dn", "source_container_ref"),
        *("ca_id", "profile", "request_data"),
    ),
}


def _generated(name: str, context: Context) -> str | None:
    if not (container := context.seen.get("container_ref")):
        return None
    api = context.cloud.api(BARBICAN)
    reference = secret_refs(api.get(path_of("container", container))).get(name)
    return payload_of(api, reference) if reference else None


def _part(name: str, description: str, *, secret: bool = False) -> Attribute:
    return Attribute("string", description, partial(_generated, name), secret=secret)


class Order(BarbicanType):
    """Has Barbican generate a key or a pair. What was generated outlives the order."""

    name = "OS::Barbican::Order"
    noun = "order"
    keeps_data = True
    properties = {
        "type": String("What to generate.", required=True, choices=list(ALLOWED), field=""),
        "name": NAME,
        "algorithm": String("Such as aes or rsa. Keys need it."),
        "bit_length": Integer("The length of the key. Keys need it."),
        "mode": String("The mode of the algorithm, such as cbc."),
        "payload_content_type": String("The form in which the key is stored."),
        "expiration": EXPIRATION,
        "pass_phrase": String("Encrypts a private key.", secret=True, field="passphrase"),
        "request_type": String(
            "How a certificate is requested.", choices=("stored-key", "simple-cmc", "custom")
        ),
        "subject_dn": String("The subject of the certificate."),
        "source_container_ref": String(
            "The container with the keys to certify.",
            custom="barbican.container",
            field="container_ref",
        ),
        "ca_id": String("The authority that signs the certificate."),
        "profile": String("The authority's profile to use."),
        "request_data": String("The signing request."),
    }
    attributes = {
        "status": STATUS,
        "order_ref": Attribute("string", "Its URL."),
        "secret_ref": Attribute("string", "The URL of a single key."),
        "container_ref": Attribute(
            "string", "The URL of the container with a pair or certificate."
        ),
        "public_key": _part("public_key", "The public key of a pair."),
        "private_key": _part("private_key", "The private key of a pair.", secret=True),
        "certificate": _part("certificate", "The certificate."),
        "intermediates": _part("intermediates", "The chain of the certificate."),
    }

    def check(self, properties: Json) -> Iterable[str]:
        if (kind := properties["type"]) is UNKNOWN:
            return
        if kind != "certificate" and not {"algorithm", "bit_length"} <= properties.keys():
            yield f"Properties algorithm and bit_length are required for {kind} type of order."
        if kind == "certificate" and "profile" in properties and "ca_id" not in properties:
            yield "profile cannot be specified without ca_id."
        given = {name for name, value in properties.items() if value is not UNKNOWN}
        if extra := sorted(given - {"type", "name", *ALLOWED[kind]}):
            yield f"An order of type {kind} takes no {', '.join(extra)}."

    def body(self, recorded: Object, properties: Json) -> Json:
        meta = super().body(recorded, properties) | {MARKER: recorded.marker}
        return {"type": properties.get("type"), "meta": meta}

    def fault(self, seen: Json) -> str | None:
        if fault := super().fault(seen):
            return f"{fault}: {seen.get('error_status_code')} - {seen.get('error_reason')}"
        return None

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        if seen := super().observe(cloud, recorded):
            seen["meta"] = {key: it for key, it in seen["meta"].items() if "phrase" not in key}
        return seen

    def before_create(self, context: Context) -> Json:
        return {}

    def find(self, context: Context) -> Sequence[str]:
        """Unlike Barbican's other objects, an order has room for a marker."""
        marker = context.object.marker
        listed = self.api(context).list("/orders", "orders", params={"meta": marker, "limit": 100})
        return [item["order_ref"] for item in listed if item["meta"].get(MARKER) == marker]

    def settle(self, context: Context) -> Steps:
        yield from self.until_ready(context)
        # Only a text that Stoker knows can be masked in the events of those who use it.
        if private_key := _generated("private_key", context):
            yield Remember({"private_key": private_key})
