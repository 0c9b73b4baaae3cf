import pytest
from hot.hot_support import bound, errors, output, warnings

from stoker.hot.constraints import AllowedValues, Length, Modulo, Range
from stoker.hot.environment import Environment
from stoker.hot.formats import FORMATS
from stoker.hot.problems import TemplateError
from stoker.hot.unknown import UNKNOWN


def declaring(declaration, given=None, **options):
    return bound(f"parameters: {{p: {{{declaration}}}}}", given, **options)


@pytest.mark.parametrize(
    ("kind", "given", "parsed", "shown"),
    [
        ("string", 8, "8", "8"),
        ("number", "2.50", 2.5, "2.5"),
        ("boolean", "Off", False, "False"),
        ("comma_delimited_list", [1, "b"], ["1", "b"], "1,b"),
        ("comma_delimited_list", "", [], ""),
        ("json", '{"a":[1]}', {"a": [1]}, '{"a": [1]}'),
        ("comma_delimited_list", [1, UNKNOWN], ["1", UNKNOWN], "(known later)"),
    ],
)
def test_values_are_parsed_and_shown(kind, given, parsed, shown):
    blueprint = declaring(f"type: {kind}", {"p": given})
    assert blueprint.parameters == {"p": parsed}
    assert blueprint.shown_parameters() == {
        "p": shown,
        "OS::stack_id": "id-1",
        "OS::stack_name": "depot",
        "OS::project_id": "project-1",
    }


@pytest.mark.parametrize(
    ("kind", "constraint", "good", "bad"),
    [
        ("number", "range: {min: 1, max: 5}", "5", 6),
        ("number", "modulo: {step: 10, offset: 3}", 13, 10),
        ("string", "length: {min: 2}", "ab", "a"),
        ("string", "allowed_pattern: 'v[0-9]'", "v1", "v12"),
        ("string", "allowed_values: [80, 443]", "443", "22"),
        ("comma_delimited_list", "allowed_values: [a, b]", "b,a", "a,c"),
        ("string", "custom_constraint: net_cidr", "10.0.0.0/8", "10.0.0.0"),
    ],
)
def test_constraints(kind, constraint, good, bad):
    declaration = f"type: {kind}, constraints: [{{{constraint}}}]"
    assert declaring(declaration, {"p": good}).problems == []
    assert declaring(declaration, {"p": UNKNOWN}).problems == []
    [problem] = errors(declaring(declaration, {"p": bad}))
    assert "Parameter 'p' is invalid" in problem.message


@pytest.mark.parametrize(
    "declaration",
    [
        "type: strng",
        "default: a",
        "type: string, tags: one",
        "type: string, constraints: [{range: {min: 1}}]",
        "type: string, constraints: [{allowed_pattern: '('}]",
        "type: number, constraints: [{modulo: {step: 2, offset: 2}}]",
        "type: number, default: 0, constraints: [{range: {min: 1}}]",
    ],
)
def test_bad_declarations(declaration):
    [problem] = errors(declaring(declaration, {"p": "1"}))
    assert (problem.kind, problem.place.line) == ("InvalidSchemaError", 2)


def test_missing_and_undeclared_values():
    kinds = {problem.kind for problem in errors(declaring("type: string", {"q": 1}))}
    assert kinds == {"UserParameterMissing", "UnknownUserParameter"}


def test_validation_needs_no_values_and_only_warns_of_bad_ones():
    assert declaring("type: number", values_required=False).parameters == {"p": UNKNOWN}
    blueprint = declaring("type: number", {"p": "many"}, values_required=False)
    assert (len(errors(blueprint)), len(warnings(blueprint))) == (0, 1)


def test_cloud_constraints_are_handed_on():
    blueprint = declaring("type: string, constraints: [custom_constraint: nova.flavor]", {"p": "s"})
    [check] = blueprint.custom_checks
    assert (check.constraint.name, check.value, check.parameter_name) == ("nova.flavor", "s", "p")


def test_description_for_validation():
    blueprint = declaring(
        "type: number, default: '2', tags: [t], constraints: [{range: {max: 4}, description: Few}]",
        environment=Environment({"p": 4}, {"p": 3}),
    )
    assert blueprint.described_parameters()["p"] == {
        "Type": "Number",
        "Description": "",
        "NoEcho": "false",
        "Label": "p",
        "Default": 3,
        "Value": 4,
        "Tags": ["t"],
        "MaxValue": 4,
        "ConstraintDescription": "Few",
    }


@pytest.mark.parametrize(
    "declaration",
    ["type: number", "type: string, constraints: [allowed_values: [a]]"],
)
def test_a_refused_hidden_value_is_not_quoted(declaration):
    blueprint = declaring(f"hidden: true, {declaration}", {"p": 'hun"ter2'})
    [problem] = errors(blueprint)
    assert "ter2" not in problem.message
    assert blueprint.shown_parameters()["p"] == "******"


def test_a_failing_function_does_not_quote_a_hidden_value():
    body = """
        parameters: {p: {type: json, hidden: true}}
        outputs: {o: {value: {yaql: {expression: int($.data.key), data: {get_param: p}}}}}
    """
    with pytest.raises(TemplateError) as caught:
        output(bound(body, {"p": {"key": "hunter2"}}))
    assert "hunter2" not in str(caught.value)
    assert caught.value.__context__ is None


def test_constraints_serve_schemas():
    assert Length(max=2, description="Short").as_dict() == {
        "description": "Short",
        "length": {"max": 2},
    }
    assert Modulo(2, 1).as_dict() == {"modulo": {"step": 2, "offset": 1}}
    assert AllowedValues(("4", "6")).violation(6) is None
    assert "out of range" in Range(min=1).violation(0)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("ip_addr", "fe80::1", "10.0.0.01"),
        ("mac_addr", "FA-16-3E-00-00-0A", "fa:16:3e:00:00"),
        ("ip_or_cidr", "10.0.0.1", "10.0.0.1/33"),
        ("dns_name", "a.example.", "-a.example"),
        ("rel_dns_name", "web", "web."),
        ("dns_domain", "example.", "example"),
        ("iso_8601", "2030-01-02T03:04:05Z", "tomorrow"),
        ("cron_expression", "*/5 0-6 1,15 jan mon-fri", "61 * * * *"),
        ("timezone", "Europe/Oslo", "../Oslo"),
        ("expiration", "2999-01-01T00:00:00", "2001-01-01T00:00:00"),
        ("json_string", "[1]", "[1"),
    ],
)
def test_formats(name, good, bad):
    assert FORMATS[name](good) is None
    assert FORMATS[name](bad)
    assert FORMATS[name](["not text"])
