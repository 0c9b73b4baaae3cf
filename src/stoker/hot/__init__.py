"""The template language. Pure: no cloud, no store, no clock."""
