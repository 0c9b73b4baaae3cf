"""Templates for the property test: a few knobs, each of which an edit can turn."""

import json

from hypothesis import strategies as st

from support.members import member_files
from support.templates import attr, autoscaling, dummy, hot, port, ref, resource, server

KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letter * 43}" for letter in "AB"]
KNOBS = {
    "order": [(0, 1), (1, 0)],  # which server has which port, and which port has the address
    "servers": [1, 0, 2],
    "server0": ["one", "two"],
    "server1": ["one", "two"],
    "flavor": ["m1.nano", "m1.tiny"],
    "wiring": ["port", "own", "own-pinned"],
    "port_name": ["a", "b"],
    "port_key": ["nic", "renamed"],
    "pinned": [False, True],
    "policy": ["AUTO", "REPLACE_ALWAYS"],
    "network": ["private", "ours"],
    "key": [None, *KEYS],
    "floating": [False, True],
    "nested": [False, True],
    "member": [None, "port", "other-port", "member.yaml"],
    "member_text": ["one", "two"],
    "size": [1, 0, 2],
    "in_service": [0, 2],
}
START = {knob: values[0] for knob, values in KNOBS.items()}

edits = st.dictionaries(st.sampled_from(sorted(KNOBS)), st.integers(0, 11), max_size=4)
sketches = st.fixed_dictionaries({knob: st.sampled_from(values) for knob, values in KNOBS.items()})


def edited(sketch, edit):
    return sketch | {knob: KNOBS[knob][at % len(KNOBS[knob])] for knob, at in edit.items()}


def request(sketch, doomed=False):
    """The template and its files. A doomed one fails once all else is done."""
    resources = _network(sketch) | _ports(sketch) | _servers(sketch) | _groups(sketch)
    if sketch["key"]:
        resources["key"] = resource("OS::Nova::KeyPair", name="shared", public_key=sketch["key"])
    if sketch["floating"] and sketch["servers"]:
        own = attr("node0", "addresses", "private", 0, "port")
        nic = ref(f"{sketch['port_key']}0") if sketch["wiring"] == "port" else own
        if sketch["network"] == "private" or sketch["wiring"] != "port":
            resources["address"] = resource("OS::Neutron::FloatingIP", floating_network="public")
            tie = {"floatingip_id": ref("address"), "port_id": nic}
            resources["tie"] = resource("OS::Neutron::FloatingIPAssociation", **tie)
    if doomed:
        resources["doom"] = dummy(fail=True) | {"depends_on": list(resources)}
    files = member_files(sketch["member_text"], replacement_policy=sketch["policy"])
    return {"template": json.loads(json.dumps(hot(resources))), "files": files}


def _network(sketch):
    if sketch["network"] == "private":
        return {}
    subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/20")
    return {"net": resource("OS::Neutron::Net"), "subnet": subnet}


def _ports(sketch):
    network = "private" if sketch["network"] == "private" else ref("net")
    shared = {"network": network, "replacement_policy": sketch["policy"]}
    ports = {f"{sketch['port_key']}{at}": port(name=sketch["port_name"], **shared) for at in (0, 1)}
    if sketch["pinned"]:
        holder = ports[f"{sketch['port_key']}{sketch['order'][0]}"]
        holder["properties"]["fixed_ips"] = [{"ip_address": "10.0.9.9"}]
    return ports


def _servers(sketch):
    def networks(at):
        place = sketch["order"][at]
        return {
            "port": [{"port": ref(f"{sketch['port_key']}{place}")}],
            "own": [{"network": "private"}],
            "own-pinned": [{"network": "private", "fixed_ip": f"10.0.8.{place + 1}"}],
        }[sketch["wiring"]]

    return {
        f"node{at}": server(
            networks=networks(at), user_data=sketch[f"server{at}"], flavor=sketch["flavor"]
        )
        for at in range(sketch["servers"])
    }


def _groups(sketch):
    resources = {"single": {"type": "member.yaml"}} if sketch["nested"] else {}
    if sketch["member"]:
        members = {"port": port(), "other-port": port(name="other")}
        member = members.get(sketch["member"], {"type": "member.yaml"})
        rolling = {"min_in_service": sketch["in_service"]}
        resources |= autoscaling(member, sketch["size"], max_size=3, rolling_updates=rolling)
    return resources
