"""Whether the process is alive and ready, and its metrics."""

from stoker.api.routing import Routes

routes = Routes()
