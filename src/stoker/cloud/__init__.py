"""Connections to OpenStack: credentials, requests, name look-ups and error classes."""
