"""The pages in which users watch and change their stacks."""
