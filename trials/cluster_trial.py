"""Three nodes under continuous updates and alarms, while nodes and PostgreSQL are taken away.

It fails unless each alarm counted exactly once, no stack is stuck, the cloud holds just what the
stacks ask for, and work resumed in time after each blow.
"""

import argparse
import itertools
import signal
import sys
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import requests

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tools"))

from cluster import Cluster, is_ready, wait_until
from postgres import free_port

from stoker.app.clouds import sandbox_login
from stoker.store.jobs import LEASE_SECONDS

SIZE = 2
TRIES = 300


def template(round_number: int) -> dict:
    """Each update replaces a port and renames a network, and takes a second or so."""

    def resource(kind: str, **properties: object) -> dict:
        return {"type": kind, "properties": properties}

    def policy(step: int) -> dict:
        group = {"auto_scaling_group_id": {"get_resource": "group"}}
        change = {"adjustment_type": "change_in_capacity", "scaling_adjustment": step}
        return resource("OS::Heat::ScalingPolicy", **group, **change)

    server = {"image": "cirros", "flavor": "m1.nano", "networks": [{"network": "private"}]}
    member = resource("OS::Nova::Server", **server)
    bounds = {"min_size": 0, "max_size": 9, "desired_capacity": SIZE}
    return {
        "heat_template_version": "2021-04-16",
        "resources": {
            "group": resource("OS::Heat::AutoScalingGroup", resource=member, **bounds),
            "grow": policy(1),
            "shrink": policy(-1),
            "net": resource("OS::Neutron::Net", name=f"round-{round_number}"),
            "port": resource(
                "OS::Neutron::Port", network="private", replacement_policy="REPLACE_ALWAYS"
            ),
            "slow": resource("OS::Heat::TestResource", value=str(round_number), wait_secs=1),
        },
        "outputs": {it: {"value": {"get_attr": [it, "alarm_url"]}} for it in ("grow", "shrink")},
    }


class Users:
    def __init__(self, cluster: Cluster) -> None:
        self._login = sandbox_login(cluster.folder / "sandbox")
        self._api = f"{cluster.url}/v1/{self._login.get_project_id()}"
        self._controls = self._login.auth.auth_url.replace("/identity/v3", "/sandbox")
        self.done, self.tally = threading.Event(), Counter()
        unlimited = dict.fromkeys(("instances", "cores", "ram", "port", "network"), -1)
        self.send("PUT", f"{self._controls}/quotas/demo", json=unlimited)

    def send(self, method: str, url: str, **options: object) -> requests.Response:
        """Until it is answered, as a patient client would."""
        headers = {"X-Auth-Token": self._login.get_token(), **options.pop("headers", {})}
        for _ in range(TRIES):
            try:
                with requests.Session() as http:
                    http.trust_env = False
                    reply = http.request(method, url, headers=headers, timeout=3, **options)
                if reply.status_code < 502:
                    reply.raise_for_status()
                    return reply
            except (requests.ConnectionError, requests.Timeout):
                self.tally["unanswered requests"] += 1
            time.sleep(0.1)
        raise SystemExit(f"No answer to {method} {url.partition('?')[0]}")

    def create(self, name: str) -> str:
        body = {"stack_name": name, "template": template(0)}
        headers = {"X-Auth-Token": self._login.get_token()}
        reply = self._login.post(f"{self._api}/stacks", json=body, headers=headers)
        self.settle(url := reply.headers["Location"], "CREATE_COMPLETE")
        return url

    def settle(self, url: str, expected: str) -> None:
        def status() -> dict:
            return self.send("GET", url, params={"resolve_outputs": False}).json()["stack"]

        wait_until(lambda: "IN_PROGRESS" not in status()["stack_status"], f"{url}: it is stuck")
        stack = status()
        assert stack["stack_status"] == expected, stack["stack_status_reason"]

    def keep_updating(self, url: str) -> None:
        for number in itertools.takewhile(lambda _: not self.done.is_set(), range(1, 10_000)):
            self.send("PUT", url, json={"template": template(number)})
            self.settle(url, "UPDATE_COMPLETE")
            self.tally["updates"] += 1

    def keep_alarming(self, url: str) -> int:
        """Up and down in turn, and once more up. Returns how many were acknowledged."""
        outputs = self.send("GET", url).json()["stack"]["outputs"]
        hooks = {each["output_key"]: each["output_value"] for each in outputs}
        for count, name in enumerate(itertools.cycle(("grow", "shrink")), start=1):
            self.send("POST", hooks[name], headers={"x-openstack-request-id": str(uuid.uuid4())})
            self.tally["alarms"] += 1
            if self.done.wait(0.7) and name == "grow":
                return count
        raise AssertionError

    def events(self, url: str) -> list[dict]:
        return self.send("GET", f"{url}/events").json()["events"]

    def census(self) -> dict[str, int]:
        kinds = ("servers", "ports", "networks")
        return {it: len(self.send("GET", f"{self._controls}/objects/{it}").json()) for it in kinds}


def busiest(cluster: Cluster, users: Users) -> int:
    def loops(number: int) -> float:
        lines = users.send("GET", f"{cluster.node_urls[number]}/metrics").text.splitlines()
        return sum(float(it.split()[1]) for it in lines if it.startswith("stoker_active_loops"))

    return max(cluster.nodes, key=loops)


def blows(cluster: Cluster, users: Users) -> dict[str, tuple[float, float]]:
    """When each began to hinder the work, and when the next came."""

    def end_a_node(how: signal.Signals) -> None:
        cluster.nodes[number := busiest(cluster, users)].send_signal(how)
        cluster.nodes[number].wait()
        time.sleep(LEASE_SECONDS + 3 if how is signal.SIGKILL else 2)
        cluster.start_node(number)

    def pause_a_node() -> None:
        cluster.nodes[number := busiest(cluster, users)].send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 5)
        cluster.nodes[number].send_signal(signal.SIGCONT)

    def restart_postgres() -> None:
        cluster.postgres.stop("immediate")
        cluster.postgres.start()
        time.sleep(LEASE_SECONDS + 3)

    spans = {}
    for name, blow in {
        "kill -9 of a node": lambda: end_a_node(signal.SIGKILL),
        "a node paused past its lease": pause_a_node,
        "a crash and restart of PostgreSQL": restart_postgres,
        "SIGTERM to a node": lambda: end_a_node(signal.SIGTERM),
    }.items():
        began = time.time()
        blow()
        wait_until(lambda: all(map(is_ready, cluster.node_urls)), "all nodes to be back")
        time.sleep(3)
        spans[name] = began, time.time()
    return spans


def longest_silence(events: list[dict], span: tuple[float, float]) -> float:
    """Between two things that the stack's loop did. A request's own event does not count."""
    by_loop = (it for it in events if it["resource_status_reason"] != "Stack UPDATE started")
    times = sorted(datetime.fromisoformat(it["event_time"]).timestamp() for it in by_loop)
    pairs = itertools.pairwise(times)
    return max(later - last for last, later in pairs if later > span[0] and last < span[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=6)
    parser.add_argument("--within", type=float, default=10, help="seconds for work to resume")
    given = parser.parse_args()
    with Cluster(free_port()) as cluster, ThreadPoolExecutor(2 * given.stacks) as pool:
        users = Users(cluster.start())
        before = users.census()
        urls = list(pool.map(users.create, (f"s{number}" for number in range(given.stacks))))
        updating = [pool.submit(users.keep_updating, url) for url in urls]
        alarming = {url: pool.submit(users.keep_alarming, url) for url in urls}
        try:
            time.sleep(3)
            spans = blows(cluster, users)
        finally:
            users.done.set()
        for future in updating:
            future.result()
        for url, acknowledged in alarming.items():

            def applied(url: str = url) -> int:
                reasons = (event["resource_status_reason"] for event in users.events(url))
                return sum(reason.startswith("Applied") for reason in reasons)

            wait_until(lambda: applied() == acknowledged.result(), "each alarm to count once")  # noqa: B023
        wanted = {"servers": SIZE + 1, "ports": SIZE + 2, "networks": 1}
        wanted = {kind: before[kind] + count * len(urls) for kind, count in wanted.items()}
        wait_until(lambda: users.census() == wanted, f"the cloud to hold {wanted}")
        histories = list(map(users.events, urls))
        for url in urls:
            users.send("DELETE", url)
        for url in urls:
            users.settle(url, "DELETE_COMPLETE")
        assert users.census() == before, "something was left in the cloud"
        logs = "".join(path.read_text() for path in cluster.folder.glob("node*.log"))

    print(", ".join(f"{count} {what}" for what, count in users.tally.items()))
    print(f"{logs.count('from a node that stopped answering')} loops were taken over")
    print("Each alarm counted once, and nothing was stuck, doubled or left behind.")
    worst = {it: max(longest_silence(events, spans[it]) for events in histories) for it in spans}
    for name, seconds in worst.items():
        print(f"{seconds:4.0f} s  the longest that any stack stood still, after {name}")
    sys.exit(max(worst.values()) > given.within)


if __name__ == "__main__":
    main()
