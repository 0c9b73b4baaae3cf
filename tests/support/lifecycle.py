"""The rows of the lifecycle test, and a way to reach their objects behind Stoker's back."""

import runpy
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from stoker.cloud.errors import Busy
from stoker.hot.problems import Place
from stoker.model.context import Cloud
from stoker.model.records import Json, Object
from stoker.model.steps import Ask, Wait
from stoker.model.types import ResourceType
from stoker.model.values import Reader
from stoker.resources.registry import all_types

CASES_FOLDER = Path(__file__).parent.parent / "resources" / "cases"
PATIENCE = 120  # seconds


@dataclass(frozen=True)
class Case:
    """One type. It is the resource "subject", which `others` must not refer to."""

    type: str
    properties: Json
    update: Json | None = None  # merged over the properties, in place; null omits one
    replace: Json | None = None  # merged over the result, which must make a new object
    others: Json = field(default_factory=dict)
    admin: bool = False
    sandbox: bool = True  # if not, it runs only on a real cloud
    label: str = ""  # tells several cases of one type apart
    extension: str | None = None  # of Neutron, if the type itself does not state it
    removable: bool = True  # if not, there is no such thing as deleting it by hand
    remove: Callable[[Cloud, Object], None] | None = None  # if the type's own delete will not do
    present: Callable[[Cloud, Object], bool] | None = None  # if its own observation will not do

    @property
    def kind(self) -> ResourceType:
        return all_types()[self.type]

    def __str__(self) -> str:
        return "-".join(filter(None, (self.type, self.label)))


def all_cases() -> list[Case]:
    files = sorted(CASES_FOLDER.glob("*.py"))
    return [case for file in files for case in runpy.run_path(str(file))["CASES"]]


@dataclass(frozen=True)
class CloudObject:
    """A case's object, as someone with the project's credentials can see and delete it."""

    case: Case
    cloud: Cloud
    record: Object

    @classmethod
    def of(cls, case: Case, cloud: Cloud, physical_id: str, given: Json) -> "CloudObject":
        reader = Reader(lambda *_: Place(), lambda kind, name, _: cloud.look_up(kind, name))
        kind = case.kind
        typed = given if kind.open_ended else reader.read_map(kind.properties, given)
        record = Object(
            stack_id="",
            resource="subject",
            type=case.type,
            name=physical_id,
            physical_id=physical_id,
            properties=kind.normalize(typed),
        )
        return cls(case, cloud, record)

    def is_present(self) -> bool:
        if self.case.present:
            return self.case.present(self.cloud, self.record)
        return self._observed() is not None

    def remove(self) -> None:
        if self.case.remove:
            self.case.remove(self.cloud, self.record)
        else:
            _eventually(self._run_delete, "the cloud to accept the delete")
        _eventually(lambda: not self.is_present(), "the object to go")

    def _observed(self) -> Json | None:
        return self.case.kind.observe(self.cloud, self.record)

    def _run_delete(self) -> bool:
        seen = self._observed() or {}
        context = SimpleNamespace(
            object=replace(self.record, seen=seen),
            properties=self.record.properties,
            id=self.record.physical_id,
            seen=seen,
            data={},
            parts={},
            former_parts=(),
            cloud=self.cloud,
            home=SimpleNamespace(find=lambda reference: None),
            now=time.time(),
        )
        try:
            steps, answer = self.case.kind.delete(context), None
            while True:
                answer = self._carry_out(steps.send(answer), context)
        except StopIteration:
            return True
        except Busy:
            return False

    def _carry_out(self, step: Any, context: SimpleNamespace) -> Any:
        def reached() -> Any:
            if (seen := self._observed()) is None:
                raise StopIteration
            context.seen = seen
            return step.until(seen)

        if isinstance(step, Wait):
            return _eventually(reached, step.what)
        return step.call() if isinstance(step, Ask) else None


def _eventually(attempt: Callable[[], Any], what: str) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result
