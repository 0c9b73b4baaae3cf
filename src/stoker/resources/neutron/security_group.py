"""Security groups, with rules of their own and rules that are separate resources."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, Conflict
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object, Role
from stoker.model.schema import Boolean, List, Map, String
from stoker.model.steps import Failure, Steps, nothing
from stoker.resources import lookalikes
from stoker.resources.neutron import declare, keys, rules
from stoker.resources.neutron.base import NeutronType, has_extension, neutron
from stoker.resources.rest import wire

RULES_PATH = "/security-group-rules"
OPEN_EGRESS = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]
OPEN_IDENTITIES = frozenset(map(rules.identity, OPEN_EGRESS))
RULE = Map(
    of={
        **rules.MATCH,
        "remote_mode": String(
            "Which of the two ways to name the other end counts.",
            default="remote_ip_prefix",
            choices=("remote_ip_prefix", "remote_group_id"),
        ),
        "remote_group_id": String(
            "The group at the other end. By default, this one.", custom="neutron.security_group"
        ),
    }
)


class SecurityGroup(NeutronType):
    """Rules that say which traffic may pass a port."""

    name = "OS::Neutron::SecurityGroup"
    carries_traffic = True
    interrupted_by = ("stateful",)
    path, key = "/security-groups", "security_group"
    extension = "security-group"
    resets = {"stateful": True}
    properties = {
        "name": declare.NAME,
        "description": declare.DESCRIPTION,
        "rules": List(
            "What may pass. Unless a rule is for egress, all outgoing traffic may.",
            of=RULE,
            default=[],
            update=True,
            unordered=True,
            field="",
        ),
        "stateful": Boolean("Whether replies pass without a rule of their own.", update=True),
    }

    def check(self, properties: Json) -> Iterable[str]:
        if properties.get("name") == "default":
            yield 'A security group cannot be named "default"'

    def normalize(self, properties: Json) -> Json:
        found = super().normalize(properties)
        if isinstance(found.get("rules"), list):
            found["rules"] = [_without_idle_keys(rule) for rule in found["rules"]]
        return found

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        if "rules" not in changed:
            return super().disruption(recorded, changed, wanted)
        known = {"rules": [rule for rule in keys.entries(wanted.get("rules")) if is_known(rule)]}
        old, new = (_with_defaults(recorded, it) for it in (recorded.properties, known))
        return [Disruption.NETWORK] if old - new else super().disruption(recorded, changed, wanted)

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        """Neutron gives each new group its open egress rules, even if they are then removed."""
        given = keys.entries(properties.get("rules"))
        own = [it for it in given if not is_known(it) or rules.identity(it) not in OPEN_IDENTITIES]
        return {
            "network/security_group": 1,
            "network/security_group_rule": len(own) + len(OPEN_EGRESS),
        }

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        missing = declared_rules(recorded, recorded.properties).keys() - _present(recorded).keys()
        return ["rules"] if missing else []

    def outgoing(self, context: Context, fields: Json) -> Json:
        if "stateful" not in fields or has_extension(context.cloud, "stateful-security-group"):
            return fields
        if not fields["stateful"]:
            raise Failure("This cloud has no stateless security groups", "NotSupported")
        return {key: value for key, value in fields.items() if key != "stateful"}

    def furnish(self, context: Context, changed: Collection[str]) -> Steps:
        if "rules" in changed:
            _apply_rules(context)
        return nothing()


def _without_idle_keys(rule: Any) -> Any:
    if not isinstance(rule, dict):
        return rule
    idle = {"remote_ip_prefix": "remote_group_id", "remote_group_id": "remote_ip_prefix"}
    ignored = idle.get(rule["remote_mode"])
    return {key: value for key, value in rule.items() if value != "" and key != ignored}


def declared_rules(group: Object, properties: Json) -> dict[str, Json]:
    """The group's own rules in the API's form, by identity."""
    found = {}
    for given in properties.get("rules", ()):
        rule = {**given, "security_group_id": group.physical_id}
        if rule.pop("remote_mode") == "remote_group_id":
            rule.setdefault("remote_group_id", group.physical_id)
        found[rules.identity(rule)] = rule
    return found


def _present(group: Object) -> dict[str, Json]:
    return {rules.identity(rule): rule for rule in group.seen.get("security_group_rules", ())}


def _limits_egress(declared: Mapping[str, Json]) -> bool:
    return any(rule["direction"] == "egress" for rule in declared.values())


def _with_defaults(group: Object, properties: Json) -> set[str]:
    """The identities of all the rules that the group has by these properties."""
    declared = declared_rules(group, properties)
    return set(declared) if _limits_egress(declared) else declared.keys() | OPEN_IDENTITIES


def _apply_rules(context: Context) -> None:
    """Only rules that the group has declared, or that came with it, are ever removed."""
    group = context.object
    present, wanted = _present(group), declared_rules(group, context.properties)
    versions = [declared_rules(group, version) for version in (group.properties, *group.attempts)]
    ours = {identity for version in versions for identity in version}
    open_egress = {
        rules.identity(rule): {**rule, "security_group_id": context.id} for rule in OPEN_EGRESS
    }
    if not _limits_egress(wanted):
        wanted |= open_egress if any(map(_limits_egress, versions)) else {}
    elif group.role is Role.PENDING:  # a cloud may have default rules of its own
        ours |= {identity for identity, rule in present.items() if rule["direction"] == "egress"}
    else:
        ours |= open_egress.keys()
    ours -= {identity for identity, rule in present.items() if _is_a_resource(rule)}

    # A rule cannot be edited, and one that differs only in its description is a duplicate.
    for identity, rule in wanted.items():
        text = (present.get(identity) or rule).get("description") or ""
        if identity in ours and text != rule.get("description", ""):
            _delete_rule(context, present.pop(identity))
    if missing := [rule for identity, rule in wanted.items() if identity not in present]:
        neutron(context).post(RULES_PATH, {"security_group_rules": missing})
    for identity in sorted((ours & present.keys()) - wanted.keys()):
        _delete_rule(context, present[identity])


def _is_a_resource(rule: Json) -> bool:
    return str(rule.get("description")).startswith("stoker:")


def _delete_rule(context: Context, rule: Json) -> None:
    neutron(context).delete(f"{RULES_PATH}/{segment(rule['id'])}")


class SecurityGroupRule(NeutronType):
    """One rule of a security group. It lets two groups refer to each other."""

    name = "OS::Neutron::SecurityGroupRule"
    quota = "network/security_group_rule"
    carries_traffic = True
    path, key = RULES_PATH, "security_group_rule"
    extension = "security-group"
    properties = {
        **rules.MATCH,
        "protocol": replace(rules.MATCH["protocol"], default="tcp"),
        "security_group": declare.reference("security_group", "Its group.", required=True),
        "remote_group": String(
            "The group at the other end.", custom="neutron.security_group", field="remote_group_id"
        ),
    }

    def check(self, properties: Json) -> Iterable[str]:
        yield from declare.not_both(properties, "remote_group", "remote_ip_prefix")
        low, high = properties.get("port_range_min"), properties.get("port_range_max")
        protocol = properties.get("protocol")
        has_ports = (
            is_known(protocol) and "icmp" not in str(protocol) and protocol not in ("1", "58")
        )
        if has_ports and isinstance(low, int) and isinstance(high, int) and low > high:
            yield "port_range_min must not be above port_range_max"

    def wants(self, properties: Json) -> Collection[str]:
        rule = wire(self.properties, properties)
        rule.pop("description", None)
        if not rule or not is_known(rule):
            return ()
        return keys.holding("rule", rule["security_group_id"], rules.identity(rule))

    def marking(self, context: Context) -> Json:
        """A description cannot be set afterwards. The rule's content is unique in any case."""
        return {"description": context.properties.get("description", context.object.marker)}

    def before_create(self, context: Context) -> Json:
        is_marked = "description" not in context.properties
        return {} if is_marked else lookalikes.noted(context, self.alike(context))

    def find(self, context: Context) -> Sequence[str]:
        return self.find_by_content(context)

    def alike(self, context: Context) -> Sequence[str]:
        wanted = self.body(context.object, context.properties) | self.marking(context)
        group = {"security_group_id": wanted["security_group_id"]}
        return [
            rule["id"]
            for rule in self.api(context).list(self.path, self.list_key, params=group)
            if rules.identity(rule) == rules.identity(wanted)
            and rule["description"] == wanted["description"]
        ]

    def settle(self, context: Context) -> Steps:
        return nothing()

    def delete(self, context: Context) -> Steps:
        yield from super().delete(context)
        # If the rule has moved into its group's own list, the group found it there and added none.
        rule = self.body(context.object, context.object.properties)
        group = context.home.find(rule.get("security_group_id", ""))
        if group is None or group.object.type != SecurityGroup.name:
            return
        if heir := declared_rules(group.object, group.object.properties).get(rules.identity(rule)):
            with suppress(Absent, Conflict):
                self.api(context).post(self.path, self._wrap(heir))
