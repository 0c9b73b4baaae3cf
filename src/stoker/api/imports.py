"""Taking over stacks from Heat, and objects that were made by hand."""

from stoker.api.routing import Routes

routes = Routes()
