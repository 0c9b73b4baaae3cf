"""Named sets of secrets."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from stoker.cloud.references import path_of
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, List, Map, String
from stoker.resources.barbican.base import BARBICAN, NAME, STATUS, BarbicanType

SecretRef = partial(String, custom="barbican.secret")
PRIVATE_KEY = {
    "private_key_ref": SecretRef("The secret with the private key."),
    "private_key_passphrase_ref": SecretRef("The secret with the private key's passphrase."),
}


def secret_refs(container: Json) -> Json:
    return {item["name"]: item["secret_ref"] for item in container.get("secret_refs", ())}


def _consumers(context: Context) -> Any:
    return context.cloud.api(BARBICAN).get(path_of("container", context.id)).get("consumers", [])


class ContainerType(BarbicanType):
    noun = "container"
    container_type: str
    attributes = {
        "status": STATUS,
        "container_ref": Attribute("string", "Its URL."),
        "secret_refs": Attribute(
            "map", "The URLs of its secrets, by name.", lambda context: secret_refs(context.seen)
        ),
        "consumers": Attribute("list", "Those who have said that they use it.", _consumers),
    }

    def members(self, properties: Json) -> list[tuple[str, str]]:
        """The name and the URL of each secret."""
        return [(key.removesuffix("_ref"), it) for key, it in properties.items() if key != "name"]

    def check(self, properties: Json) -> Iterable[str]:
        known = [ref for _, ref in self.members(properties) if isinstance(ref, str)]
        if len(set(known)) < len(known):
            yield "Duplicate refs are not allowed."

    def body(self, recorded: Object, properties: Json) -> Json:
        return {
            "name": properties.get("name", recorded.name),
            "type": self.container_type,
            "secret_refs": [
                {"name": key, "secret_ref": it} for key, it in self.members(properties)
            ],
        }

    def has_content(self, context: Context, item: Json) -> bool:
        wanted = dict(self.members(context.properties))
        return item["type"] == self.container_type and secret_refs(item) == wanted


class GenericContainer(ContainerType):
    """Any secrets, each under a name."""

    name = "OS::Barbican::GenericContainer"
    container_type = "generic"
    properties = {
        "name": NAME,
        "secrets": List(
            "Its secrets.",
            of=Map(
                of={
                    "name": String("Its name in the container.", required=True),
                    "ref": SecretRef("The secret.", required=True),
                }
            ),
            unordered=True,
        ),
    }

    def members(self, properties: Json) -> list[tuple[str, str]]:
        secrets = properties.get("secrets", ())
        known = () if secrets is UNKNOWN else secrets
        return [(item["name"], item["ref"]) for item in known if item is not UNKNOWN]


class CertificateContainer(ContainerType):
    """A certificate with its key and chain, as a load balancer needs for TLS."""

    name = "OS::Barbican::CertificateContainer"
    container_type = "certificate"
    properties = {
        "name": NAME,
        "certificate_ref": SecretRef("The secret with the certificate."),
        "intermediates_ref": SecretRef("The secret with the chain of certificates."),
        **PRIVATE_KEY,
    }


class RSAContainer(ContainerType):
    """A pair of RSA keys."""

    name = "OS::Barbican::RSAContainer"
    container_type = "rsa"
    properties = {
        "name": NAME,
        "public_key_ref": SecretRef("The secret with the public key."),
        **PRIVATE_KEY,
    }
