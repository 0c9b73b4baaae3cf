"""Pieces of templates that many tests use."""


def hot(resources, outputs=None, **sections):
    return {
        "heat_template_version": "2021-04-16",
        "resources": resources,
        "outputs": {name: {"value": value} for name, value in (outputs or {}).items()},
        **sections,
    }


def ref(name):
    return {"get_resource": name}


def attr(*path):
    return {"get_attr": list(path)}


def resource(kind, /, **properties):
    return {"type": kind, "properties": properties}


def port(**properties):
    return resource("OS::Neutron::Port", **{"network": "private"} | properties)


def server(port_name=None, **properties):
    networks = [{"port": ref(port_name)} if port_name else {"network": "private"}]
    basics = {"image": "cirros", "flavor": "m1.nano", "networks": networks}
    return resource("OS::Nova::Server", **basics | properties)


def dummy(**properties):
    return resource("OS::Heat::TestResource", **properties)


def policy(adjustment, group="group", **properties):
    basics = {"adjustment_type": "change_in_capacity", "auto_scaling_group_id": ref(group)}
    return resource("OS::Heat::ScalingPolicy", scaling_adjustment=adjustment, **basics | properties)


def autoscaling(member, size, **properties):
    """The resources `group`, `grow` and `shrink`."""
    basics = {"resource": member, "min_size": 0, "max_size": 12, "desired_capacity": size}
    group = resource("OS::Heat::AutoScalingGroup", **basics | properties)
    return {"group": group, "grow": policy(1), "shrink": policy(-1)}
