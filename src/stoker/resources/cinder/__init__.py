"""Volumes, and the rest of what Cinder provides."""
