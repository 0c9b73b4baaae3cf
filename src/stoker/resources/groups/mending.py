"""Replaces a group's dead members, and visits no other."""

from collections.abc import Collection

from stoker.model.context import Context
from stoker.model.steps import Nest, Steps
from stoker.resources.groups.base import Group


def mend(group: Group, context: Context, dead: Collection[str]) -> Steps:
    """Each keeps its name and its recipe. An alarm interrupts it, as it may take them away."""
    roster = group.roster(context)
    seated = list(roster.versions)
    if names := [name for name in seated if name in dead]:
        yield from group.after_change(context, [name for name in seated if name not in names])
        if not (yield Nest(roster.child(seated, group.define), names)):
            return False
        yield from group.after_change(context, seated)
    return True
