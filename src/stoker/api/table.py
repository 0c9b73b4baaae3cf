"""Every route of the API."""

from stoker.api import (
    about,
    actions,
    catalog,
    drift,
    events,
    health,
    history,
    imports,
    listing,
    overview,
    plans,
    previews,
    protection,
    receipts,
    resources,
    scaling,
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
    *drift.routes,
    *events.routes,
    *health.routes,
    *history.routes,
    *identity.routes,
    *imports.routes,
    *listing.routes,
    *overview.routes,
    *plans.routes,
    *previews.routes,
    *protection.routes,
    *resources.routes,
    *scaling.routes,
    *receipts.routes,
    *snapshots.routes,
    *software.routes,
    *stacks.routes,
]
