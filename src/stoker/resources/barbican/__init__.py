"""Barbican: secrets, containers of them, and orders for keys."""
