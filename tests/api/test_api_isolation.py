"""Driven from the route table, so that a new route is tested the day it is added."""

import pytest
from support.belongings import SECRET, Belongings
from support.http import Client

from stoker.api.table import ROUTES

GUARDED = [route for route in ROUTES if route.rule is not None]
# Paths with only these variables name nothing that a project owns.
PUBLIC = ("project_id", "type_name", "version", "server_id")
READS_BY_POST = ("/stacks/preview", "/plans")


def every(routes):
    return pytest.mark.parametrize("route", routes, ids=lambda it: f"{it.method} {it.path}")


@pytest.fixture(scope="module")
def owned(host):
    return Belongings(host.client(), "owned")


@pytest.fixture(scope="module")
def untouched(owned):
    before = owned.state()
    return lambda: owned.state() == before


@pytest.fixture(scope="module")
def reader(host):
    return host.application("reader")


def test_only_these_routes_take_no_keystone_token():
    assert {route.path for route in ROUTES if route.rule is None} == {
        *("/", "/versions", "/v1", "/v1/"),
        *("/healthz", "/readyz", "/metrics"),
        *("/v1/signal/{arn:path}", "/v1/waitcondition/{arn:path}"),
        *("/guests/v3", "/guests/v3/", "/guests/v3/auth/tokens"),
    }


def test_every_read_answers_the_owner(host, owned):
    for route in GUARDED:
        if route.method == "GET" and route.rule != "service:index":
            reply = owned.client.send("GET", host.url + owned.path(route))
            assert reply.status_code in (200, 302), (route.path, reply.text)


@every(GUARDED)
def test_another_project_neither_sees_nor_touches(host, owned, untouched, route):
    stranger, body = host.client("sandbox-alt"), owned.body(route)
    theirs = stranger.send(route.method, host.url + owned.path(route), body)
    assert theirs.status_code == 403

    path = owned.path(route, project_id=stranger.project_id)
    everything = {"show_deleted": True, "show_nested": True, "show_hidden": True}
    query = everything | {"tenant": owned.client.project_id} if path.endswith("/stacks") else {}
    own = stranger.send(route.method, host.url + path, body, params=query)
    if own.status_code == 201:  # the name is free in its own project
        stranger.delete(own.headers["Location"])
    names_one = any(f"{{{key}" in route.path for key in {*owned.values, "id"} - set(PUBLIC))
    if names_one or (route.path.endswith("/software_deployments") and route.method == "POST"):
        assert own.status_code == 404, own.text
    else:
        assert owned.stack["id"] not in own.text
    assert SECRET not in own.text + theirs.text
    assert route.method == "GET" or untouched()


def test_no_route_takes_a_bad_token(host, owned, untouched):
    for token, status in ("", 401), ("nonsense", 401), ("stoker-guest.forged.token", 403):
        client = Client(host.url, token, owned.client.project_id)
        for route in GUARDED:
            reply = client.send(route.method, host.url + owned.path(route), owned.body(route))
            assert reply.status_code == status, route
    assert untouched()


def test_a_reader_changes_nothing(host, owned, untouched, reader):
    for route in GUARDED:
        # Heat's policy lets a reader check and signal.
        if route.method != "GET" and not route.path.endswith(("/actions", "/signal")):
            reply = reader.send(route.method, host.url + owned.path(route), owned.body(route))
            harmless = route.rule == "stacks:lookup" or route.path.endswith(READS_BY_POST)
            assert harmless or reply.status_code == 403, route
    assert reader.error("POST", owned.url + "/actions", {"suspend": None})[0] == 403
    assert reader.get(owned.url)["stack"]["id"] == owned.stack["id"]
    assert untouched()
