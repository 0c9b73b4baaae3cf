"""What must be left alone: neither changed, replaced nor deleted."""

from dataclasses import dataclass, field

from stoker.model.records import Resource, new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Protection:
    """It names the resource as it was when it was protected, and a move never rewrites it."""

    id: str = field(default_factory=new_id)
    root_id: str
    stack_id: str
    resource: str | None = None  # none for the whole stack
    resource_created_at: float | None = None  # tells it from a later resource of the same name
    author: str = ""
    created_at: float

    def is_of(self, resource: Resource) -> bool:
        places = [(resource.stack_id, resource.name)]
        places += [(each.stack_id, each.resource) for each in resource.former]
        same = self.resource_created_at in (None, resource.created_at)
        return same and (self.stack_id, self.resource) in places
