"""Who a browser is: signing in, signing out, and the session of each request."""

from starlette.responses import Response

from stoker.api.calls import Call
from stoker.api.wire import answer
from stoker.console import guards, sessions
from stoker.console.keystone import Keystone, SignIn
from stoker.console.options import ConsoleOptions
from stoker.console.sessions import Session
from stoker.model.records import Json
from stoker.store.queries import StackQuery

COOKIE = "stoker_session"


class Doorway:
    """Its methods block, as they may ask Keystone."""

    def __init__(self, keystone: Keystone, options: ConsoleOptions) -> None:
        self._keystone, self._options = keystone, options

    def session(self, call: Call) -> Session | None:
        if not self._is_open(call):
            return _from_cookie(call)
        own = self._keystone.own_session()
        is_good = call.service.tenancy.identify(own.token) is not None
        return own if is_good else self._keystone.own_session(afresh=True)

    def show(self, call: Call) -> Response:
        session = self.session(call)
        is_good = session is not None and call.service.tenancy.identify(session.token) is not None
        return answer(self._described(call, session if is_good else None))

    def sign_in(self, call: Call) -> Response:
        session = self._keystone.sign_in(call.body(SignIn))
        response = answer(self._described(call, session))
        _set_cookie(call, response, sessions.sealed(call.service.store, session))
        return response

    def sign_out(self, call: Call) -> Response:
        if (session := _from_cookie(call)) and not _is_lent(call, session):
            self._keystone.revoke(session)
        response = Response(status_code=204)
        _set_cookie(call, response, "")
        return response

    def _is_open(self, call: Call) -> bool:
        return self._options.open_on_loopback and guards.is_local(call)

    def _described(self, call: Call, session: Session | None) -> Json:
        return {
            "session": session and {"user": session.user, "project": session.project},
            "sandbox": self._is_open(call),
            "asks_project": call.service.tenancy.sole_project is None,
        }


def _from_cookie(call: Call) -> Session | None:
    return sessions.opened(call.service.store, call.request.cookies.get(COOKIE, ""))


def _set_cookie(call: Call, response: Response, value: str) -> None:
    response.set_cookie(
        COOKIE,
        value,
        max_age=None if value else 0,
        path=None,  # the browser then takes the console's own folder, with any proxy's prefix
        secure=guards.is_over_tls(call),
        httponly=True,
        samesite="strict",
    )


def _is_lent(call: Call, session: Session) -> bool:
    """A stack whose user could make no trust works with that user's very token."""
    with call.service.store.read() as reader:
        roots = reader.stacks(StackQuery(project_id=session.project_id))
    return any(root.credential.get("token") == session.token for root in roots)
