"""Moves alarms between states, and calls their webhooks, on loopback only."""

import json
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from urllib.parse import urlsplit

from stoker.sandbox.aodh import rules
from stoker.sandbox.aodh.api import ACTIONS
from stoker.sandbox.cloud import Cloud, new_id
from stoker.sandbox.keystone.tokens import add_token
from stoker.sandbox.store import Record

TIMEOUT = 10  # seconds
TOKEN_SECONDS = 60
_STATES = {True: "alarm", False: "ok", None: "insufficient data"}


@dataclass(frozen=True)
class Notification:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    body: Record

    def send(self) -> int | None:
        """The reply's status; None if the URL is not plain HTTP on loopback, or nobody answers."""
        try:
            url = urlsplit(self.url)
            host = "127.0.0.1" if url.hostname == "localhost" else url.hostname or ""
            if url.scheme != "http" or not ip_address(host).is_loopback:
                return None
            target = f"{url.path or '/'}?{url.query}".removesuffix("?")
            headers = {**self.headers, "Host": url.netloc.rpartition("@")[2]}
            with closing(HTTPConnection(host, url.port or 80, timeout=TIMEOUT)) as connection:
                connection.request("POST", target, json.dumps(self.body), headers)
                return connection.getresponse().status
        except (ValueError, OSError, HTTPException):
            return None


def measure(cloud: Cloud, metric: str, value: float | None) -> list[Notification]:
    """Sets or removes the value, and evaluates once each alarm that watches it."""
    if value is None:
        cloud["metrics"].delete(metric)
    else:
        cloud["metrics"].put({"id": metric, "value": float(value)})
    values = {each["id"]: each["value"] for each in cloud["metrics"]}
    due = []
    for alarm in cloud["alarms"]:
        rule = alarm[f"{alarm['type']}_rule"]
        if alarm["enabled"] and metric in rules.watched(rule):
            state = _STATES[rules.verdict(rule, values)]
            if state != alarm["state"] or alarm["repeat_actions"]:
                due += move(cloud, alarm["id"], state, f"{metric} is {value}")
    return due


def move(cloud: Cloud, id: str, state: str, reason: str) -> list[Notification]:
    if (alarm := cloud["alarms"].get(id)) is None:
        raise ValueError(f"There is no alarm {id}")
    if state not in ACTIONS:
        raise ValueError(f"No state named {state}; there are: {', '.join(ACTIONS)}")
    if not alarm["enabled"]:
        return []
    cloud["alarms"].update(id, {"state": state, "state_reason": reason})
    body = {"alarm_id": id, "alarm_name": alarm["name"], "severity": alarm["severity"]}
    body |= {"previous": alarm["state"], "current": state, "reason": reason, "reason_data": {}}
    return [_notification(cloud, alarm, url, body) for url in alarm[ACTIONS[state]]]


def send_all(notifications: Iterable[Notification]) -> list[int | None]:
    return [each.send() for each in notifications]


def _notification(cloud: Cloud, alarm: Record, url: str, body: Record) -> Notification:
    headers = {"content-type": "application/json", "x-openstack-request-id": f"req-{new_id()}"}
    if url.startswith("trust+"):
        headers["X-Auth-Token"] = _owners_token(cloud, alarm)
    return Notification(url.removeprefix("trust+"), headers, body)


def _owners_token(cloud: Cloud, alarm: Record) -> str:
    owner = {key: alarm[key] for key in ("user_id", "project_id")}
    grant = {"methods": ["password"], "roles": cloud["users"][alarm["user_id"]]["roles"]}
    return str(add_token(cloud, owner | grant, TOKEN_SECONDS, grace=0)["id"])
