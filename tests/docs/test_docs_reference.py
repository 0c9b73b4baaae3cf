"""The manual's links lead somewhere, and it leaves out no command, flag or route."""

import re
from functools import cache

import pytest
import typer
from support.commands import ROOT

from stoker.api.routing import PROJECT, STACK
from stoker.api.table import ROUTES
from stoker.cli.main import PANELS, app

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
CODE = re.compile(r"```.*?```", re.DOTALL)
HEATS_OWN = {
    *("about", "actions", "catalog", "events", "listing", "previews", "resources", "snapshots"),
    *("software", "stacks", "cfn"),
}


def text(path):
    return (ROOT / path).read_text()


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.+)", CODE.sub("", text(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", CODE.sub("", text(page)))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


@pytest.fixture(scope="module")
def program():
    return dict(commands(typer.main.get_command(app)))


def test_every_link_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} - linked == set()


def test_every_command_and_flag_is_in_the_reference(program):
    page = text("docs/cli.md")
    assert [name for name in program if not re.search(f"`{name}[ `]", page)] == []
    mentioned = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", page))
    options = [each.opts for command in program.values() for each in command.params]
    assert [it for it in options if it[0].startswith("-") and mentioned.isdisjoint(it)] == []


def test_the_manual_gives_no_command_a_flag_that_it_lacks(program):
    wrong = []
    for page in PAGES:
        joined = text(page).replace("\\\n", "")
        for name, rest in re.findall(r"\bstoker ((?:admin )?[a-z-]+) ([^`#|\n]*)", joined):
            if name in program:
                known = {flag for each in program[name].params for flag in each.opts}
                used = set(re.findall(r"(?<!\S)--[a-z-]+", rest)) - {"--help"}
                wrong += [f"{page.name}: stoker {name} {flag}" for flag in used - known]
    assert wrong == []


def test_every_command_has_a_panel_in_the_help(program):
    in_panels = {name for names in PANELS.values() for name in names}
    assert {name for name in program if not name.startswith("admin ")} == in_panels


def test_every_route_that_heat_lacks_is_in_the_reference():
    def plain(path):
        return re.sub(r"\{[^}]*\}|\b(?:STACK_ID|ID|NAME)\b", "*", path).rstrip("/")

    rows = re.findall(r"^\| (`.*?) \| ([A-Z, ]+) \|", text("docs/api.md"), re.MULTILINE)
    documented = {
        (method, plain(path))
        for paths, methods in rows
        for path in re.findall("`([^`]+)`", paths)
        for method in methods.split(", ")
    }
    own = {
        (route.method, plain(route.path.replace(STACK, "STACK").removeprefix(PROJECT)))
        for route in ROUTES
        if route.handler.__module__.rpartition(".")[2] not in HEATS_OWN
    }
    assert own and own - documented == set()
