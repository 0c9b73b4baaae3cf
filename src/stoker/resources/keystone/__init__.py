"""Keystone: the directory, role assignments and the catalog."""
