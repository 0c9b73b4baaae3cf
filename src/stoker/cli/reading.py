"""`list`, `show` and `events`."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stoker.cli.client import Client, route_of
from stoker.cli.errors import CommandFailed, NotFound
from stoker.cli.events import pages, show_event
from stoker.cli.options import Invocation
from stoker.cli.terminal import Piece, Terminal, as_text, status_piece
from stoker.hot.problems import did_you_mean

Json = dict[str, Any]

ALL_LEVELS = 100


def list_stacks(invocation: Invocation) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        stacks = sorted(client.stacks(), key=lambda stack: stack["stack_name"])
    if terminal.as_json:
        terminal.document({"stacks": stacks})
    elif not stacks:
        terminal.say("There are no stacks. Make one with: stoker up NAME -t FILE")
    else:
        heading = [(title, "dim") for title in ("NAME", "STATUS", "CHANGED")]
        rows: Iterator[list[Piece]] = (
            [(it["stack_name"], "bold"), status_piece(it["stack_status"]), _changed(it)]
            for it in stacks
        )
        terminal.columns([heading, *rows])


def show(invocation: Invocation, name: str) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        stack = client.stack(name, outputs=True)
        resources = client.get(*route_of(stack), "resources", nested_depth=ALL_LEVELS)["resources"]
    if terminal.as_json:
        terminal.document({"stack": stack, "resources": resources})
        return
    terminal.say()
    status = status_piece(stack["stack_status"])
    terminal.say((stack["stack_name"], "bold"), "  ", status, (f"  {_changed(stack)}", "dim"))
    if stack["stack_status"].endswith("FAILED"):
        terminal.paragraph(stack["stack_status_reason"], "red", indent=2)
    terminal.paragraph(stack["description"] or "", indent=2)
    terminal.say((stack["id"], "dim"), indent=2)
    if given := {key: it for key, it in stack["parameters"].items() if "::" not in key}:
        terminal.heading("Parameters")
        terminal.columns(sorted(given.items()), indent=2)
    if resources:
        _show_resources(terminal, stack["id"], resources)
    show_outputs(terminal, stack)


def show_output(invocation: Invocation, name: str, key: str) -> None:
    """Standard output holds the value alone, for scripts."""
    terminal = invocation.terminal
    with Client(invocation.settings, terminal.aside()) as client:
        stack = client.stack(name, outputs=True)
    outputs = {output["output_key"]: output for output in stack.get("outputs") or ()}
    if key not in outputs:
        raise NotFound(f'{name} has no output "{key}".{did_you_mean(key, outputs)}')
    if error := outputs[key].get("output_error"):
        raise CommandFailed(error)
    value = outputs[key]["output_value"]
    if terminal.as_json:
        terminal.document(value)
    elif sys.stdout.isatty():
        terminal.paragraph(as_text(value))
    else:
        print(as_text(value))


def show_outputs(terminal: Terminal, stack: Json) -> None:
    outputs = sorted(stack.get("outputs") or (), key=lambda output: output["output_key"])
    if terminal.as_json or not outputs:
        return
    terminal.heading("Outputs")
    rows: list[list[Piece]] = []
    for output in outputs:
        error = output.get("output_error")
        lines = (error or as_text(output["output_value"])).rstrip("\n").split("\n")
        for index, line in enumerate(lines):
            rows.append(["" if index else output["output_key"], (line, "red" if error else "")])
    terminal.columns(rows, indent=2)


def events(invocation: Invocation, name: str, *, follow: bool) -> None:
    terminal, gathered = invocation.terminal, []
    stopping = (KeyboardInterrupt,) if follow else ()
    with Client(invocation.settings, terminal) as client, suppress(*stopping):
        stack = client.stack(name)
        for page in pages(client, stack["id"], latest=False):
            for event in page["events"]:
                if not terminal.as_json:
                    show_event(terminal, event, stack["stack_name"], dated=True)
                elif follow:
                    print(json.dumps(event), flush=True)
                else:
                    gathered.append(event)
            if not page["more"] and not follow:
                terminal.document({"events": gathered})
                break


def _changed(stack: Json) -> str:
    when: str = stack["updated_time"] or stack["creation_time"]
    return when.replace("T", " ").removesuffix("Z") + " UTC"


def _show_resources(terminal: Terminal, stack_id: str, resources: list[Json]) -> None:
    by_stack = defaultdict(list)
    for resource in sorted(
        resources, key=lambda it: (len(name := it["resource_name"]) * name.isdecimal(), name)
    ):
        by_stack[_linked(resource, "stack")].append(resource)

    def below(parent: str | None, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json]]:
        for resource in by_stack.get(parent, ()):
            yield (inside := (*path, resource["resource_name"])), resource
            yield from below(_linked(resource, "nested"), inside)

    tree = list(below(stack_id, ()))
    terminal.heading("Resources")
    rows: Iterator[list[Piece]] = (
        [
            "  " * (len(path) - 1) + path[-1],
            status_piece(it["resource_status"]),
            (it["resource_type"], "dim"),
        ]
        for path, it in tree
    )
    terminal.columns(rows, indent=2)
    failed = [row for row in tree if row[1]["resource_status"].endswith("FAILED")]
    if causes := [row for row in failed if not _linked(row[1], "nested")] or failed:
        terminal.heading("Failures")
        for path, resource in causes:
            terminal.say(("/".join(path), "red"), indent=2)
            terminal.paragraph(resource["resource_status_reason"], indent=4)


def _linked(resource: Json, relation: str) -> str | None:
    """The id of the stack that the link leads to."""
    links = (link["href"] for link in resource["links"] if link["rel"] == relation)
    return next((href.rpartition("/")[2] for href in links), None)
