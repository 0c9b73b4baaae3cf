"""The types that Heat has for services that Stoker leaves out."""

_TYPES = {
    "Blazar": "Host Lease",
    "Ironic": "Port",
    "Magnum": "BayModel Cluster ClusterTemplate",
    "Manila": "SecurityService Share ShareNetwork ShareType",
    "Mistral": "CronTrigger ExternalResource Workflow",
    "Trove": "Cluster Instance",
    "Zaqar": "MistralTrigger Queue SignedQueueURL Subscription",
    "Zun": "Container",
}
OTHER_SERVICES = tuple(_TYPES)
OTHER_TYPES = {
    f"OS::{service}::{name}": service for service, names in _TYPES.items() for name in names.split()
}
ADMIN_ONLY = ("OS::Blazar::Host", "OS::Manila::ShareType")
HIDDEN = ("OS::Magnum::BayModel",)
OTHER_CONSTRAINTS = (
    "blazar.reservation",
    "ironic.node",
    "ironic.portgroup",
    "magnum.cluster_template",
    "manila.share_network",
    "manila.share_snapshot",
    "manila.share_type",
    "mistral.workflow",
    "trove.flavor",
    "zaqar.queue",
)


def unsupported_service(type_name: str) -> str | None:
    return OTHER_TYPES.get(type_name)


def is_admin_only(type_name: str) -> bool:
    """Heat tells a member that these are forbidden before it looks for their service."""
    return type_name in ADMIN_ONLY


def is_of_other_service(constraint: str) -> bool:
    return constraint in OTHER_CONSTRAINTS
