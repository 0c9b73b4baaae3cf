"""What the console shows: graphs, timelines and groups."""

from stoker.api.routing import Routes

routes = Routes()
