"""OS::Nova::ServerGroup."""

from collections.abc import Iterator, Sequence

from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import List, Map, Number, String
from stoker.model.types import Created
from stoker.resources.rest import RestType

ONE_POLICY = "2.64"  # the microversion that brought rules, and replaced the list of policies


class ServerGroup(RestType):
    """Keeps servers together or apart. A server joins with the scheduler hint `group`."""

    name = "OS::Nova::ServerGroup"
    quota = "compute/server_groups"
    service = "compute"
    path = "/os-server-groups"
    key = "server_group"
    properties = {
        "name": String("Its name. By default one is generated."),
        "policies": List(
            "One policy. A soft one is only a preference.",
            default=["anti-affinity"],
            of=String(),
            choices=("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"),
        ),
        "rules": Map(
            "Limits on an anti-affinity policy.",
            of={"max_server_per_host": Number("How many members may share a host.")},
        ),
    }

    def check(self, properties: Json) -> Iterator[str]:
        if properties["policies"] is not UNKNOWN and not properties["policies"]:
            yield '"policies" must name a policy.'

    def normalize(self, properties: Json) -> Json:
        return {key: value for key, value in properties.items() if value not in ("", {})}

    def before_create(self, context: Context) -> Json:
        """A group cannot be renamed and has no room for a marker, so it is known by being new."""
        return {"namesakes": self._namesakes(context)} if "name" in context.properties else {}

    def find(self, context: Context) -> Sequence[str]:
        if context.object.physical_id and "name" in context.properties:
            return ()  # a further namesake may well be someone else's
        older = context.data.get("namesakes", ())
        new = (group for group in self._namesakes(context) if group not in older)
        return [group for group in new if not context.home.find(group)][:1]

    def create(self, context: Context) -> Created:
        api, group = self.api(context), self.body(context.object, context.properties)
        if api.supports(ONE_POLICY):
            group["policy"] = group.pop("policies")[0]
        seen = api.post(self.path, {self.key: group})[self.key]
        return Created(seen["id"], seen)

    def _namesakes(self, context: Context) -> list[str]:
        name = context.properties.get("name", context.object.name)
        groups = self.api(context).list(self.path, self.list_key)
        return [group["id"] for group in groups if group["name"] == name]
