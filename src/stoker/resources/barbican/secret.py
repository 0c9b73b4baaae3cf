"""OS::Barbican::Secret."""

import base64
from collections.abc import Collection, Iterable

from stoker.hot.constraints import Range
from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, String
from stoker.resources.barbican.base import (
    BARBICAN,
    EXPIRATION,
    NAME,
    STATUS,
    BarbicanType,
    payload_of,
)

TEXT, BINARY = "text/plain", "application/octet-stream"
SECRET_TYPES = ("symmetric", "public", "private", "certificate", "passphrase", "opaque")


class Secret(BarbicanType):
    """A key, password or certificate that Barbican keeps."""

    name = "OS::Barbican::Secret"
    noun = "secret"
    properties = {
        "name": NAME,
        "payload": String("The secret itself.", secret=True),
        "payload_content_type": String("By default it is text.", choices=(TEXT, BINARY)),
        "payload_content_encoding": String("Binary payloads need it.", choices=["base64"]),
        "secret_type": String("What kind of secret it is.", default="opaque", choices=SECRET_TYPES),
        "expiration": EXPIRATION,
        "algorithm": String("The algorithm that it is for, as a note."),
        "bit_length": Integer("Its length, as a note.", constraints=[Range(0)]),
        "mode": String("The mode of the algorithm, as a note."),
    }
    attributes = {
        "status": STATUS,
        "decrypted_payload": Attribute(
            "string",
            "The secret itself; in base64 if it is not text.",
            lambda context: payload_of(context.cloud.api(BARBICAN), context.id),
            secret=True,
        ),
    }

    def check(self, properties: Json) -> Iterable[str | Problem]:
        content_type, payload = (
            properties.get("payload_content_type"),
            properties.get("payload", ""),
        )
        encoded = "payload_content_encoding" in properties
        if isinstance(content_type, str) and payload == "":
            yield "payload_content_type cannot be specified without payload"
        if content_type == BINARY and not encoded:
            yield f"The payload_content_type {BINARY} needs a payload_content_encoding"
        elif content_type == BINARY and isinstance(payload, str) and _decoded(payload) is None:
            yield Problem("It is not valid base64", Place(path="payload"))
        elif properties.get("payload_content_encoding") == "base64" and content_type not in (
            BINARY,
            UNKNOWN,
        ):
            yield f"payload_content_encoding needs the payload_content_type {BINARY}"

    def normalize(self, properties: Json) -> Json:
        given = super().normalize(properties)
        return {"payload_content_type": TEXT} | given if "payload" in given else given

    def stored_name(self, name: str) -> str:
        return name.strip()

    def has_content(self, context: Context, item: Json) -> bool:
        notes = ("secret_type", "algorithm", "bit_length", "mode")
        if any(item.get(name) != context.properties.get(name) for name in notes):
            return False
        stored = payload_of(self.api(context), item["secret_ref"]) or ""
        return stored.strip() in (text.strip() for text in _spellings(context.properties))

    def secrets(self, recorded: Object) -> Iterable[str]:
        return _spellings(recorded.properties)

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return [Disruption.DATA_LOSS]


def _decoded(payload: str) -> bytes | None:
    try:
        return base64.b64decode(payload)
    except ValueError:
        return None


def _spellings(properties: Json) -> list[str]:
    """The payload as it is given, and as it may be read back."""
    if not isinstance(payload := properties.get("payload", ""), str):
        return []
    if properties.get("payload_content_type") != BINARY:
        return [payload, payload.strip()]
    content = _decoded(payload) or b""
    return [payload, base64.b64encode(content).decode(), content.decode(errors="replace")]
