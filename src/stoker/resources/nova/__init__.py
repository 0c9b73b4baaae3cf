"""Servers, and the rest of what Nova provides."""
