"""Writes docs/types/ from the schemas. With --check, it only says whether that is current."""

import re
import sys
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from stoker.cli.catalogue import describe
from stoker.model.types import ResourceType
from stoker.resources.registry import all_types

FOLDER = Path(__file__).parent.parent / "docs" / "types"
VERIFIED = Path(__file__).with_name("verified_types.txt")
GENERATED = "<!-- `make docs` writes this page from the schemas. -->"
SECTIONS = {"properties": "Property", "update_policy": "Update policy", "attributes": "Attribute"}


def verification(kind: ResourceType) -> str:
    lines = (line.partition("#")[0].strip() for line in VERIFIED.read_text().splitlines())
    if any(fnmatchcase(kind.same_as or kind.name, pattern) for pattern in lines):
        return "yes"
    return "no" if kind.service or kind.needs_service else "needs none"


def escaped(text: str) -> str:
    """Markdown shows it as it is, apart from what it has in backticks."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"[\\*<\[]", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts).replace("|", "\\|")


def table(heading: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))


def entry(kind: ResourceType) -> str:
    described = describe(kind)
    tested = {"yes": ["Run against real OpenStack."], "no": ["Not run against the real service."]}
    notes = " ".join([*described["notes"], *tested.get(verification(kind), [])])
    blocks = [f"## {kind.name}", escaped(described["description"]), escaped(notes)]
    for section, title in SECTIONS.items():
        rows = [
            [
                f"`{it['name']}`",
                it["type"],
                escaped(it["description"]),
                escaped("; ".join(it["notes"])),
            ]
            for it in described[section]
        ]
        width = 4 if any(row[3] for row in rows) else 3
        if rows:
            heading = [title, "Type", "Description", "Notes"]
            blocks.append(table(heading[:width], [row[:width] for row in rows]))
    return "\n\n".join(filter(None, blocks))


def pages() -> dict[str, str]:
    families = defaultdict(list)
    for name, kind in sorted(all_types().items()):
        if type(kind).__module__.startswith("stoker."):
            vendor, service, *_ = name.split("::")
            families[service if vendor == "OS" else vendor].append(kind)
    index = [
        "# Resource types",
        "`stoker types NAME` prints the same. Legacy spellings are accepted, but not listed.",
    ]
    found = {}
    for family, kinds in sorted(families.items()):
        page = f"{family.lower()}.md"
        found[page] = [f"# {family} types", *map(entry, kinds)]
        rows = [
            [f"[{kind.name}]({page}#{kind.name.replace(':', '').lower()})", verification(kind)]
            for kind in kinds
        ]
        index += [f"## {family}", table(["Type", "Run against the real service"], rows)]
    found["README.md"] = index
    return {name: "\n\n".join([GENERATED, *blocks]) + "\n" for name, blocks in found.items()}


def main() -> None:
    wanted = pages()
    present = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.md")}
    stale = sorted(name for name in wanted | present if wanted.get(name) != present.get(name))
    if "--check" in sys.argv:
        sys.exit(f"Run `make docs`. Out of date: {', '.join(stale)}" if stale else 0)
    FOLDER.mkdir(exist_ok=True)
    for name in stale:
        if name in wanted:
            (FOLDER / name).write_text(wanted[name], "utf-8")
        else:
            (FOLDER / name).unlink()


if __name__ == "__main__":
    main()
