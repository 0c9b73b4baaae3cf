"""Requests to one service: microversions, paging, and the meaning of its errors."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

from keystoneauth1 import discover, exceptions
from keystoneauth1.adapter import Adapter
from requests import Response

from stoker.cloud import tally
from stoker.cloud.errors import Absent, Busy, CloudError, Conflict, Refused, Unavailable
from stoker.cloud.gate import Gate, gate_of, seconds_to_wait
from stoker.cloud.services import Service
from stoker.model.records import Json

MESSAGE_KEYS = ("message", "faultstring", "description")
LONGEST_COMPLAINT = 300  # characters
PAGE_RETRIES = 2
PLACE = ("marker", "offset", "limit")
NOT_IMPLEMENTED = 501
THROTTLED = (429, 498)  # the second is Swift's
OVERLOADED = (*THROTTLED, 503)


def segment(text: str) -> str:
    """Text that is safe as one segment of a URL's path, whatever a user put in it."""
    return quote(text, safe="") if text.strip(".") else text.replace(".", "%252E")


class ServiceApi:
    def __init__(self, service: Service, adapter: Adapter) -> None:
        self._service, self._adapter = service, adapter

    @property
    def endpoint(self) -> str:
        return str(self._discovered.url).rstrip("/")

    def supports(self, microversion: str) -> bool:
        newest = self._discovered.max_microversion
        return bool(newest and discover.normalize_version_number(microversion) <= newest)

    def get(self, path: str, **options: Any) -> Any:
        return self._decoded(self.send("GET", path, **options))

    def post(self, path: str, body: Any = None, **options: Any) -> Any:
        return self._decoded(self.send("POST", path, json=body, **options))

    def put(self, path: str, body: Any = None, **options: Any) -> Any:
        return self._decoded(self.send("PUT", path, json=body, **options))

    def patch(self, path: str, body: Any = None, **options: Any) -> Any:
        return self._decoded(self.send("PATCH", path, json=body, **options))

    def delete(self, path: str, **options: Any) -> None:
        try:
            self.send("DELETE", path, **options)
        except Absent:
            return

    def read(self, path: str, **options: Any) -> Any:
        try:
            return self.get(path, **options)
        except Absent:
            return None

    def list(self, path: str, key: str, **options: Any) -> Iterator[Json]:
        params = dict(options.pop("params", None) or {})
        page = self.get(path, params=params, **options)
        while True:
            yield from page[key]
            # Only the link's place is used. Behind a proxy, its host is often not reachable, and
            # Nova's keeps only the last of a repeated filter.
            query = parse_qs(urlsplit(_next_link(page, key) or "").query)
            following = {name: query[name] for name in query if name in PLACE or name not in params}
            is_whole = following.get("limit") == ["None"]  # Octavia's, where pages have no limit
            if is_whole or not page[key] or params | following == params:
                return
            params |= following
            try:
                page = self._further_page(path, params=params, **options)
            except Refused as error:
                if error.status not in (400, 404):
                    raise
                # The marker was deleted meanwhile, which says nothing about the other items.
                reason = f"A listing of {self._service.title} changed between its pages: {error}"
                raise Unavailable(reason) from error

    def send(self, method: str, path: str, **options: Any) -> Response:
        if self._microversion:
            options.setdefault("microversion", self._microversion)
        options["headers"] = {"Accept": "application/json", **options.get("headers", {})}
        with self._gate.turn():
            response = self._exchange(method, path, options)
            if response.status_code in OVERLOADED:
                self._gate.hold_off(_retry_after(response))
            else:
                self._gate.note_answer()
        if not response.ok:
            raise self._classify(method, response)
        return response

    def _further_page(self, path: str, **options: Any) -> Any:
        """To start again after each passing error, a long listing might never reach its end."""
        for _ in range(PAGE_RETRIES):
            with suppress(Unavailable, Busy):
                return self.get(path, **options)
        return self.get(path, **options)

    def _exchange(self, method: str, path: str, options: Json) -> Response:
        status, started = tally.NO_ANSWER, time.monotonic()
        try:
            response: Response = self._adapter.request(
                self.endpoint + path, method, raise_exc=False, log=False, **options
            )
            status = response.status_code
        except exceptions.ClientException as error:
            raise self._unreachable(error) from error
        finally:
            tally.count(self._service.title.lower(), status, time.monotonic() - started)
        return response

    @cached_property
    def _gate(self) -> Gate:
        return gate_of(self._service.title, self.endpoint)

    @cached_property
    def _discovered(self) -> discover.EndpointData:
        try:
            if self._service.version is None:
                return discover.EndpointData(catalog_url=self._adapter.get_endpoint())
            found = self._adapter.get_endpoint_data()
        except exceptions.EndpointNotFound as error:
            raise Refused(f"This cloud has no {self._service.title}: {error}") from error
        except exceptions.ClientException as error:
            raise self._unreachable(error) from error
        # keystoneauth falls back on the catalog's bare URL when discovery fails: do not keep that.
        if found is None or not (
            found.max_microversion if self._service.microversion else found.api_version
        ):
            raise Unavailable(f"{self._service.title} did not say which versions it has")
        return found

    @cached_property
    def _microversion(self) -> str | None:
        wanted = self._service.microversion
        if wanted is None or self.supports(wanted):
            return wanted
        return discover.version_to_string(self._discovered.max_microversion or ())

    def _decoded(self, response: Response) -> Any:
        if not response.content or "json" not in response.headers.get("Content-Type", ""):
            return None
        try:
            return response.json()
        except ValueError as error:
            raise Unavailable(f"{self._service.title} sent a broken reply") from error

    def _unreachable(self, error: Exception) -> CloudError:
        return unreachable(self._service.title, error)

    def _classify(self, method: str, response: Response) -> CloudError:
        status = response.status_code
        message, kind = _complaint(response)
        # A proxy's 404, or Neutron's for a route that it lacks, says nothing about the object.
        own = (message is not None and kind != "HTTPNotFound") or not self._service.json_errors
        if message is None and status == 400 and not self._service.json_errors:
            message = _plain_complaint(response)
        text = message or f"{self._service.title} answered {status} {response.reason}"
        if status == 404 and own:
            return Absent(text, status, kind)
        if status == 409:
            return Conflict(text, status, kind)
        if status == 401 and "faultstring" in response.text:  # Aodh forbids so, to a good token
            return Refused(text, status, kind)
        if status in THROTTLED:
            return Busy(text, status, kind, _retry_after(response))
        # Neutron can forbid the delete of a port for a moment, while Nova is letting go of it.
        passing = (method, status) in (("GET", 403), ("GET", 404), ("DELETE", 403))
        if (status >= 500 and status != NOT_IMPLEMENTED) or status in (401, 408) or passing:
            return Unavailable(text, status, kind, _retry_after(response))
        return Refused(text, status, kind)


def unreachable(title: str, error: Exception) -> Unavailable:
    """For an error of keystoneauth's, which may be Keystone's answer to a login."""
    response = getattr(error, "response", None)
    pause = None if response is None else _retry_after(response)
    return Unavailable(f"{title} could not be reached: {error}", retry_after=pause)


def _retry_after(response: Response) -> float | None:
    is_meant = response.status_code in OVERLOADED
    return seconds_to_wait(response.headers.get("Retry-After")) if is_meant else None


def _complaint(response: Response) -> tuple[str | None, str]:
    """The message and the error's name. Services put them at the top, or under a single key."""
    try:
        body = response.json()
    except ValueError:
        return None, ""
    for part in (body, *body.values()) if isinstance(body, dict) else ():
        for key in MESSAGE_KEYS if isinstance(part, dict) else ():
            if isinstance(part.get(key), str):
                text = part[key].replace("<br />", " ")  # Glance's messages are half HTML
                return text.strip(), str(part.get("type") or "")
    return None, ""


def _plain_complaint(response: Response) -> str | None:
    """Swift's are bare text, whatever the Content-Type says. A page of HTML is not shown."""
    text = " ".join(response.content.decode(errors="replace").split())
    return None if text.startswith("<") else text[:LONGEST_COMPLAINT]


def _next_link(page: Json, key: str) -> str | None:
    links = page.get(f"{key}_links") or page.get("links") or ()
    if isinstance(links, dict):
        return links.get("next")
    found: str | None = page.get("next")
    return next((link["href"] for link in links if link.get("rel") == "next"), found)
