"""Stoker runs OpenStack Heat templates, and makes changing a live stack safe."""
