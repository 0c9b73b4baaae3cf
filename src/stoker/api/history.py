"""A stack's revisions, going back to one, and why it is as it is."""

from stoker.api.routing import Routes

routes = Routes()
