"""The resource types, by service."""
