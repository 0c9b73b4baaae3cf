"""The HTTP routes. Heat's wire shapes live here and nowhere else."""
