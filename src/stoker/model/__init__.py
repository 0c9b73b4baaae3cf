"""Frozen records, and the protocol that resource types implement."""
