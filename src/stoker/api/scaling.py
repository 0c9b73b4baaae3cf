"""Scaling by hand, and the receipts of signals."""

from stoker.api.routing import Routes

routes = Routes()
