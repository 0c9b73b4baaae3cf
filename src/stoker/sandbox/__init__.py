"""A simulated OpenStack, behind OpenStack's own HTTP APIs."""
