"""The identity service, API v3."""
