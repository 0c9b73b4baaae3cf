"""Suspend, resume, check and cancel."""

from stoker.api.calls import UserCall
from stoker.api.routing import STACK, Routes
from stoker.api.wire import bad_request
from stoker.model.records import Action
from stoker.service import changes, signals

routes = Routes()

_OPERATIONS = {"suspend": Action.SUSPEND, "resume": Action.RESUME, "check": Action.CHECK}
_ROLLS_BACK = {"cancel_update": True, "cancel_without_rollback": False}


def _asked(call: UserCall) -> str:
    if len(call.json) != 1:
        raise bad_request("Multiple actions specified" if call.json else "No action specified")
    (name,) = call.json
    if name not in _OPERATIONS and name not in _ROLLS_BACK:
        raise bad_request(f"Invalid action {name} specified")
    return name


@routes.on("POST", STACK + "/actions", lambda call: f"actions:{_asked(call)}")
def act(call: UserCall) -> None:
    if (name := _asked(call)) in _OPERATIONS:
        changes.act(call.service, call.caller, call.stack(), _OPERATIONS[name])
    else:
        signals.cancel(call.service, call.stack(), roll_back=_ROLLS_BACK[name])
