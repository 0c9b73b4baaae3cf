"""The reconcile loop, and its dispatch."""
