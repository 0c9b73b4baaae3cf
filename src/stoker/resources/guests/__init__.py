"""Types that guests take part in: boot data, configs, deployments and wait conditions."""
