"""Compiled expressions, and their evaluation.

A compiled tree is plain data with a `Call` wherever the template calls a function.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

from stoker.hot import limits
from stoker.hot.derived import derived
from stoker.hot.haste import may_take_long
from stoker.hot.loading import Document, Path
from stoker.hot.problems import Place, Problem, TemplateError, did_you_mean
from stoker.hot.scope import KeepsSecrets, Runner, Scope
from stoker.hot.unknown import UNKNOWN

MUCH_OUTPUT = 2**17  # bytes
OMITTED: Final = object()  # from an `if` with no else: drops its key or its list item


@dataclass(frozen=True, slots=True)
class Function:
    """Each callable raises ValueError, or TemplateError to choose the kind of problem.

    Heat finds a mistake at one of three moments, and templates rely on which. `check_shape` sees
    every call, even in a resource whose condition is false. `validate` sees the calls that are in
    use. Both get compiled arguments. What `apply` refuses in an output fails only that output.
    """

    description: str
    apply: Callable[[Any, "Evaluation"], Any]
    check_shape: Callable[[Any], object] | None = None
    validate: Callable[[Any, Runner], object] | None = None
    positional: bool = False  # an omitted argument becomes null instead of shifting the rest
    # Picks the arguments that it cuts up or spells anew: a secret in them taints the result.
    recasts: Callable[[Any], Any] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    name: str
    function: Function
    arguments: Any
    path: Path


@dataclass(frozen=True, slots=True)
class Expression:
    """Opaque outside this package: pass it to `Blueprint.evaluate`."""

    tree: Any
    path: Path = ()
    gives_map: bool = False


@dataclass(slots=True)
class Bindings:
    """All that functions can read besides the scope."""

    document: Document
    parameters: Mapping[str, Any]  # pseudo parameters too
    files: Mapping[str, str]
    runner: Runner
    zones: Callable[[], Sequence[str]]
    resources: Collection[str] = ()
    switched_off: Collection[str] = ()
    secrets: frozenset[str] = frozenset()
    derived_secrets: set[str] = field(default_factory=set)  # grows as expressions are evaluated
    _hints: dict[str, str] = field(default_factory=dict)

    def resource_hint(self, name: str) -> str:
        """Only the first mistakes get one: each search reads every name in the template."""
        if name not in self._hints and len(self._hints) < limits.NAME_HINTS:
            self._hints[name] = did_you_mean(name, self.resources)
        return self._hints.get(name, "")


@dataclass(slots=True)
class Evaluation:
    """One expression being evaluated."""

    bindings: Bindings
    scope: Scope
    condition: Callable[[Any], Any] = lambda name: UNKNOWN  # only conditions name conditions
    unknown_parameters: list[str] = field(default_factory=list)  # those that were read
    read_a_resource: bool = False
    resources_read: set[str] = field(default_factory=set)  # for their attributes
    _spent: int = 0

    def resolve(self, tree: Any) -> Any:
        value = self._resolve(tree)
        return None if value is OMITTED else value

    def spend(self, size: int) -> None:
        """Call before building something of `size` bytes."""
        self._spent += size
        if self._spent > MUCH_OUTPUT:
            may_take_long()
        if self._spent > (most := limits.active.function_output_bytes):
            raise limits.exceeded("function output in bytes", most, name="function_output_bytes")

    def fresh(self, value: Any) -> Any:
        """A copy of data from outside the expression, so that no caller can alter the original."""
        self.spend(limits.BYTES_PER_NODE + (len(value) if isinstance(value, str) else 0))
        if isinstance(value, Mapping):
            return {key: self.fresh(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fresh(item) for item in value]
        return value

    def _resolve(self, tree: Any) -> Any:
        if isinstance(tree, dict):
            pairs = ((key, self._resolve(item)) for key, item in tree.items())
            return {key: item for key, item in pairs if item is not OMITTED}
        if isinstance(tree, list):
            return [item for item in map(self._resolve, tree) if item is not OMITTED]
        return self._call(tree) if isinstance(tree, Call) else tree

    def _call(self, call: Call) -> Any:
        if call.function is TAKEN_BRANCH:
            return self._resolve(call.arguments)
        if not call.function.positional:
            arguments = self.resolve(call.arguments)
        elif isinstance(call.arguments, dict):
            arguments = {key: self.resolve(item) for key, item in call.arguments.items()}
        else:
            arguments = [self.resolve(item) for item in call.arguments]
        try:
            result = UNKNOWN if arguments is UNKNOWN else call.function.apply(arguments, self)
        except Exception as error:
            raise failure_at(self.bindings.document.place(*call.path), error) from error
        if call.function.recasts and result is not UNKNOWN:
            made = derived(self.secrets(), call.function.recasts(arguments), result)
            self.bindings.derived_secrets.update(made)
        return result

    def secrets(self) -> frozenset[str]:
        """All that can have reached this expression so far."""
        bindings, scope = self.bindings, self.scope
        near = scope.secrets_near(self.resources_read) if isinstance(scope, KeepsSecrets) else ()
        return bindings.secrets.union(bindings.derived_secrets, filter(None, near))


# Compiling an `if` decides it, and leaves the chosen branch as the call's arguments.
TAKEN_BRANCH: Final = Function("One of two values, by a condition.", lambda branch, _: branch)


def failure_at(place: Place, error: Exception) -> TemplateError:
    """`error` as a TemplateError, with `place` on each problem that has none."""
    if isinstance(error, RecursionError):
        error = limits.too_deep()
    if not isinstance(error, TemplateError):
        return TemplateError(Problem(str(error) or type(error).__name__, place))
    return TemplateError(
        *(
            replace(found, place=place) if found.place == Place() else found
            for found in error.problems
        )
    )
