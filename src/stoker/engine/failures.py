"""Turns whatever went wrong with a resource into a report that is safe to show."""

import logging
import traceback

from stoker.cloud.errors import CloudError
from stoker.engine.journal import JournalBroken
from stoker.engine.secrecy import Secrets
from stoker.engine.view import StackView
from stoker.hot.problems import TemplateError
from stoker.model.steps import Failure
from stoker.store.errors import StoreUnavailable

log = logging.getLogger(__name__)


def as_failure(view: StackView, error: Exception) -> Failure:
    match error:
        case Failure():
            message, kind, path = error.message, error.kind, error.path
        case CloudError():
            message, kind, path = str(error), error.kind or "CloudError", ()
        case TemplateError():
            message, kind, path = "; ".join(map(str, error.problems)), error.problems[0].kind, ()
        case JournalBroken() | StoreUnavailable():  # the loop says so once, and stores none of this
            message, kind, path = "The database is not available", "Error", ()
        case _:
            # The message may hold a value, so the log gets only the place.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("%s in stack %s\n%s", type(error).__name__, view.stack_id, where)
            message, kind, path = str(error), type(error).__name__, ()
    return Failure(Secrets(view).scrub(message), kind, path)
