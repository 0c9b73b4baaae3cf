from contextlib import suppress

import pytest
from hot.hot_support import bound, errors, output
from hypothesis import given, settings
from hypothesis import strategies as st

from stoker.hot.problems import TemplateError
from stoker.hot.scope import UnknownScope, select
from stoker.hot.unknown import UNKNOWN
from stoker.hot.versions import VERSIONS, functions_of

LATER = "{get_resource: box}"


def with_output(value, version="wallaby"):
    body = f"""
        parameters: {{sizes: {{type: json, default: {{disk: [10, 20]}}}}}}
        resources: {{box: {{type: Box}}}}
        outputs: {{o: {{value: {value}}}}}
    """
    return bound(body, version=version, files={"motd": "welcome"})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{get_param: [sizes, disk, '1']}", 20),
        ("{get_param: [sizes, ram]}", ""),
        ("{get_param: 'OS::stack_name'}", "depot"),
        ("{get_file: motd}", "welcome"),
        ("{str_replace: {template: IP IP6, params: {IP: IP6, IP6: 6}}}", "IP6 6"),
        ("{str_replace: {template: M, params: {M: {y: 1, x: null}}}}", '{"x": null, "y": 1}'),
        ("{list_join: [/, [usr], null, [lib, [1]]]}", "usr/lib/[1]"),
        ("{str_split: [., www.example.org, 1]}", "example"),
        ("{digest: [MD5, '']}", "d41d8cd98f00b204e9800998ecf8427e"),
        ("{repeat: {for_each: {P: [t, u], N: ['1', '2']}, template: PN}}",
         ["t1", "t2", "u1", "u2"]),
        ("{repeat: {for_each: {P: [t, u], N: ['1', '2']}, template: {P: N}, permutations: no}}",
         [{"t": "1"}, {"u": "2"}]),
        ("{map_merge: [{x: 1, y: 1}, null, {y: 2}]}", {"x": 1, "y": 2}),
        ("{map_replace: [{x: old}, {keys: {x: y}, values: {old: new}}]}", {"y": "new"}),
        ("{list_concat_unique: [[3, [1]], [[1], 2, 3]]}", [3, [1], 2]),
        ("{filter: [[{x: 1}], [{x: 1}, {x: 2}]]}", [{"x": 2}]),
        ("{contains: [2, [1, 2]]}", True),
        ("{make_url: {scheme: http, username: a@b, host: '::1', port: 81, query: {q: a/b c}}}",
         "http://a%40b@[::1]:81?q=a/b+c"),
        ("{yaql: {expression: $.data.max(), data: [4, 9]}}", 9),
        ("{x: {if: [false, 1]}, y: [{if: [false, 1]}, {if: [false, 1, 2]}]}", {"y": [2]}),
    ],
)  # fmt: skip
def test_values(value, expected):
    assert output(with_output(value)) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"{{list_join: [/, [a, {LATER}]]}}", UNKNOWN),
        (f"{{str_replace: {{template: A, params: {{A: {LATER}}}}}}}", UNKNOWN),
        (f"{{list_concat: [[a], [{LATER}]]}}", ["a", UNKNOWN]),
        (f"{{map_merge: [{{a: 1}}, {{b: {LATER}}}]}}", {"a": 1, "b": UNKNOWN}),
        (f"{{repeat: {{for_each: {{X: [a, {LATER}]}}, template: [X, k]}}}}",
         [["a", "k"], [UNKNOWN, "k"]]),
        (f"{{contains: [a, [a, {LATER}]]}}", True),
        (f"{{contains: [a, [b, {LATER}]]}}", UNKNOWN),
        (f"{{filter: [[null], [{LATER}]]}}", UNKNOWN),
        (f"{{yaql: {{expression: $.data, data: [{LATER}]}}}}", UNKNOWN),
    ],
)  # fmt: skip
def test_unknown_values_flow_through(value, expected):
    assert output(with_output(value)) == expected


@pytest.mark.parametrize(
    "value",
    [
        "{list_join: glue}",
        "{str_replace: {template: x}}",
        "{repeat: {for_each: 3, template: x}}",
        "{make_url: {port: 70000}}",
        "{yaql: {expression: '1 +'}}",
        "{get_attr: [crate, size]}",
        "{if: [undefined, 1, 2]}",
        "{Ref: sizes}",
    ],
)
def test_mistakes_that_make_the_template_invalid(value):
    [problem] = errors(with_output(value))
    assert problem.place.line == 4


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("{get_param: size}", 'Did you mean "sizes"'),
        ("{get_resource: bax}", 'Did you mean "box"'),
        (f"{{list_join: [/, [{LATER}, 5]]}}", "not a number"),
        ("{str_replace_strict: {template: x, params: {GONE: 1}}}", "GONE"),
        ("{str_split: [., a.b, 7]}", "between 0 and 1"),
        ("{yaql: {expression: $.data.gone}}", "gone"),
    ],
)
def test_mistakes_that_fail_only_their_output(value, words):
    blueprint = with_output(value)
    with pytest.raises(TemplateError, match=words) as caught:
        output(blueprint)
    assert caught.value.problems[0].place.line == 4


def test_a_function_is_data_before_its_version():
    blueprint = with_output("{list_concat: [[1]]}", version="ocata")
    assert output(blueprint) == {"list_concat": [[1]]}
    assert "2017-09-01" in blueprint.problems[0].message


def test_functions_are_listed_by_version():
    assert "Fn::Select" in functions_of("heat_template_version.2015-04-30", False)
    assert "Fn::Select" not in functions_of("2015-10-15", False)
    assert "equals" in functions_of("newton", True).keys() - functions_of("newton", False).keys()
    with pytest.raises(TemplateError):
        functions_of("heat_template_version.2010-09-09", False)


def test_cloudformation_format():
    text = """
        AWSTemplateFormatVersion: 2010-09-09
        Parameters: {Tier: {Type: String, Default: gold, AllowedValues: [gold, tin]}}
        Mappings: {Tiers: {gold: {Disks: "a,b"}}}
        Conditions: {Cheap: {"Fn::Not": [{"Fn::Equals": [{Ref: Tier}, gold]}]}}
        Resources:
          Box: {Type: Box}
          Lid: {Type: Lid, Properties: {Of: {Ref: Box}}}
          Tin: {Type: Box, Condition: Cheap}
        Outputs:
          o:
            Value:
              - "Fn::Split": [",", {"Fn::FindInMap": [Tiers, {Ref: Tier}, Disks]}]
              - "Fn::Select": [0, {"Fn::GetAZs": ""}]
              - Ref: AWS::StackId
    """
    blueprint = bound(text, version=None, zones=lambda: ["east"])
    arn = "arn:openstack:heat::project-1:stacks/depot/id-1"
    assert output(blueprint) == [["a", "b"], "east", arn]
    assert list(blueprint.resources) == ["Box", "Lid"]
    assert blueprint.resources["Lid"].requires == {"Box"}
    assert blueprint.resources["Lid"].place_of("properties", "Of").path.endswith("Properties.Of")


def test_attributes_come_from_the_scope_and_its_failures_get_a_place():
    class Stack(UnknownScope):
        def attribute(self, resource, name, path):
            return select({"ips": ["10.0.0.1"]}[name], path)

    paths = "[{get_attr: [box, ips, 0]}, {get_attr: [box, ips, '0']}]"
    assert output(with_output(paths), Stack()) == ["10.0.0.1", None]
    with pytest.raises(TemplateError, match=r"t\.yaml:4"):
        output(with_output("{get_attr: [box, colour]}"), Stack())


def test_results_share_nothing_with_the_blueprint():
    blueprint = with_output("{get_param: sizes}")
    output(blueprint)["disk"].clear()
    assert output(blueprint) == {"disk": [10, 20]}


def test_runaway_output_is_refused():
    loops = {name: list("0123456789") for name in "ABCDEFGHI"}
    growing = "x"
    for _ in range(5):
        growing = {"str_replace": {"template": growing, "params": {"x": "x" * 1000}}}
    for value in {"repeat": {"for_each": loops, "template": "A"}}, growing:
        with pytest.raises(TemplateError, match="limit on function output"):
            output(with_output(value))


NAMES = sorted({name for version in VERSIONS for name in functions_of(version, True)} - {"yaql"})
WORDS = st.sampled_from(["", "box", "sizes", "template", "params", "for_each", "keys", "port"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(WORDS, inner, max_size=2)
        | st.builds(lambda name, value: {name: value}, st.sampled_from(NAMES), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(JUNK, st.sampled_from(["2013-05-23", "wallaby"]))
def test_any_arguments_give_a_value_or_a_template_error(junk, version):
    fields = ("properties", "metadata", "condition", "depends_on", "deletion_policy", "external_id")
    body = {
        "heat_template_version": version,
        "parameters": {"sizes": {"type": "json", "default": junk, "constraints": junk}},
        "conditions": {"box": junk},
        "resources": {"box": {"type": "Box", **dict.fromkeys(fields, junk)}, "odd": junk},
        "outputs": {"o": {"value": junk}},
    }
    blueprint = bound(body, version=None)
    with suppress(TemplateError):
        blueprint.evaluate(blueprint.outputs["o"].value, UnknownScope())
