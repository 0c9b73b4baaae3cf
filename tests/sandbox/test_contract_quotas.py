"""What a plain member can read of the project's limits and usage."""

import pytest

ROUTES = {
    "compute": ("/os-quota-sets/{}/detail", "quota_set", "in_use"),
    "network": ("/quotas/{}/details", "quota", "used"),
    "block_storage": ("/os-quota-sets/{}?usage=true", "quota_set", "in_use"),
}
NAMES = {
    "compute": "instances cores ram key_pairs server_groups",
    "network": "network subnet port router floatingip security_group security_group_rule",
    "block_storage": "volumes gigabytes",
}


@pytest.mark.parametrize("service", ROUTES)
def test_a_member_reads_limits_and_usage_of_their_own_project_only(api, service):
    api.endpoint(service.replace("_", "-"))
    path, key, used = ROUTES[service]
    details = api.call(service, "GET", path.format(api.project_id))[key]
    for name in NAMES[service].split():
        assert all(isinstance(details[name][field], int) for field in ("limit", used, "reserved"))
    api.call(service, "GET", path.format("0" * 32), expect=403)


def test_nova_does_not_count_key_pairs(api):
    assert api.nova("GET", "/os-keypairs")["keypairs"]
    details = api.nova("GET", f"/os-quota-sets/{api.project_id}/detail")["quota_set"]
    assert details["key_pairs"]["in_use"] == 0
