"""The CFN-style routes that guests and alarms use. Requests are signed, and answers are XML."""

import json
import re
from collections.abc import Callable
from functools import wraps
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, tostring

from starlette.responses import Response

from stoker.api.calls import Call
from stoker.api.errors import STATUSES, database_away, retry_advice
from stoker.api.routing import Routes
from stoker.api.wire import answer, moment
from stoker.model.records import Json
from stoker.service import guests
from stoker.service.errors import Refusal
from stoker.store.errors import StoreUnavailable

routes = Routes()

_ARN = re.compile(r"arn:openstack:heat::[^:]*:stacks/[^/]+/([^/]+)/resources/([^/]+)")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ERROR_CODES = {
    "Forbidden": "AccessDenied",
    "InvalidAction": "InvalidAction",
    "HTTPTooManyRequests": "Throttling",
    "HTTPServiceUnavailable": "ServiceUnavailable",
}


def _signed(handler: Callable[[Call, guests.Guest], Json]) -> Callable[[Call], Response]:
    @wraps(handler)
    def respond(call: Call) -> Response:
        try:
            return _encoded(call, handler(call, _signer(call)))
        except (Refusal, StoreUnavailable) as cause:
            refusal = cause if isinstance(cause, Refusal) else database_away(cause)
            code = _ERROR_CODES.get(refusal.kind, "InvalidParameterValue")
            status = STATUSES.get(refusal.kind, 400)
            blamed = "Sender" if status < 500 else "Server"
            error = {"Type": blamed, "Code": code, "Message": str(refusal)}
            response = _encoded(call, {"ErrorResponse": {"Error": error}}, status)
            response.headers.update(retry_advice(refusal.kind))
            return response

    return respond


@routes.open("POST", "/v1/signal/{arn:path}")
@routes.open("PUT", "/v1/waitcondition/{arn:path}")
@_signed
def signal(call: Call, guest: guests.Guest) -> Json:
    if not (named := _ARN.fullmatch(call.path["arn"])):
        raise guests.Denied
    guest.reach(named[1], unquote(named[2]))
    guests.signal(call.service, guest, call.signal_body, call.senders_request_id)
    return {"resource": guest.item.resource}


@routes.open("GET", "/v1")
@routes.open("GET", "/v1/")
@_signed
def describe_resource(call: Call, guest: guests.Guest) -> Json:
    if call.query.text("Action") != "DescribeStackResource":
        raise Refusal("The only action that is served is DescribeStackResource.", "InvalidAction")
    stack = (call.query.text("StackName") or "").rpartition("/")[2]  # an ARN ends with the id
    guest = guests.to_read(call.service, guest, stack, call.query.text("LogicalResourceId") or "")
    resource, metadata = guests.poll(call.service, guest)
    detail = {
        "LogicalResourceId": resource.name,
        "PhysicalResourceId": guest.item.physical_id,
        "ResourceType": resource.type,
        "ResourceStatus": resource.state,
        "LastUpdatedTimestamp": moment(resource.updated_at or resource.created_at),
        "StackId": guest.stack.arn,
        "StackName": guest.stack.name,
        "Metadata": metadata,
    }
    result = {"DescribeStackResourceResult": {"StackResourceDetail": detail}}
    return {"DescribeStackResourceResponse": result}


def _signer(call: Call) -> guests.Guest:
    request = call.request
    query = dict(pairs := request.query_params.multi_items())
    if len(query) != len(pairs):  # only one of a repeated key's values would be checked
        raise guests.Denied
    host, path = request.headers.get("host", ""), request.scope["path"]
    return guests.by_signature(call.service, request.method, host, path, query)


def _encoded(call: Call, document: Json, status: int = 200) -> Response:
    if call.query.text("ContentType") == "JSON":
        return answer(document, status)
    ((name, content),) = document.items()
    return Response(tostring(_filled(Element(name), content)), status, media_type="application/xml")


def _filled(element: Element, content: object) -> Element:
    if element.tag == "Metadata":
        element.text = json.dumps(content)
    elif isinstance(content, dict):
        for name, inner in content.items():
            _filled(SubElement(element, name), inner)
    else:
        element.text = _NOT_IN_XML.sub("?", str(content or ""))
    return element
