"""Types that Heat has retired, and accepts only so that old stacks can be updated and deleted."""

from collections.abc import Iterator

from stoker.resources.elsewhere import unsupported_service
from stoker.resources.heat.values import Nothing

_LBAAS_V2 = "HealthMonitor L7Policy L7Rule Listener LoadBalancer Pool PoolMember"
_SAHARA = "Cluster ClusterTemplate DataSource ImageRegistry Job JobBinary NodeGroupTemplate"

SUCCESSORS: dict[str, str | None] = {
    **{f"OS::Neutron::LBaaS::{name}": f"OS::Octavia::{name}" for name in _LBAAS_V2.split()},
    **{
        f"OS::Neutron::{name}": f"OS::Octavia::{name}"
        for name in ("HealthMonitor", "LoadBalancer", "Pool", "PoolMember")
    },
    **{f"OS::Sahara::{name}": None for name in _SAHARA.split()},
    "OS::Aodh::CombinationAlarm": "OS::Aodh::CompositeAlarm",
    "OS::Designate::Domain": "OS::Designate::Zone",
    "OS::Designate::Record": "OS::Designate::RecordSet",
    "OS::Glance::Image": "OS::Glance::WebImage",
    "OS::Heat::HARestarter": None,
    "OS::Magnum::Bay": "OS::Magnum::Cluster",
    "OS::Monasca::AlarmDefinition": "OS::Aodh::GnocchiAggregationByResourcesAlarm",
    "OS::Monasca::Notification": None,
    "OS::Senlin::Cluster": "OS::Heat::AutoScalingGroup",
    "OS::Senlin::Node": "OS::Nova::Server",
    "OS::Senlin::Policy": "OS::Heat::ScalingPolicy",
    "OS::Senlin::Profile": None,
    "OS::Senlin::Receiver": "OS::Heat::ScalingPolicy",
    "OS::Vitrage::Template": None,
}


class Placeholder(Nothing):
    support = "HIDDEN"

    def caution(self) -> str:
        advice = f"Use {self.successor}." if self.successor else "It has no successor."
        if service := unsupported_service(self.successor or ""):
            advice = (
                f"Its successor {self.successor} needs {service}, which Stoker does not support."
            )
        return f"{self.name} is only a placeholder, as in Heat: nothing will be created. {advice}"


def placeholders() -> Iterator[type[Placeholder]]:
    for name, successor in SUCCESSORS.items():
        facts = {
            "name": name,
            "successor": successor,
            "needs_service": "alarming" if name.startswith("OS::Aodh::") else None,
            "__doc__": "Retired. It takes any properties, and creates nothing.",
        }
        yield type(name.replace("::", ""), (Placeholder,), facts)
