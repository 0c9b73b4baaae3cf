"""CloudFormation's types, carried out on OpenStack."""
