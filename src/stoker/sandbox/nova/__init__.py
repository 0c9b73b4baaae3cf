"""The compute service, API v2.1."""
