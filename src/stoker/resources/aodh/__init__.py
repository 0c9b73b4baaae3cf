"""Aodh: alarms, which call webhooks."""
