"""Octavia: load balancers, what hangs on them, and what operators offer for them."""
