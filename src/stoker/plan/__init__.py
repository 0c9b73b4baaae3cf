"""The planner. Pure: desired, recorded and observed state give changes and their order."""
