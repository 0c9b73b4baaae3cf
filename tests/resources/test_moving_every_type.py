"""Every type can be renamed, and moved into a nested stack, with no write to the cloud."""

import json
import os

import pytest
from support.lifecycle import all_cases
from support.templates import hot, resource

pytestmark = pytest.mark.skipif(
    not os.environ.get("STOKER_MOVE_EVERY_TYPE"), reason="long: set STOKER_MOVE_EVERY_TYPE=1"
)


@pytest.mark.parametrize("case", [case for case in all_cases() if case.sandbox], ids=str)
def test_it_moves_without_a_write(request, case):
    world = request.getfixturevalue("admin_world" if case.admin else "world")
    subject = resource(case.type, **case.properties)
    stack = world.create(hot(case.others | {"subject": subject}))
    made, renamed = stack.view.context_of("subject").id, case.others | {"renamed": subject}
    with world.recording() as writes:
        stack.update(hot(renamed), moves={"subject": "renamed"})
        moves, files = {it: f"tier/{it}" for it in renamed}, {"t.yaml": json.dumps(hot(renamed))}
        stack.update(hot({"tier": resource("t.yaml")}), moves=moves, files=files)
    assert (writes, stack.child("tier").view.context_of("renamed").id) == ([], made)
