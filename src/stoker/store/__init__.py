"""Everything that Stoker keeps. All SQL is here."""
