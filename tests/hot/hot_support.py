"""Short ways to bind and evaluate small templates."""

from textwrap import dedent

from stoker.app.isolation import IsolatedRunner
from stoker.hot.blueprint import Identity, bind
from stoker.hot.environment import Environment
from stoker.hot.scope import UnknownScope
from stoker.hot.template import parse_template

RUNNER = IsolatedRunner()
IDENTITY = Identity("depot", "id-1", "project-1", "RegionOne")
NOTHING_EXISTS = UnknownScope()


def bound(body, given=None, *, version="wallaby", files=None, environment=None, **options):
    """`body` is a template's YAML without its version, which becomes line 1."""
    text = body if version is None else f"heat_template_version: {version}\n{dedent(body).strip()}"
    template = parse_template(text, "t.yaml")
    environment = environment or Environment(given or {})
    return bind(template, environment, files or {}, IDENTITY, runner=RUNNER, **options)


def errors(blueprint):
    return [problem for problem in blueprint.problems if not problem.warning]


def warnings(blueprint):
    return [problem for problem in blueprint.problems if problem.warning]


def output(blueprint, scope=NOTHING_EXISTS):
    assert errors(blueprint) == []
    return blueprint.evaluate(blueprint.outputs["o"].value, scope)
