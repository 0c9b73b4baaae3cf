"""Every route of the API."""

from stoker.api import (
    about,
    actions,
    catalog,
    events,
    listing,
    plans,
    previews,
    resources,
    snapshots,
    software,
    stacks,
)
from stoker.api.guests import cfn, identity
from stoker.api.routing import Route

ROUTES: list[Route] = [
    *about.routes,
    *actions.routes,
    *catalog.routes,
    *cfn.routes,
    *events.routes,
    *identity.routes,
    *listing.routes,
    *plans.routes,
    *previews.routes,
    *resources.routes,
    *snapshots.routes,
    *software.routes,
    *stacks.routes,
]
