"""Types that stand for a setting on another object, and have no id of their own in Neutron."""

from collections.abc import Sequence
from dataclasses import replace

from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.steps import Remember
from stoker.model.types import ResourceType
from stoker.resources import lookalikes


class LinkType(ResourceType):
    service = "network"

    def link_id(self, context: Context) -> str:
        """The physical id that a create gives it."""
        return context.object.id

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        """The setting, or None if Neutron does not have it."""
        raise NotImplementedError

    def let_go(self) -> Remember:
        """Ends a delete after which `read` would still find something."""
        return Remember({"deleted": True})

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        return None if recorded.data.get("deleted") else self.read(cloud, recorded)

    def find(self, context: Context) -> Sequence[str]:
        return lookalikes.newer(context, self.alike(context))

    def alike(self, context: Context) -> Sequence[str]:
        """Its id, if Neutron has the setting that a create would make."""
        link_id = self.link_id(context)
        supposed = replace(context.object, physical_id=link_id, properties=context.properties)
        return () if self.read(context.cloud, supposed) is None else [link_id]
