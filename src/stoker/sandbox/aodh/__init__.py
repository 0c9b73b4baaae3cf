"""The simulated Aodh."""
