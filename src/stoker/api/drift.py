"""Drift, repair and self-healing."""

from stoker.api.routing import Routes

routes = Routes()
