"""Protecting resources, and lifting that."""

from stoker.api.routing import Routes

routes = Routes()
