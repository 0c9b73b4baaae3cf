"""Settings, and the wiring of everything into one running service."""
