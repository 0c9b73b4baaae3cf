"""Every failure, as Heat's status code and error body."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from starlette.responses import Response

from stoker.api.wire import answer, show_problem
from stoker.cloud.errors import CloudError, Refused
from stoker.hot.problems import Problem, TemplateError
from stoker.model.records import Json
from stoker.model.steps import Failure
from stoker.service.errors import Refusal
from stoker.store.errors import StoreUnavailable

# By error type. Any other that Stoker raises on purpose is a 400.
STATUSES = {
    "HTTPUnauthorized": 401,
    "Forbidden": 403,
    "HTTPForbidden": 403,
    "EntityNotFound": 404,
    "HTTPNotFound": 404,
    "NotFound": 404,
    "ResourceNotFound": 404,
    "HTTPMethodNotAllowed": 405,
    "ActionInProgress": 409,
    "StackExists": 409,
    "PlanOutdated": 409,
    "QuotaExceeded": 409,
    "HTTPTooManyRequests": 429,
    "HTTPInternalServerError": 500,
    "HTTPServiceUnavailable": 503,
}

RETRY_SOON = {"Retry-After": "1"}

log = logging.getLogger(__name__)


def error_answer(
    kind: str, message: str, headers: Mapping[str, str] | None = None, **more: list[Json]
) -> Response:
    status = HTTPStatus(STATUSES.get(kind, 400))
    error = {"type": kind, "message": message, "traceback": None, **more}
    body = {"code": status.value, "title": status.phrase, "explanation": f"{status.description}."}
    return answer(body | {"error": error}, status.value, headers)


def explain(error: Exception, request_id: str) -> Response:
    match error:
        case Refusal():
            return error_answer(error.kind, str(error), retry_advice(error.kind))
        case StoreUnavailable():
            return explain(database_away(error), request_id)
        case TemplateError():
            errors = [each for each in error.problems if not each.warning] or error.problems
            # A 403 is not hidden behind the other faults of the same template.
            kind = next((each for each in errors if each.kind == "Forbidden"), errors[0]).kind
            problems = list(map(show_problem, error.problems))
            return error_answer(kind, "\n".join(map(_worded, errors)), problems=problems)
        case Failure():
            return error_answer("ResourceFailure", error.message)
        case Refused():
            return error_answer("HTTPBadRequest", str(error))
        case CloudError():
            return error_answer("HTTPServiceUnavailable", str(error))
    log.error("Request %s failed", request_id, exc_info=error)
    message = f"Stoker failed unexpectedly. Its log has the cause, under {request_id}."
    return error_answer("HTTPInternalServerError", message)


def database_away(error: StoreUnavailable) -> Refusal:
    log.warning("The database is not available: %s", error)
    message = "Stoker's database is not available. Nothing was acknowledged."
    return Refusal(message, "HTTPServiceUnavailable")


def retry_advice(kind: str) -> Mapping[str, str]:
    return RETRY_SOON if STATUSES.get(kind) in (429, 503) else {}


def _worded(problem: Problem) -> str:
    """With its place in front, but for the messages that Heat's own tests match whole."""
    path = problem.place.path
    if problem.kind == "UserParameterMissing" and ".properties." in path:
        return f"Property error: : {path.removesuffix('.get_param')}: : {problem.message}"
    if any(phrase in problem.message for phrase in (" Heat endpoint at ", " facade ")):
        return problem.message
    if problem.via and path.startswith("resources."):
        way = "".join(f"resources.{name}<{template}>." for name, template in problem.via)
        return f"{way}resources.{path.split('.')[1]}: : {problem.message} ({problem.place})"
    return str(problem)
