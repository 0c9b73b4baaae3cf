"""Gathers templates and environments with every file that they refer to, each under its path."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from stoker.app.fetching import (
    download,
    is_remote,
    local_path,
    read_file,
    why_unread,
    without_secrets,
)
from stoker.engine.files import beside
from stoker.hot.loading import Document, Path, load_document
from stoker.hot.problems import Place, Problem, TemplateError
from stoker.hot.registry import is_template_name

RESOLVED = " (with its paths resolved)"
_NOT_TARGETS = ("base_url", "hooks", "restricted_actions")
_MEMBER_DEFINITIONS = ("resource", "resource_def")


@dataclass
class Bundle:
    files: dict[str, str] = field(default_factory=dict)
    environment_files: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)  # as they were written
    referred: set[str] = field(default_factory=set)  # the files that another one names
    _followed: set[str] = field(default_factory=set)

    def add_template(self, name: str, place: Place | None = None) -> bool:
        """Returns whether it could be read. Faults in its text are left for validation to find."""
        if name not in self._followed:
            if not self._read(name, place):
                return False
            self._followed.add(name)
            if document := self._parsed(name):
                self._follow(document)
        return True

    def add_environment(self, name: str) -> None:
        """Its text stays as it is, so a further environment lays the resolved paths over it."""
        if not self._read(name, None):
            return
        self.environment_files.append(name)
        document = self._parsed(name)
        registry = _dig(document.data, "resource_registry") if document else None
        if document and isinstance(registry, dict):
            resolved = self._resolve(document, ("resource_registry",), registry, name)
            if moved := {key: entry for key, entry in resolved.items() if entry != registry[key]}:
                self.files[name + RESOLVED] = json.dumps({"resource_registry": moved})
                self.environment_files.append(name + RESOLVED)

    def _resolve(
        self, document: Document, path: Path, entries: dict[str, Any], base: str
    ) -> dict[str, Any]:
        if isinstance(base_url := entries.get("base_url"), str):
            base = beside(base, base_url).rstrip("/") + "/"
        resolved = dict(entries)
        for key, target in entries.items():
            if isinstance(target, dict):
                resolved[key] = self._resolve(document, (*path, key), target, base)
            elif key not in _NOT_TARGETS and isinstance(target, str) and _is_file(target):
                resolved[key] = name = beside(base, target)
                place = document.place(*path, key)
                if not (self._may_refer(name, place) and self.add_template(name, place)):
                    self.unread.add(name)
        return resolved

    def _follow(self, document: Document) -> None:
        references = [(*found, False) for found in _included(document.data, ())]
        references += [(*found, True) for found in _nested_templates(document.data)]
        for path, written, is_template in references:
            name, place = beside(document.name, written), document.place(*path)
            add = self.add_template if is_template else self._add_content
            if not (self._may_refer(name, place) and add(name, place)):
                self.unread.add(written)

    def _may_refer(self, name: str, place: Place) -> bool:
        if is_remote(place.file) and not is_remote(name):
            message = f"A file from the web cannot refer to {name}, which is on this machine."
            self.problems.append(Problem(message, place))
            return False
        self.referred.add(name)
        return True

    def _add_content(self, name: str, place: Place) -> bool:
        return self._read(name, place, any_content=True)

    def _read(self, name: str, place: Place | None, *, any_content: bool = False) -> bool:
        if name in self.files:
            return True
        place = place or Place()
        try:
            content = download(name) if is_remote(name) else read_file(local_path(name))
            self.files[name] = _text(content, guess=not any_content)
        except UnicodeDecodeError as error:
            if any_content:  # as Heat's client does
                self.files[name] = base64.b64encode(content).decode()
                message = f"{name} is not UTF-8 text, so get_file gives it in base64."
            else:
                place = Place(name, content.count(b"\n", 0, error.start) + 1)
                message = f"This is not valid {error.encoding} text. Save the file as UTF-8."
            self.problems.append(Problem(message, place, warning=any_content))
        except (OSError, ValueError) as error:
            message = f"Cannot read {without_secrets(name)}: {why_unread(error)}."
            self.problems.append(Problem(message, place))
        return name in self.files

    def _parsed(self, name: str) -> Document | None:
        with suppress(TemplateError):
            return load_document(self.files[name], name)
        return None


def _text(content: bytes, *, guess: bool) -> str:
    """With LF line ends, so that a checkout on Windows replaces no server and breaks no script."""
    encoding = json.detect_encoding(content)
    marked = not encoding.endswith(("-le", "-be"))
    return content.decode(encoding if marked or guess else "utf-8").replace("\r\n", "\n")


def _is_file(target: str) -> bool:
    return is_template_name(target) or "/" in target or ("." in target and "::" not in target)


def _dig(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _included(data: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(data, dict):
        if len(data) == 1 and isinstance(data.get("get_file"), str):
            yield path, data["get_file"]
        for key, value in data.items():
            yield from _included(value, (*path, key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _included(value, (*path, index))


def _nested_templates(template: Any) -> Iterator[tuple[Path, str]]:
    for section, *spelling in (
        ("resources", "type", "properties"),
        ("Resources", "Type", "Properties"),
    ):
        resources = _dig(template, section)
        for name, definition in resources.items() if isinstance(resources, dict) else ():
            yield from _templates_of(definition, (section, name), *spelling)


def _templates_of(
    definition: Any, path: Path, type_key: str = "type", properties_key: str = "properties"
) -> Iterator[tuple[Path, str]]:
    """Those of one resource: its type, a group's members, a chain's links, or a TemplateURL."""
    properties, inside = _dig(definition, properties_key), (*path, properties_key)
    chain = _dig(properties, "resources")
    types = [((*path, type_key), _dig(definition, type_key))]
    if isinstance(chain, list) and _dig(definition, type_key) == "OS::Heat::ResourceChain":
        types += [((*inside, "resources", index), link) for index, link in enumerate(chain)]
    yield from ((at, it) for at, it in types if isinstance(it, str) and is_template_name(it))
    if isinstance(url := _dig(properties, "TemplateURL"), str):
        yield (*inside, "TemplateURL"), url
    for key in _MEMBER_DEFINITIONS:
        if isinstance(member := _dig(properties, key), dict):
            yield from _templates_of(member, (*inside, key))
