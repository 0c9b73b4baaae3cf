import uuid

BAD_REQUEST, FORBIDDEN = (400, "HTTPBadRequest"), (403, "PolicyNotAuthorized")


def test_a_missing_object_has_its_own_error_type(api):
    for path, type in {
        "networks": "NetworkNotFound",
        "subnets": "SubnetNotFound",
        "ports": "PortNotFound",
        "routers": "RouterNotFound",
        "floatingips": "FloatingIPNotFound",
        "security-groups": "SecurityGroupNotFound",
        "security-group-rules": "SecurityGroupRuleNotFound",
    }.items():
        assert api.refusal("GET", f"/{path}/{uuid.uuid4()}") == (404, type)


def test_bodies_are_checked(api, subnet):
    path = f"/networks/{subnet['network_id']}"
    for values in ({"name": None}, {"colour": "red"}, {"status": "DOWN"}):
        assert api.refusal("PUT", path, {"network": values}) == BAD_REQUEST
    assert api.refusal("PUT", path, {"network": {"shared": True}}) == FORBIDDEN
    assert api.refusal("GET", "/ports?colour=red") == BAD_REQUEST
    assert api.make("network", shared=False, admin_state_up="false")["admin_state_up"] is False


def test_subnets_get_pools_and_refuse_conflicts(api, subnet):
    assert subnet["gateway_ip"] == "10.77.0.1"
    assert subnet["allocation_pools"] == [{"start": "10.77.0.2", "end": "10.77.0.254"}]

    def refusal(**values):
        base = {"network_id": subnet["network_id"], "ip_version": 4, "cidr": "10.78.0.0/24"}
        return api.refusal("POST", "/subnets", {"subnet": base | values})

    assert refusal(cidr="10.77.0.128/25") == (400, "InvalidInput")
    pools = [{"start": "10.78.0.1", "end": "10.78.0.9"}]
    assert refusal(allocation_pools=pools) == (409, "GatewayConflictWithAllocationPools")
    pools = [{"start": "10.78.0.2", "end": "10.79.0.9"}]
    assert refusal(allocation_pools=pools) == (400, "OutOfBoundsAllocationPool")


def test_slaac_derives_the_address_from_the_mac(api):
    subnet = api.make_subnet("fd00:7::/64", ipv6_address_mode="slaac", ipv6_ra_mode="slaac")
    assert subnet["gateway_ip"] == "fd00:7::"
    port = api.make("port", network_id=subnet["network_id"], mac_address="fa:16:3e:01:02:03")
    assert port["fixed_ips"][0]["ip_address"] == "fd00:7::f816:3eff:fe01:203"


def test_addresses_are_held_exclusively_until_released(api, subnet):
    wanted = {"network_id": subnet["network_id"], "fixed_ips": [{"ip_address": "10.77.0.9"}]}
    port = api.make("port", **wanted)
    assert api.refusal("POST", "/ports", {"port": wanted}) == (409, "IpAddressAlreadyAllocated")
    twin = {"network_id": subnet["network_id"], "mac_address": port["mac_address"]}
    assert api.refusal("POST", "/ports", {"port": twin}) == (409, "MacAddressInUse")
    assert api.refusal("DELETE", f"/subnets/{subnet['id']}") == (409, "SubnetInUse")
    assert api.refusal("DELETE", f"/networks/{subnet['network_id']}") == (409, "NetworkInUse")

    path, same = f"/ports/{port['id']}", {"fixed_ips": [{"subnet_id": subnet["id"]}]}
    assert api.neutron("PUT", path, {"port": same})["port"]["fixed_ips"] == port["fixed_ips"]
    assert api.neutron("PUT", path, {"port": {"fixed_ips": []}})["port"]["fixed_ips"] == []
    assert api.make("port", **wanted)["fixed_ips"] == port["fixed_ips"]


def test_a_full_subnet_refuses_a_port(api):
    wanted = {"network_id": api.make_subnet("10.77.0.0/30")["network_id"]}
    api.make("port", **wanted)
    assert api.refusal("POST", "/ports", {"port": wanted}) == (409, "IpAddressGenerationFailure")


def test_port_security_and_options(api, subnet):
    port = api.make(
        "port",
        network_id=subnet["network_id"],
        allowed_address_pairs=[{"ip_address": "10.77.0.200"}],
        extra_dhcp_opts=[{"opt_name": "mtu", "opt_value": "1400"}],
        dns_name="dropped",
    )
    assert port["dns_name"] == ""
    assert len(port["security_groups"]) == 1
    assert port["allowed_address_pairs"][0]["mac_address"] == port["mac_address"]
    assert "binding:host_id" not in port

    path, off = f"/ports/{port['id']}", {"port_security_enabled": False}
    assert api.refusal("PUT", path, {"port": off}) == (409, "AddressPairAndPortSecurityRequired")
    off["allowed_address_pairs"] = []
    assert api.refusal("PUT", path, {"port": off}) == (409, "PortSecurityPortHasSecurityGroup")
    off |= {"security_groups": [], "extra_dhcp_opts": []}
    kept = api.neutron("PUT", path, {"port": off})["port"]["extra_dhcp_opts"]
    assert kept == [{"opt_name": "mtu", "opt_value": "1400", "ip_version": 4}]


def test_a_floating_ip_needs_its_router_and_outlives_its_port(api, subnet):
    public = api.neutron("GET", "/networks?name=public")["networks"][0]["id"]
    router = api.make("router", external_gateway_info={"network_id": public})
    at, interface = f"/routers/{router['id']}", {"subnet_id": subnet["id"]}
    api.later("network", "PUT", f"{at}/remove_router_interface", interface)
    port = api.make("port", network_id=subnet["network_id"])
    path = f"/floatingips/{api.make('floatingip', floating_network_id=public)['id']}"
    tie = {"floatingip": {"port_id": port["id"]}}
    assert api.refusal("PUT", path, tie) == (404, "ExternalGatewayForFloatingIPNotFound")

    leg = api.neutron("PUT", f"{at}/add_router_interface", interface)["port_id"]
    assert api.refusal("PUT", f"{at}/add_router_interface", interface) == (400, "BadRequest")
    assert api.neutron("PUT", path, tie)["floatingip"]["router_id"] == router["id"]
    in_use = api.refusal("PUT", f"{at}/remove_router_interface", interface)
    assert in_use == (409, "RouterInterfaceInUseByFloatingIP")
    assert api.refusal("DELETE", at) == (409, "RouterInUse")
    assert api.refusal("DELETE", f"/ports/{leg}") == (409, "ServicePortInUse")
    assert [each["id"] for each in api.ports(f"device_id={router['id']}")] == [leg]
    assert api.ports(f"device_id={path.rpartition('/')[2]}") == []

    api.neutron("DELETE", f"/ports/{port['id']}")
    assert api.neutron("GET", path)["floatingip"]["port_id"] is None


def test_a_port_given_to_a_router_goes_with_the_interface(api, subnet):
    at = f"/routers/{api.make('router')['id']}"
    interface = {"port_id": api.make("port", network_id=subnet["network_id"])["id"]}
    api.neutron("PUT", f"{at}/add_router_interface", interface)
    api.neutron("PUT", f"{at}/remove_router_interface", interface)
    assert api.refusal("GET", f"/ports/{interface['port_id']}") == (404, "PortNotFound")
    again = api.refusal("PUT", f"{at}/remove_router_interface", {"subnet_id": subnet["id"]})
    assert again == (404, "RouterInterfaceNotFoundForSubnet")


def test_security_groups(api, subnet):
    group = api.make("security_group", name=api.name())
    assert [rule["direction"] for rule in group["security_group_rules"]] == ["egress"] * 2
    rule = {"security_group_id": group["id"], "direction": "ingress", "protocol": "tcp"}
    api.make("security_group_rule", **rule)

    def refusal(**values):
        return api.refusal("POST", "/security-group-rules", {"security_group_rule": rule | values})

    assert refusal(protocol="6", remote_ip_prefix="0.0.0.0/0") == (409, "SecurityGroupRuleExists")
    assert refusal(port_range_min=1, port_range_max=65535) == (409, "SecurityGroupRuleExists")
    assert refusal(port_range_min=9, port_range_max=8) == (400, "SecurityGroupInvalidPortRange")
    api.make("port", network_id=subnet["network_id"], security_groups=[group["id"]])
    assert api.refusal("DELETE", f"/security-groups/{group['id']}") == (409, "SecurityGroupInUse")


def test_filters_tags_and_pages(api):
    marker = api.name()
    ids = sorted(api.make("network", description=marker)["id"] for _ in range(3))
    api.neutron("PUT", f"/networks/{ids[0]}/tags", {"tags": [marker]})
    assert api.neutron("GET", f"/networks?tags={marker}&fields=id")["networks"] == [{"id": ids[0]}]
    assert len(api.neutron("GET", f"/networks?id={ids[0]}&id={ids[2]}")["networks"]) == 2

    first = api.neutron("GET", f"/networks?description={marker}&limit=2")
    (link,) = [each["href"] for each in first["networks_links"] if each["rel"] == "next"]
    assert [each["id"] for each in first["networks"] + api.neutron("GET", link)["networks"]] == ids


def test_projects_are_isolated_and_have_quotas(api, admin):
    foreign = admin.make("network", name=api.name())["id"]
    assert api.refusal("GET", f"/networks/{foreign}") == (404, "NetworkNotFound")
    path = f"/quotas/{api.project_id}"
    before = admin.neutron("GET", path)["quota"]["router"]
    admin.later("network", "PUT", path, {"quota": {"router": before}})
    admin.neutron("PUT", path, {"quota": {"router": 0, "force": True}})
    assert api.refusal("POST", "/routers", {"router": {}}) == (409, "OverQuota")
