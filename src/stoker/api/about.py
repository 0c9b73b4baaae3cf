"""The API's versions, and the service that answers."""

import socket
import time
from importlib.metadata import version

from starlette.responses import Response

from stoker.api.calls import Call, UserCall
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import answer, link, moment
from stoker.model.records import Json, new_id

routes = Routes()

_PROCESS_ID, _STARTED = new_id(), time.time()


@routes.open("GET", "/")
@routes.open("GET", "/versions")
def versions(call: Call) -> Response:
    only = {"id": "v1.0", "status": "CURRENT", "links": [link(f"{call.base_url}/v1/")]}
    return answer({"versions": [only]}, 300)


@routes.on("GET", PROJECT + "/build_info", "build_info:build_info")
def build_info(call: UserCall) -> Json:
    revision = {"revision": f"stoker {version('stoker')}"}
    return {"api": revision, "engine": revision}


@routes.on("GET", PROJECT + "/services", "service:index")
def services(call: UserCall) -> Json:
    """The engine runs inside the process that answers, so it is up."""
    host = socket.gethostname()
    engine = {
        "id": _PROCESS_ID,
        "engine_id": _PROCESS_ID,
        "binary": "stoker",
        "topic": "engine",
        "host": host,
        "hostname": host,
        "status": "up",
        "report_interval": 60,
        "created_at": moment(_STARTED),
        "updated_at": moment(time.time()),
        "deleted_at": None,
    }
    return {"services": [engine]}
