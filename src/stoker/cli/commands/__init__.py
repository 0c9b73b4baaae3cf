"""The commands and their arguments. Each imports its code when it runs, so help is quick."""
