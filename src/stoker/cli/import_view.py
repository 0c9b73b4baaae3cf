"""Prints what an import found."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from stoker.cli.terminal import Terminal, as_text, counted

Json = dict[str, Any]

MOST_PATHS = 3  # of those that one remark is about, unless all are asked for


def show_import(terminal: Terminal, done: Json, *, verbose: bool) -> None:
    def section(title: str, remarks: Iterable[tuple[str, ...]]) -> None:
        paths = defaultdict(list)
        for path, *lines in remarks:
            paths[tuple(lines)].append(path)
        if paths:
            terminal.heading(title)
        for said, alike in paths.items():
            shown = alike if verbose else alike[:MOST_PATHS]
            more = f" and {len(alike) - len(shown)} more" if shown != alike else ""
            terminal.say((", ".join(shown), "bold"), more, indent=2)
            for line in said:
                terminal.say(line, indent=4)

    name, size = done["stack_name"], counted(len(done["taken"]), "resource")
    terminal.problems(done["warnings"])
    terminal.say()
    if done["dry_run"]:
        terminal.say((f"{name} can be imported", "bold"), f" with {size}. Nothing was changed.")
    else:
        how = f" with {size}, and no write to the cloud."
        terminal.say((f"Imported {name}", "bold green"), how)
    if verbose:
        section("Taken over", ((it["path"], f"{it['type']}  {it['id']}") for it in done["taken"]))
    absent = ((it["path"], f"{it['why'][0].upper()}{it['why'][1:]}.") for it in done["missing"])
    section("Left for the next update to create", absent)
    section("Different from the template", map(_difference, done["differences"]))
    ties = ((it["path"], it["what"], it["remedy"]) for it in done["ties"])
    section("Still pointing at Heat", ties)
    section("Notes", ((it["path"], it["message"]) for it in done["notes"]))
    terminal.say()


def _difference(found: Json) -> tuple[str, ...]:
    has, wants = as_text(found["found"]), as_text(found["wanted"])
    wants = "gives none" if found["wanted"] is None else f"says {wants}"
    remedy = "`stoker repair` would change it."
    if not found["in_place"]:
        remedy = "It cannot change in place, so Stoker leaves it. A replacement gets the new value."
    return found["path"], f"{found['property']} is {has}, but the template {wants}.", remedy
