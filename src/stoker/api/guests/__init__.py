"""Routes for guests and alarms, which bring credentials that Stoker itself gave out."""
