"""OS::Nova::KeyPair."""

import datetime
from collections.abc import Collection, Sequence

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
from stoker.hot.constraints import Length
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Footprint
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, String
from stoker.model.steps import Steps
from stoker.model.types import Created, ResourceType
from stoker.resources.nova.calls import nova

KEY_BITS = 3072  # of RSA, which old guests accept and which Windows passwords need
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
        return _read(cloud, str(recorded.physical_id), recorded.properties)

    def find(self, context: Context) -> Sequence[str]:
        name = context.properties["name"]
        found = _read(context.cloud, name, context.properties)
        return [name] if found and found["public_key"].strip() == _public_key(context) else []

    def before_create(self, context: Context) -> Json:
        """The pair is on disk before Nova hears of it, so a lost reply does not lose the key."""
        wanted = context.properties
        if "public_key" in wanted or "public_key" in context.data:
            return {}
        public, private = _generate(wanted["type"], context.object.id, context.now)
        return {"public_key": public, "private_key": private if wanted["save_private_key"] else ""}

    def create(self, context: Context) -> Created:
        wanted = context.properties
        pair = {"name": wanted["name"], "type": wanted["type"], "public_key": _public_key(context)}
        seen = nova(context).post("/os-keypairs", {"keypair": pair | _owner(wanted)})["keypair"]
        return Created(wanted["name"], seen)

    def delete(self, context: Context) -> Steps:
        nova(context).delete(_url(context.id), params=_owner(context.object.properties))
        yield from ()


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
