"""What Keystone's types share."""

from collections.abc import Collection, Mapping, Sequence

from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Boolean, String
from stoker.resources.rest import RestType

# Keystone cannot list by id, and its directory may be vast: a few reads are cheaper.
WORTH_A_LISTING = 10

NAME = String("Its name. By default one is generated.", update=True)
ENABLED = Boolean("Whether it can be used.", default=True, update=True)
DESCRIPTION = String("What it is for.", update=True)
DOMAIN = String(
    "Its domain. Keystone refuses to move it to another.",
    default="default",
    update=True,
    custom="keystone.domain",
    field="domain_id",
)


class KeystoneType(RestType):
    service = "identity"
    admin_only = True
    update_method = "patch"
    marker_field = "stoker_marker"  # Keystone keeps fields that it does not know
    unique_by: str | None = "name"  # within its domain, if it has one

    def collection(self, properties: Json) -> str:
        return f"/{self.list_key}"

    def normalize(self, properties: Json) -> Json:
        return {
            name: value
            for name, value in properties.items()
            if value not in ("", []) or self.properties[name].default is not None
        }

    def wants(self, properties: Json) -> Collection[str]:
        domain, name = properties.get("domain", ""), properties.get(self.unique_by or "")
        if not name or not is_known([domain, name]):
            return ()
        return [f"{self.key}/{domain}/{name.lower()}"]

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        if len(recorded) < WORTH_A_LISTING:
            return {}
        listed: dict[str, Json] = {}
        for domain in {item.properties.get("domain") for item in recorded}:
            listed |= {item["id"]: item for item in self._list(cloud, {"domain_id": domain})}
        return listed

    def find(self, context: Context) -> Sequence[str]:
        body = self.body(context.object, context.properties)
        narrowed = {field: body.get(field) for field in ("name", "domain_id")}
        listed = self._list(context.cloud, narrowed if self.unique_by == "name" else {})
        return [it["id"] for it in listed if it.get(self.marker_field) == context.object.marker]

    def _list(self, cloud: Cloud, filters: Json) -> list[Json]:
        params = {field: value for field, value in filters.items() if value}
        return list(cloud.api(self.service).list(self.collection({}), self.list_key, params=params))
