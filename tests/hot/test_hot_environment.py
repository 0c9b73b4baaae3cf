import pytest

from stoker.hot.environment import Environment, merge_environments
from stoker.hot.problems import TemplateError
from stoker.hot.template import parse_template

TEMPLATE = parse_template("""
heat_template_version: rocky
parameters: {name: {type: string}, keys: {type: comma_delimited_list}, tuning: {type: json}}
""")


def merged(*texts, base=None, given=None, warn=None, **options):
    files = [(f"{number}.env", text) for number, text in enumerate(texts)]
    return merge_environments(TEMPLATE, base, files, given or {}, warn, **options)


def with_registry(entries):
    return merged(base={"resource_registry": entries})


def test_given_values_beat_the_base_and_lose_to_files_with_a_warning():
    base, given, heard = {"parameters": {"name": "base", "keys": "k"}}, {"name": "given"}, []
    assert merged(base=base, given=given).parameters == {"name": "given", "keys": "k"}
    environment = merged("parameters: {name: file}", base=base, given=given, warn=heard.append)
    assert environment.parameters == {"name": "file"}
    assert [str(problem.place) for problem in heard] == ["0.env:1: parameters.name"]


def test_merge_strategies():
    environment = merged(
        "parameter_merge_strategies: {default: merge, tuning: deep_merge}\n"
        "parameters: {name: a, keys: 'k1,k2', tuning: {db: {pool: 1}, hosts: [x]}}",
        "parameters: {name: b, keys: [k3], tuning: {db: {wait: 2}, hosts: [y]}}",
    )
    assert environment.parameters == {
        "name": "ab",
        "keys": ["k1", "k2", "k3"],
        "tuning": {"db": {"pool": 1, "wait": 2}, "hosts": ["x", "y"]},
    }


def test_defaults_for_nested_templates_merge_too():
    child = "heat_template_version: rocky\nparameters: {inner: {type: comma_delimited_list}}"
    environment = merged(
        "parameter_merge_strategies: {inner: merge}\nparameter_defaults: {inner: [a]}",
        "parameter_defaults: {inner: [b]}",
        all_files={"child.yaml": child},
    )
    assert environment.parameter_defaults == {"inner": ["a", "b"]}


def test_all_errors_of_all_files_are_raised_together():
    with pytest.raises(TemplateError) as caught:
        merged("paramters: {}\nparameters:", "resource_registry: {resources: {a: {hooks: soon}}}")
    places = [(problem.place.file, problem.place.line) for problem in caught.value.problems]
    assert places == [("0.env", 1), ("0.env", 2), ("1.env", 1)]


def test_event_sinks_are_kept_with_a_warning():
    heard = []
    environment = merged("event_sinks: [{type: queue}]", warn=heard.append)
    assert len(heard) == 1
    assert Environment.from_dict(environment.as_dict()).event_sinks == ({"type": "queue"},)


def test_types_follow_chains_wildcards_and_entries_for_one_resource():
    environment = with_registry(
        {"Old::*": "New::*", "New::Db": "db.yaml", "resources": {"odd": {"New::Db": "odd.yaml"}}}
    )
    assert environment.resolve_type("Old::Db", "any") == "db.yaml"
    assert environment.resolve_type("Old::Db", "odd") == "odd.yaml"
    assert environment.resolve_type("Other", "any") == "Other"


def test_an_entry_that_leads_nowhere_is_passed_over():
    environment = with_registry({"My::*": "OS::*", "My::Db": "db.yaml"})
    exists = {"OS::Net"}.__contains__
    assert environment.resolve_type("My::Net", "a", exists) == "OS::Net"
    assert environment.resolve_type("My::Db", "a", exists) == "db.yaml"
    assert environment.resolve_type("My::Nte", "a", exists) == "OS::Nte"


@pytest.mark.parametrize("entries", [{"A": "B", "B": "A"}, {"A*": "AA*"}])
def test_a_registry_that_never_ends_is_refused(entries):
    with pytest.raises(TemplateError):
        with_registry(entries).resolve_type("A", "any")


def test_a_child_gets_its_nested_rules_but_not_the_entry_that_led_to_it():
    parent = with_registry(
        {
            "OS::Server": "wrapper.yaml",
            "resources": {
                "web*": {"hooks": "pre-create", "inner": {"restricted_actions": ["replace"]}},
                "web1": {"hooks": ["pre-delete"]},
            },
        }
    )
    assert parent.hooks("web1") == {"pre-create", "pre-delete"}
    child = parent.for_child("web1", {"size": 1}, "OS::Server")
    assert child.parameters == {"size": 1}
    assert child.resolve_type("OS::Server", "inner") == "OS::Server"
    assert (child.restricted_actions("inner"), child.hooks("inner")) == ({"replace"}, set())


def test_layering_keeps_the_base_except_where_null_removes_it():
    base = Environment({"a": 1, "b": 1}, resource_registry={"X::1": "Y", "X::2": "Y", "Z": "Y"})
    layered = Environment({"b": 2}, resource_registry={"X::*": None}).over(base).as_dict()
    assert layered["parameters"] == {"a": 1, "b": 2}
    assert layered["resource_registry"] == {"Z": "Y", "resources": {}}
