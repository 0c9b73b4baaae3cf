from hot.hot_support import NOTHING_EXISTS, bound, errors, output, warnings

from stoker.hot.graph import find_cycle
from stoker.hot.unknown import UNKNOWN

SWITCHED = """
    parameters: {big: {type: boolean}}
    conditions: {is_big: {get_param: big}}
    resources:
      net: {type: Net}
      disk: {type: Disk, condition: is_big}
      server:
        type: Server
        depends_on: [disk]
        metadata: {net: {get_attr: [net, name]}}
        properties:
          volume: {if: [is_big, {get_resource: disk}]}
          networks:
            - port: {get_attr: [net, ports, 0]}
    outputs: {o: {condition: is_big, value: {get_attr: [disk, size]}}}
"""


def test_references_on_the_taken_branch_are_dependencies():
    blueprint = bound(SWITCHED, {"big": True})
    server = blueprint.resources["server"]
    assert server.requires == {"net", "disk"}
    assert server.property_references == {"volume": {"disk"}, "networks": {"net"}}
    assert server.has_dynamic_metadata
    assert server.place_of("properties", "networks", 0, "port", "unwritten").line == 14
    uses = {(u.resource, u.attribute, u.path, u.in_output) for u in blueprint.attribute_uses}
    assert uses == {
        ("net", "name", (), False),
        ("net", "ports", (0,), False),
        ("disk", "size", (), True),
    }


def test_a_false_condition_removes_the_resource_the_property_and_the_output():
    blueprint = bound(SWITCHED, {"big": False})
    server = blueprint.resources["server"]
    assert list(blueprint.resources) == ["net", "server"]
    assert server.requires == {"net"}
    assert list(blueprint.evaluate(server.properties, NOTHING_EXISTS)) == ["networks"]
    assert blueprint.evaluate(server.update_policy, NOTHING_EXISTS) == {}
    assert output(blueprint) is None


def test_an_unknown_condition_keeps_the_resource():
    blueprint = bound(SWITCHED, {"big": UNKNOWN})
    assert blueprint.resources["disk"].undecided
    assert output(blueprint) is UNKNOWN


def test_validation_needs_the_values_that_conditions_use_unless_told_to_skip():
    [problem] = errors(bound(SWITCHED, values_required=False))
    assert problem.kind == "UserParameterMissing"
    skipping = bound(SWITCHED, values_required=False, skip_undecided=True)
    assert (len(errors(skipping)), len(warnings(skipping))) == (0, 1)


def test_every_error_is_listed_once_with_its_line():
    blueprint = bound("""
        resorces: {}
        parameters: {size: {type: number, default: 1}}
        conditions: {hen: {not: egg}, egg: {not: hen}}
        resources:
          alpha: {type: T, propertis: {}}
          beta: {type: T, depends_on: alpah}
          gamma: {type: T, properties: {x: {get_param: sise}}}
          delta: {type: T, deletion_policy: Keep}
          omega: {type: T, condition: hen}
          sigma: {type: T, properties: {map_merge: []}}
          theta: {type: T, external_id: {get_resource: alpha}}
    """)
    found = sorted((problem.place.line, problem.message) for problem in errors(blueprint))
    assert [line for line, _ in found] == [2, 4, 6, 7, 8, 9, 11, 12]
    for words in '"resources"?', '"properties"?', '"alpha"?', '"size"?', "hen -> egg -> hen":
        assert any(words in message for _, message in found)


def test_a_cycle_is_shown_as_its_path():
    [problem] = errors(
        bound("""
        resources:
          a: {type: T, depends_on: b}
          b: {type: T, properties: {x: {get_resource: c}}}
          c: {type: T, metadata: {x: {get_attr: [a, y]}}}
    """)
    )
    assert problem.kind == "CircularDependencyException"
    assert "a -> b -> c -> a" in problem.message


def test_a_long_chain_is_no_cycle():
    assert find_cycle({str(n): [str(n + 1)] for n in range(10_000)}) is None


def test_an_external_resource_is_retained_and_needs_nothing():
    blueprint = bound("""
        resources:
          a: {type: T, deletion_policy: snapshot}
          b: {type: T, external_id: theirs, properties: {x: {get_resource: a}}}
    """)
    a, b = blueprint.resources.values()
    assert (a.deletion_policy, a.external_id) == ("Snapshot", None)
    assert (b.deletion_policy, b.external_id, b.requires) == ("Retain", "theirs", set())


def test_the_properties_of_a_placeholder_only_cause_warnings():
    blueprint = bound("resources: {a: {type: 'OS::Heat::None', properties: {x: {get_param: y}}}}")
    assert (len(errors(blueprint)), len(warnings(blueprint))) == (0, 1)
