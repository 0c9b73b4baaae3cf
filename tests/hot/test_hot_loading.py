import json

import pytest

from stoker.hot.loading import load_yaml
from stoker.hot.problems import TemplateError
from stoker.hot.template import parse_template

CLEAN = "name: café\nborn: 2001-02-03\nscript: |\n  one\n  two\n22: ssh\n"
DATA = {"name": "café", "born": "2001-02-03", "script": "one\ntwo\n", "22": "ssh"}


@pytest.mark.parametrize(
    "source",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "\ufeff" + json.dumps(DATA, indent="\t"),
    ],
)
def test_every_way_of_saving_a_file_gives_the_same_data(source):
    assert load_yaml(source, "f") == DATA


def test_a_script_may_start_with_a_tab():
    assert load_yaml("run: |\n  \tmake\n", "f") == {"run": "\tmake\n"}


def test_json_has_lines():
    body = {"heat_template_version": "rocky", "parameters": {"p": {"type": "string"}}}
    assert parse_template(json.dumps(body, indent="\t")).parameters["p"].place.line == 4


@pytest.mark.parametrize(
    "source",
    ["a: 1\nb: hunter2: x\n", "a: 1\nb: !Sub x\n", "a: 1\nb: {{x}}\n", b"a: 1\nb: caf\xe9\n",
     "a: 1\nb: &b [*b]\n", "a: 1\nb: !!int hunter2\n", "a: 1\nb: \x01\n"],
)  # fmt: skip
def test_errors_give_the_line_but_do_not_quote_it(source):
    with pytest.raises(TemplateError, match=r"^f\.yaml:2: ") as caught:
        load_yaml(source, "f.yaml")
    assert "hunter2" not in str(caught.value)


DOUBLING = "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (DOUBLING, "alias expansion"),
        ("a: " + "[" * 500 + "]" * 500, "nesting depth"),
        ("[" * 100_000, "nesting depth"),
        ("a: [" + "0," * 1_000_001 + "]", "values in one file"),
        ("#" * 2**25, "size"),
    ],
    ids=["aliases", "deep-yaml", "deep-json", "wide", "large"],
)
def test_limits_are_named(source, limit):
    with pytest.raises(TemplateError, match=limit):
        load_yaml(source, "f")


def test_likely_mistakes_are_warnings():
    template = parse_template(
        "heat_template_version: rocky\n"
        "outputs:\n"
        "  mode: {value: 0640}\n"
        "  name: {value: 1}\n"
        "  name: {value: {get_parm: x}}\n"
    )
    assert all(problem.warning for problem in template.problems)
    found = "\n".join(map(str, template.problems))
    assert "template:3: outputs.mode.value: YAML reads" in found
    assert 'template:5: The duplicate key "name"' in found
    assert 'Did you mean "get_param"' in found


@pytest.mark.parametrize("text", ["", "[]", "resources: {}", "heat_template_version: 1999-01-01"])
def test_what_is_no_template_is_refused(text):
    with pytest.raises(TemplateError):
        parse_template(text)
