"""Groups: nested stacks of members that are made from one definition."""
