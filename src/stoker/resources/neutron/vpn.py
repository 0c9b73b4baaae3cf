"""Site-to-site IPsec."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, List, Map, String
from stoker.model.steps import Note, Steps
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType, SealedType, has_extension

AES_MODES = ("", "-ctr", *(f"-{mode}-{size}" for mode in ("ccm", "gcm") for size in (8, 12, 16)))
CIPHERS = ("3des", *(f"aes-{bits}{mode}" for bits in (128, 192, 256) for mode in AES_MODES))
SECURITY = {
    "auth_algorithm": String(
        "The hash. On a cloud that has dropped sha1, sha256 takes its place.",
        default="sha1",
        choices=("sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"),
    ),
    "encryption_algorithm": String("The cipher.", default="aes-128", choices=CIPHERS),
    "pfs": String(
        "The Diffie-Hellman group for forward secrecy.",
        default="group5",
        choices=[f"group{number}" for number in (2, 5, *range(14, 32))],
    ),
    "lifetime": Map(
        "How long a key lasts.",
        of={
            "units": String("The unit.", default="seconds", choices=("seconds", "kilobytes")),
            "value": Integer("How many of them.", default=3600),
        },
    ),
}


class VPNService(SealedType):
    """The local end of a VPN: a router, and the subnet behind it."""

    name = "OS::Neutron::VPNService"
    carries_traffic = True
    path, key = "/vpn/vpnservices", "vpnservice"
    extension = "vpnaas"
    properties = {
        **declare.NAMED,
        "admin_state_up": declare.ADMIN_STATE,
        "subnet": declare.reference("subnet", "The local subnet.", required=True),
        "router": declare.reference("router", "The router.", required=True),
        "subnet_id": declare.older_spelling("subnet"),
        "router_id": declare.older_spelling("router"),
    }
    attributes = {
        **declare.echoed(properties, "name", "description", "admin_state_up"),
        **declare.OWNED,
        "status": declare.STATUS_ATTRIBUTE,
        "subnet_id": Attribute("string", "The id of the local subnet."),
        "router_id": Attribute("string", "The id of the router."),
    }

    def needs(self, properties: Json) -> Iterable[str]:
        router = properties.get("router")
        return [keys.interfaces_of(router), keys.gateway_of(router)]


class Policy(NeutronType):
    extension = "vpnaas"
    resets = {"lifetime": {"units": "seconds", "value": 3600}}

    def outgoing(self, context: Context, fields: Json) -> Json:
        if fields.get("auth_algorithm") == "sha1" and has_extension(
            context.cloud, "vpn-no-sha1-3des"
        ):
            return fields | {"auth_algorithm": "sha256"}
        return fields

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        if _hash_was_raised(context.properties, context.seen):
            yield Note("This cloud has dropped sha1, so the policy uses sha256")

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        found = dict(super().drift(recorded))
        if _hash_was_raised(recorded.properties, recorded.seen):
            found.pop("auth_algorithm", None)
        return found


def _hash_was_raised(properties: Json, seen: Json) -> bool:
    return (properties.get("auth_algorithm"), seen.get("auth_algorithm")) == ("sha1", "sha256")


class IKEPolicy(Policy):
    """How the two ends of a VPN agree on keys."""

    name = "OS::Neutron::IKEPolicy"
    path, key, list_key = "/vpn/ikepolicies", "ikepolicy", "ikepolicies"
    properties = {
        **declare.NAMED,
        **{name: replace(declared, update=True) for name, declared in SECURITY.items()},
        "phase1_negotiation_mode": String("The mode of phase 1.", default="main", choices=["main"]),
        "ike_version": String(
            "The version of IKE.", default="v1", choices=("v1", "v2"), update=True
        ),
    }
    attributes = declare.echoed(properties) | declare.OWNED


class IPsecPolicy(Policy):
    """How a VPN protects its traffic."""

    name = "OS::Neutron::IPsecPolicy"
    path, key, list_key = "/vpn/ipsecpolicies", "ipsecpolicy", "ipsecpolicies"
    properties = {
        **declare.NAMED,
        **SECURITY,
        "transform_protocol": String(
            "The protocol.", default="esp", choices=("esp", "ah", "ah-esp")
        ),
        "encapsulation_mode": String(
            "How packets are wrapped.", default="tunnel", choices=("tunnel", "transport")
        ),
    }
    attributes = declare.echoed(properties) | declare.OWNED


class IPsecSiteConnection(NeutronType):
    """A tunnel from a VPN service to a peer."""

    name = "OS::Neutron::IPsecSiteConnection"
    carries_traffic = True
    path, key = "/vpn/ipsec-site-connections", "ipsec_site_connection"
    extension = "vpnaas"
    busy_states = ("PENDING_CREATE",)
    properties = {
        **declare.NAMED,
        "admin_state_up": declare.ADMIN_STATE,
        "vpnservice_id": String("The id of the VPN service.", required=True),
        "ikepolicy_id": String("The id of the IKE policy.", required=True),
        "ipsecpolicy_id": String("The id of the IPsec policy.", required=True),
        "peer_address": String("The peer's address or host name.", required=True),
        "peer_id": String("What the peer calls itself.", required=True),
        "peer_cidrs": List(
            "The ranges behind the peer.",
            of=String(custom="net_cidr"),
            required=True,
            unordered=True,
        ),
        "psk": String("The key that both ends share.", required=True, secret=True),
        "mtu": Integer("The largest packet, in bytes.", default=1500),
        "initiator": String(
            "Whether this end may open the tunnel.",
            default="bi-directional",
            choices=("bi-directional", "response-only"),
        ),
        "dpd": Map(
            "How a dead peer is noticed.",
            of={
                "actions": String(
                    "What to do then.",
                    default="hold",
                    choices=("clear", "disabled", "hold", "restart", "restart-by-peer"),
                    field="action",
                ),
                "interval": Integer("Seconds between probes.", default=30),
                "timeout": Integer("Seconds of silence that mean death.", default=120),
            },
        ),
    }
    attributes = {
        **declare.echoed(properties),
        **declare.OWNED,
        "status": declare.STATUS_ATTRIBUTE,
        "auth_mode": Attribute("string", "How the ends prove who they are."),
        "route_mode": Attribute("string", "How routes are learnt."),
    }
