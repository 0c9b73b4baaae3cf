"""Whether the project's quotas leave room for a plan."""

from dataclasses import dataclass
from functools import partial

from stoker.cloud.errors import CloudError
from stoker.cloud.quotas import Quota, read_quotas
from stoker.cloud.services import SERVICES
from stoker.engine.demand import Reckoning
from stoker.hot.problems import Problem
from stoker.service.plans import Plan

# Where a quota's name is not the word for what it counts.
NOUNS = {
    "ram": "MiB of RAM",
    "gigabytes": "GiB of volumes",
    "floatingip": "floating IPs",
    "key_pairs": "key pairs",
}


@dataclass(frozen=True)
class Need:
    name: str  # "SERVICE/NAME"
    used: int  # by the whole project, now
    needed: int  # by the whole project, at the plan's peak
    limit: int

    @property
    def exceeded(self) -> bool:
        return self.needed > self.limit

    @property
    def message(self) -> str:
        name = self.name.partition("/")[2]
        noun = NOUNS.get(name) or name.replace("_", " ").removesuffix("s") + "s"
        noun = noun.removesuffix("s") if self.needed == 1 and " of " not in noun else noun
        return f"needs {self.needed} {noun}, the quota allows {self.limit}"


def needs(plan: Plan) -> tuple[list[Need], list[Problem]]:
    """Each limited quota that the plan takes more of, and warnings of what was not checked."""
    view, reckoning = plan.view, Reckoning(plan.view)
    peak = +reckoning.of(plan.nodes).peak
    doubts = [
        f"The quota check leaves out {path}: {plan.secrets.scrub(why)}."
        for why, path in reckoning.doubts.items()
    ]
    quotas: dict[str, Quota] = {}
    for service in sorted({name.partition("/")[0] for name in peak}):
        try:
            found = view.runtime.patience.read(partial(read_quotas, view.cloud, [service]))
            why = "the cloud does not tell it"
        except CloudError as error:
            found, why = {}, str(error)
        if not found:
            title = SERVICES[service].title if service in SERVICES else service
            doubts.append(f"The quota of {title} was not checked: {why}.")
        quotas |= found
    counted = [
        Need(name, quota.used, quota.used + peak[name], quota.limit)
        for name, quota in sorted(quotas.items())
        if quota.limit is not None and name in peak
    ]
    return counted, [Problem(doubt, warning=True) for doubt in doubts]
