"""`stoker demo`: live stacks in a throwaway sandbox, with each claim checked against it."""
