"""YAML or JSON text as plain data, remembering the line of everything in it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import yaml

from stoker.hot import bulk, limits
from stoker.hot.problems import Place, Problem, TemplateError, dotted
from stoker.hot.unknown import UNKNOWN

Path: TypeAlias = tuple[str | int, ...]

_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = (f"{_TAG}str", f"{_TAG}timestamp")
_OCTAL = re.compile(r"[-+]?0[0-7_]+")
_JSON_START = re.compile(r"\s*[\[{]")
_SLOW_PARSER_BYTES = 2**19


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    data: Any
    lines: Mapping[Path, int] = field(default_factory=dict, repr=False)
    warnings: tuple[Problem, ...] = ()

    def place(self, *path: str | int) -> Place:
        """The place of `path`, on the line of its nearest part that is written in the file."""
        prefixes = (path[:length] for length in range(len(path), 0, -1))
        line = next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)
        return Place(self.name, line, dotted(path))


def load_yaml(source: str | bytes, name: str) -> Any:
    return load_document(source, name).data


def load_document(source: str | bytes | Mapping[str, Any], name: str) -> Document:
    if isinstance(source, Mapping):
        return Document(name, _as_json_data(source, name))
    if len(source) > (most := limits.active.template_bytes):
        raise limits.exceeded("a file's size in bytes", most, Place(name), "template_bytes")
    text = _decode(source, name)
    if _JSON_START.match(text) and bulk.json_exceeds(text, limits.active.template_values):
        raise limits.too_many_values(Place(name))
    try:
        # JSON goes first because YAML reads some of it differently: 1e3 would be text.
        data = json.loads(text)
    except RecursionError:
        raise limits.too_deep(Place(name)) from None
    except ValueError:
        return _read_yaml(text, name)
    data = _as_json_data(data, name)
    if "\n" in text.strip():
        with suppress(TemplateError):
            as_yaml = _read_yaml(text.replace("\t", " "), name)
            return Document(name, data, as_yaml.lines, as_yaml.warnings)
    return Document(name, data)


def _decode(source: str | bytes, name: str) -> str:
    if isinstance(source, str):
        return source.removeprefix("\ufeff")
    try:
        return source.decode(json.detect_encoding(source))
    except UnicodeDecodeError as error:
        place = Place(name, source.count(b"\n", 0, error.start) + 1)
        message = f"This is not valid {error.encoding} text. Save the file as UTF-8."
        raise TemplateError(Problem(message, place)) from None


def _as_json_data(data: Any, name: str) -> Any:
    """A bounded copy of data that came already parsed."""
    nodes, place, allowed = 0, Place(name), limits.active

    def copy(value: Any, depth: int) -> Any:
        nonlocal nodes
        nodes += 1
        if nodes > allowed.template_values:
            raise limits.too_many_values(place)
        if isinstance(value, str):
            return _as_unicode(value, place)
        if value is None or value is UNKNOWN or isinstance(value, int | float):
            return value
        if depth >= allowed.template_depth:
            raise limits.too_deep(Place(name))
        if isinstance(value, Mapping):
            copied, last = {}, None
            for key, item in value.items():
                # A group's members are one and the same map, and stay so.
                if last and item is last[0] and nodes + last[2] <= allowed.template_values:
                    nodes += last[2]
                else:
                    before = nodes
                    last = item, copy(item, depth + 1), nodes - before
                copied[_as_unicode(_as_key(key), place)] = last[1]
            return copied
        if isinstance(value, list | tuple):
            return [copy(item, depth + 1) for item in value]
        return str(value)

    return copy(data, 0)


def _as_unicode(text: str, place: Place) -> str:
    """Escapes can spell half of a surrogate pair, which no database or cloud takes."""
    try:
        return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise TemplateError(Problem("A character here is not valid Unicode.", place)) from None


def _as_key(key: Any) -> str:
    """Heat passes templates around as JSON, which turns `80:` into "80" and `yes:` into "true"."""
    return json.dumps(key) if key is None or isinstance(key, int | float) else str(key)


class _Bounded:
    """Stops a composer before it overflows the stack, through its hooks around each node."""

    file_name = ""
    _depth = 0

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:
        self._depth += 1
        if self._depth > limits.active.template_depth:
            raise limits.too_deep(Place(self.file_name, current_node.start_mark.line + 1))

    def ascend_resolver(self) -> None:
        self._depth -= 1


class _FastLoader(_Bounded, yaml.CSafeLoader):
    pass


class _SlowLoader(_Bounded, yaml.SafeLoader):
    pass


def _read_yaml(text: str, name: str) -> Document:
    try:
        try:
            bulk.check_yaml(text, name)
            return _Reader(_FastLoader(text), name).read()
        except yaml.YAMLError:
            if len(text) > _SLOW_PARSER_BYTES:
                raise
            # As in Heat: the Python parser accepts more, such as a script that starts with a tab.
            return _Reader(_SlowLoader(text), name).read()
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if "nesting depth" in (error.problem or ""):  # some builds of libyaml have a limit too
            raise limits.too_deep(Place(name, line)) from None
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if error.context_mark and error.context_mark.line + 1 != line:
            cause += f" (it starts on line {error.context_mark.line + 1})"
    except yaml.reader.ReaderError as error:
        line, cause = text.count("\n", 0, error.position) + 1, str(error.reason)
    except (ValueError, OverflowError):
        line, cause = None, "it holds a character that is not Unicode"
    raise TemplateError(Problem(f"This is not valid YAML: {cause}.", Place(name, line)))


@dataclass(slots=True)
class _Extent:
    """The size of a node once its aliases are expanded."""

    nodes: int = 1
    characters: int = 0
    depth: int = 1


class _Reader:
    def __init__(self, loader: _FastLoader | _SlowLoader, name: str) -> None:
        loader.file_name = name
        self._loader = loader
        self._name = name
        self._lines: dict[Path, int] = {}
        self._warnings: dict[Problem, None] = {}
        self._extents: dict[yaml.Node, _Extent | None] = {}

    def read(self) -> Document:
        root = self._loader.get_single_node()
        if root is None:
            return Document(self._name, None)
        self._measure(root)
        data = self._convert(root, ())
        return Document(self._name, data, self._lines, tuple(self._warnings))

    def _measure(self, node: yaml.Node) -> _Extent:
        """Visits each node once, so that a billion aliases are refused without being built."""
        if isinstance(node, yaml.ScalarNode):
            return _Extent(characters=len(node.value))
        if node in self._extents:
            return self._extents[node] or self._refuse(node, "An alias refers to its own anchor.")
        self._extents[node] = None
        children = node.value
        if isinstance(node, yaml.MappingNode):
            self._warn_of_duplicate_keys(node)
            children = [child for pair in node.value for child in pair]
        extent = _Extent()
        for child in map(self._measure, children):
            extent.nodes += child.nodes
            extent.characters += child.characters
            extent.depth = max(extent.depth, child.depth + 1)
        if extent.depth > limits.active.template_depth:
            raise limits.too_deep(self._place(node))
        if extent.nodes > (most := limits.active.template_values):
            what = "values after YAML alias expansion"
            raise limits.exceeded(what, most, self._place(node), "template_values")
        if extent.characters > (most := limits.active.template_bytes):
            what = "bytes after YAML alias expansion"
            raise limits.exceeded(what, most, self._place(node), "template_bytes")
        self._extents[node] = extent
        return extent

    def _warn_of_duplicate_keys(self, node: yaml.MappingNode) -> None:
        seen: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    earlier = seen[key.value]
                    self._warn(key, f'The duplicate key "{key.value}" overrides line {earlier}.')
                seen[key.value] = key.start_mark.line + 1

    def _convert(self, node: yaml.Node, path: Path) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, path)
        if node.tag in (f"{_TAG}seq", f"{_TAG}omap", f"{_TAG}pairs"):
            return self._sequence(node, path)
        if isinstance(node, yaml.MappingNode) and node.tag in (f"{_TAG}map", f"{_TAG}set"):
            mapping = self._mapping(node, path)
            return list(mapping) if node.tag == f"{_TAG}set" else mapping
        return self._refuse(node, f"The YAML tag {node.tag} is not supported.")

    def _sequence(self, node: yaml.Node, path: Path) -> list[Any]:
        if not isinstance(node, yaml.SequenceNode):
            self._refuse(node, f"The YAML tag {node.tag} needs a list.")
        items = []
        for index, child in enumerate(node.value):
            self._lines[below := (*path, index)] = child.start_mark.line + 1
            items.append(self._convert(child, below))
        if node.tag == f"{_TAG}seq":
            return items
        return [list(pair) for item in items if isinstance(item, dict) for pair in item.items()]

    def _mapping(self, node: yaml.MappingNode, path: Path) -> dict[str, Any]:
        self._loader.flatten_mapping(node)
        mapping = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                self._refuse(key_node, "A list or a map cannot be a key. Is a quote missing?")
            key = _as_key(self._scalar(key_node, path))
            self._lines[below := (*path, key)] = key_node.start_mark.line + 1
            mapping[key] = self._convert(value_node, below)
        return mapping

    def _scalar(self, node: yaml.ScalarNode, path: Path) -> Any:
        if node.tag in _TEXT_TAGS:
            text: str = node.value
            return text if text.isascii() else _as_unicode(text, self._place(node))
        if node.tag.removeprefix(_TAG) not in ("null", "bool", "int", "float", "binary"):
            self._refuse(node, f"The YAML tag {node.tag} is not supported. Is a quote missing?")
        if node.tag != f"{_TAG}binary" and len(node.value) > limits.NUMBER_DIGITS:
            raise limits.exceeded("a number's digits", limits.NUMBER_DIGITS, self._place(node))
        try:
            value = self._loader.construct_object(node)
            value = value.decode() if isinstance(value, bytes) else value
        except (ValueError, LookupError, OverflowError):
            self._refuse(node, f"This value cannot be read as {node.tag.removeprefix(_TAG)}.")
        if type(value) is int and abs(value) > 7 and _OCTAL.fullmatch(node.value):
            advice = "YAML reads a number with a leading zero as octal. Quote it to keep the text."
            self._warn(node, advice, path)
        return value

    def _place(self, node: yaml.Node) -> Place:
        return Place(self._name, node.start_mark.line + 1)

    def _warn(self, node: yaml.Node, message: str, path: Path = ()) -> None:
        self._warnings[Problem(message, self._place(node).below(*path), warning=True)] = None

    def _refuse(self, node: yaml.Node, message: str) -> NoReturn:
        raise TemplateError(Problem(message, self._place(node)))
