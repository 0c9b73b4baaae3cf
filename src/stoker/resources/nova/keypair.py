"""OS::Nova::KeyPair."""

import datetime
from collections.abc import Collection, Mapping, Sequence

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from stoker.cloud.api import segment
from stoker.cloud.errors import CloudError
from stoker.hot.constraints import Length
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Footprint
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, String
from stoker.model.steps import Note, Remember, Steps
from stoker.model.types import Created, ResourceType
from stoker.resources import lookalikes
from stoker.resources.nova.calls import nova

KEY_BITS = 3072  # of RSA, which old guests accept and which Windows passwords need
WIDER_NAMES = "2.92"  # the microversion that lets a name have "@" and "."
LACKING = "lacking"
CERTIFICATE_LIFE = datetime.timedelta(days=3650)


class KeyPair(ResourceType):
    """A public key that servers can be told to trust. Given none, Stoker generates a pair."""

    name = "OS::Nova::KeyPair"
    service = "compute"
    properties = {
        "name": String(
            "Its name, unique for the user.", required=True, constraints=[Length(1, 255)]
        ),
        "public_key": String("The key to import. By default a pair is generated."),
        "save_private_key": Boolean("Keep the generated private key.", default=False),
        "type": String("The kind of key. By default it is ssh.", choices=("ssh", "x509")),
        "user": String("Whose it is, for admins.", custom="keystone.user"),
    }
    attributes = {
        "public_key": Attribute("string", "The public key."),
        "private_key": Attribute(
            "string",
            "The generated private key, if it was saved.",
            read=lambda context: context.data.get("private_key", ""),
            secret=True,
        ),
    }

    def normalize(self, properties: Json) -> Json:
        return {"type": "ssh"} | {key: value for key, value in properties.items() if value != ""}

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return {} if "user" in properties else {"compute/key_pairs": 1}  # each user has a quota

    def wants(self, properties: Json) -> Collection[str]:
        owner, name = properties.get("user", ""), properties.get("name")
        return [f"keypair/{owner}/{name}"] if name and is_known([owner, name]) else []

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        """A pair is one user's. Another member, who cannot see it, lacks only a copy of it."""
        if recorded.data.get("deleted"):
            return None
        found, before = _read(cloud, str(recorded.physical_id), recorded.properties), recorded.seen
        if "user" in recorded.properties or before.get("user_id") in (None, cloud.user_id):
            return found
        return found if found and _same_key(found, before) else before | {LACKING: True}

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return ["user"] if recorded.seen.get(LACKING) else []

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        """Servers that this member's operations make need the key under the member's own name."""
        if (seen := context.seen).get(LACKING):
            users = {*context.data.get("users", ()), seen["user_id"], context.cloud.user_id}
            yield Remember({"users": sorted(users)})
            _import(
                context,
                {"name": context.id, "type": seen["type"], "public_key": seen["public_key"]},
            )

    def find(self, context: Context) -> Sequence[str]:
        return lookalikes.newer(context, _alike(context))

    def before_create(self, context: Context) -> Json:
        """The pair is on disk before Nova hears of it, so a lost reply does not lose the key."""
        wanted = context.properties
        if "public_key" in wanted or "public_key" in context.data:
            revived = {"deleted": False} if context.data.get("deleted") else {}
            return revived | lookalikes.noted(context, _alike(context))
        public, private = _generate(wanted["type"], context.object.id, context.now)
        return {"public_key": public, "private_key": private if wanted["save_private_key"] else ""}

    def create(self, context: Context) -> Created:
        wanted = context.properties
        pair = {"name": wanted["name"], "type": wanted["type"], "public_key": _public_key(context)}
        return Created(wanted["name"], _import(context, pair | _owner(wanted)))

    def delete(self, context: Context) -> Steps:
        users = {*context.data.get("users", ()), context.seen.get("user_id", context.cloud.user_id)}
        if "user" in context.object.properties or users <= {context.cloud.user_id}:
            nova(context).delete(_url(context.id), params=_owner(context.object.properties))
            return
        for user in sorted(users):
            if not _delete_copy(context, user):
                yield Note(
                    f"User {user} keeps the key pair: only that user or an admin can delete it"
                )
        yield Remember({"deleted": True})


def _alike(context: Context) -> Sequence[str]:
    name = context.properties["name"]
    found = _read(context.cloud, name, context.properties)
    return [name] if found and found["public_key"].strip() == _public_key(context) else []


def _import(context: Context, pair: Json) -> Json:
    api = nova(context)
    newer = (
        {"microversion": WIDER_NAMES}
        if {"@", "."} & set(pair["name"]) and api.supports(WIDER_NAMES)
        else {}
    )
    return dict(api.post("/os-keypairs", {"keypair": pair}, **newer)["keypair"])


def _delete_copy(context: Context, user: str) -> bool:
    """False if Nova forbids it. Another key of the same name is left alone."""
    try:
        found = _read(context.cloud, context.id, {"user": user})
        if found and _same_key(found, context.seen):
            nova(context).delete(_url(context.id), params={"user_id": user})
    except CloudError as error:
        if error.status != 403:
            raise
        return False
    return True


def _same_key(one: Json, other: Json) -> bool:
    return bool(one["public_key"].strip() == other["public_key"].strip())


def _url(name: str) -> str:
    return f"/os-keypairs/{segment(name)}"


def _owner(properties: Json) -> Json:
    return {"user_id": properties["user"]} if "user" in properties else {}


def _read(cloud: Cloud, name: str, properties: Json) -> Json | None:
    reply = cloud.api("compute").read(_url(name), params=_owner(properties))
    return reply["keypair"] if reply else None


def _public_key(context: Context) -> str:
    return str(context.properties.get("public_key") or context.data["public_key"]).strip()


def _generate(kind: str, subject: str, now: float) -> tuple[str, str]:
    """The public and the private key."""
    key = rsa.generate_private_key(65537, KEY_BITS)
    private = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    if kind == "x509":
        return _certificate(key, subject, now), private.decode()
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return f"{public.decode()} Generated-by-Stoker", private.decode()


def _certificate(key: rsa.RSAPrivateKey, subject: str, now: float) -> str:
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)])
    start = datetime.datetime.fromtimestamp(now, datetime.UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number()
    ).add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
    builder = builder.not_valid_before(start).not_valid_after(start + CERTIFICATE_LIFE)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()
