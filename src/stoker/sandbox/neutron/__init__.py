"""The networking service, API v2.0."""
