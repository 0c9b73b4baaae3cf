"""Who may do what: Heat's rules by Heat's names, with an operator's overrides on top."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from stoker.hot.loading import load_yaml
from stoker.hot.problems import TemplateError
from stoker.model.caller import Caller

_RULES = {
    "reader": {
        "actions": "check",
        "build_info": "build_info",
        "events": "index show",
        "resource": "index metadata show signal",
        "software_configs": "index show",
        "software_deployments": "index metadata show",
        "stacks": "detail environment files index list_outputs list_resource_types list_snapshots"
        " list_template_functions list_template_versions lookup preview resource_schema show"
        " show_output show_snapshot template",
    },
    "member": {
        "actions": "cancel_update cancel_without_rollback resume suspend",
        "resource": "mark_unhealthy",
        "software_configs": "create delete",
        "software_deployments": "create delete update",
        "stacks": "abandon create delete delete_snapshot export generate_template preview_update"
        " preview_update_patch restore_snapshot snapshot update update_no_change update_patch"
        " validate_template",
    },
    "admin": {"service": "index", "software_configs": "global_index", "stacks": "global_index"},
}
# The role that each rule asks for, unless an operator says otherwise.
DEFAULT_ROLES = {
    f"{scope}:{action}": role
    for role, scopes in _RULES.items()
    for scope, actions in scopes.items()
    for action in actions.split()
} | {"context_is_admin": "admin", "project_admin": "admin"}
# With one project's credentials, Stoker would lend a reader the rights to write.
_WITH_SHARED_CREDENTIALS = {"actions:check": "member", "resource:signal": "member"}
# Keystone normally implies the lesser roles, but not every cloud is set up so.
_HOLDERS = {
    "admin": ("admin",),
    "member": ("member", "_member_", "admin"),
    "reader": ("reader", "member", "_member_", "admin"),
}
_FOR_OVERRIDES = {
    "allow_everybody": "@",
    "deny_everybody": "!",
    "deny_stack_user": "not role:heat_stack_user",
    "stacks:update_no_change": "rule:stacks:update_patch",
}
_TYPE_RULE = "resource_types:"


class Policy:
    def __init__(self, file: Path | None, *, shared_credentials: bool) -> None:
        """Raises ValueError if the file cannot be used."""
        overrides = _read(file) if file else {}
        self._roles = DEFAULT_ROLES | (_WITH_SHARED_CREDENTIALS if shared_credentials else {})
        self._rules = _compile(self._roles, overrides) if overrides else None
        self._type_rules = [name for name in overrides if name.startswith(_TYPE_RULE)]

    def allows(self, caller: Caller, rule: str) -> bool:
        """The caller's project is the target: another's is refused before any rule is asked."""
        if self._rules is None:
            return not caller.roles.isdisjoint(_HOLDERS[self._roles[rule]])
        credentials = {
            "project_id": caller.project_id,
            "user_id": caller.user_id,
            "roles": list(caller.roles),
            "is_admin": caller.reaches_all_projects,
            "is_admin_project": caller.in_admin_project,
        }
        target = {"project_id": caller.project_id}
        return bool(self._rules.enforce(rule, target, credentials))

    def allows_type(self, caller: Caller, name: str, admin_only: bool) -> bool:
        """A rule for the very type comes before those with wildcards, and the longest of those."""
        matching = [rule for rule in self._type_rules if fnmatchcase(_TYPE_RULE + name, rule)]
        if matching:
            return self.allows(caller, max(matching, key=lambda rule: ("*" not in rule, len(rule))))
        return not admin_only or self.allows(caller, "project_admin")


def _read(file: Path) -> dict[str, str]:
    try:
        rules = load_yaml(file.read_bytes(), str(file)) or {}
    except (OSError, TemplateError) as error:
        raise ValueError(f"Cannot read the policy file: {error}") from None
    if not isinstance(rules, dict) or not all(isinstance(rule, str) for rule in rules.values()):
        raise ValueError(f"{file} must map the names of rules to rules, as text.")
    return rules


def _compile(roles: dict[str, str], overrides: dict[str, str]) -> Any:
    from oslo_config import cfg  # slow to import, and needed only with overrides
    from oslo_policy import policy

    defaults = {
        rule: " or ".join(f"role:{holder}" for holder in _HOLDERS[role])
        for rule, role in roles.items()
    }
    rules = policy.Rules.from_dict(defaults | _FOR_OVERRIDES | overrides)
    enforcer = policy.Enforcer(cfg.ConfigOpts(), rules=rules, use_conf=False)
    try:
        enforcer.check_rules(raise_on_violation=True)
    except policy.InvalidDefinitionError as error:
        raise ValueError(f"The policy file is not sound: {error}") from None
    return enforcer
