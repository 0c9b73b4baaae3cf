"""An environment's resource_registry: what a type stands for, and the rules on single resources.

A registry is nested plain data. A null entry removes that entry from a registry underneath.
"""

from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypeAlias

from stoker.hot import limits
from stoker.hot.functions.arguments import kind_of
from stoker.hot.loading import Path
from stoker.hot.problems import Place, Problem, TemplateError, nearest_or_all
from stoker.hot.report import Report

Registry: TypeAlias = Mapping[str, Any]

HOOKS = ("pre-create", "pre-update", "pre-delete", "post-create", "post-update", "post-delete")
_RULES = {
    "hooks": (HOOKS, "hook type", "InvalidBreakPointHook"),
    "restricted_actions": (("update", "replace"), "restricted action", "InvalidRestrictedAction"),
}


def is_template_name(name: str) -> bool:
    return name.endswith((".yaml", ".template"))


def check_registry(registry: Registry, path: Path, report: Report) -> None:
    for key, value in registry.items():
        if value is None:
            continue
        if key in _RULES:
            allowed, what, kind = _RULES[key]
            for word in _as_list(value):
                if word not in allowed:
                    hint = nearest_or_all(word, allowed)
                    report.error((*path, key), f'Invalid {what} "{word}".{hint}', kind)
        elif isinstance(value, dict):
            check_registry(value, (*path, key), report)
        elif not isinstance(value, str):
            report.error((*path, key), f"This must name a type or a file, not {kind_of(value)}.")


def layered(top: Registry, base: Registry) -> dict[str, Any]:
    result = {
        key: layered(value, {}) if isinstance(value, Mapping) else value
        for key, value in base.items()
        if value is not None
    }
    for key, value in top.items():
        if isinstance(value, Mapping):
            result[key] = layered(value, _below(result, key))
        elif value is not None:
            result[key] = value
        elif key.endswith("*"):
            result = {
                name: entry
                for name, entry in result.items()
                if isinstance(entry, Mapping) or not name.startswith(key[:-1])
            }
        else:
            result.pop(key, None)
    return result


def rules_for(registry: Registry, resource_name: str, rule: str) -> frozenset[str]:
    if not registry.get("resources"):
        return frozenset()
    entries = _entries_matching(registry, resource_name)
    return frozenset(word for entry in entries for word in _as_list(entry.get(rule) or []))


def trace(
    registry: Registry, type_name: str, resource_name: str, exists: Callable[[str], bool]
) -> tuple[str, Path]:
    """The end of the chain from a type, and the path of the entry that gave it.

    A chain that ends in nothing gives way to the next entry that fits, and at last to the type
    itself. If all do, the first dead end is the answer, as the likeliest name to correct.
    """
    if not any(_candidates(registry, type_name, resource_name)):  # as for most
        return type_name, ()
    dead_ends = []
    steps = 0

    def follow(chain: tuple[str, ...], entry: Path) -> tuple[str, Path] | None:
        nonlocal steps
        steps += 1
        name, place = chain[-1], Place(path=f"resource_registry.{type_name}")
        if name in chain[:-1]:
            raise TemplateError(Problem(f"The registry loops: {' -> '.join(chain)}.", place))
        if steps > limits.REGISTRY_STEPS:
            raise limits.exceeded("steps through the registry", limits.REGISTRY_STEPS, place)
        if is_template_name(name):
            return name, entry
        for next_entry, target in _candidates(registry, name, resource_name):
            if found := follow((*chain, target), next_entry):
                return found
        if exists(name):
            return name, entry
        dead_ends.append(name)
        return None

    return follow((type_name,), ()) or (dead_ends[0], ())


def for_child(registry: Registry, resource_name: str, used_entry: Path) -> dict[str, Any]:
    """Without the entry that led to the child, and with its parent's nested entries moved up."""
    child = {key: value for key, value in registry.items() if (key,) != used_entry}
    own = _below(_below(registry, "resources"), resource_name)
    child["resources"] = {
        name: nested
        for entry in (*_entries_matching(registry, resource_name), own)
        for name, nested in entry.items()
        if isinstance(nested, Mapping)
    }
    return child


def _candidates(registry: Registry, name: str, resource_name: str) -> Iterator[tuple[Path, str]]:
    """In Heat's order: the resource's own entry, then by key, which puts My::* before My::Type."""
    own = _below(_below(registry, "resources"), resource_name).get(name)
    if isinstance(own, str):
        yield ("resources", resource_name, name), own
    fitting = (key for key in registry if key == name or _wildcard_fits(key, name))
    for key in sorted(fitting):
        target = registry[key]
        if not isinstance(target, str):
            continue
        if key == name:
            yield (key,), target
        elif target != name and not is_template_name(target):
            yield (key,), target[:-1] + name[len(key) - 1 :] if target.endswith("*") else target


def _wildcard_fits(key: str, name: str) -> bool:
    return key.endswith("*") and name.startswith(key[:-1])


def _entries_matching(registry: Registry, resource_name: str) -> list[Registry]:
    return [
        entry
        for pattern, entry in _below(registry, "resources").items()
        if isinstance(entry, Mapping) and fnmatchcase(resource_name, pattern)
    ]


def _below(registry: Registry, key: str) -> Registry:
    found = registry.get(key)
    return found if isinstance(found, Mapping) else {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
