"""How Stoker's own cost grows, on the sandbox. Each row is a ratio within this one run.

Name some of the parts to run only those: `growth.py sizes groups`.
"""

import compileall
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tools"))

from cluster import Cluster  # noqa: E402
from harness import CLEAN, STOKER, Client, Server, nested, serving, timed, until, wide  # noqa: E402
from postgres import Postgres, free_port  # noqa: E402

from stoker.app.assembly import open_store  # noqa: E402
from stoker.model.records import Object, Resource, Stack, new_id  # noqa: E402
from stoker.store.cipher import Cipher  # noqa: E402

MS = 1000


class Row(NamedTuple):
    what: str
    base: float
    grown: float
    most: float | None  # the target for grown / base


def sizes() -> Iterator[Row]:
    """The small size runs ten times, around the large one, so that both do the same work."""
    for noun, shape, size in (("resources", wide, 1000), ("nested members", nested, 100)):
        with serving() as small, serving() as large:
            first = _measure(small, shape(size))
            runs = [first, *(small.client.lifecycle("timed", shape(size)) for _ in range(4))]
            grown, peak = _measure(large, shape(10 * size)), large.peak_mebibytes()
            runs += [small.client.lifecycle("timed", shape(size)) for _ in range(5)]
        what = f"{size:,} to {10 * size:,} {noun}"
        for step in runs[-1]:
            yield Row(
                f"{what}: {step}, s", statistics.mean(it[step] for it in runs), grown[step], 12
            )
        yield Row(f"{what}: MiB added", first["memory"], grown["memory"], 12)
        if shape is wide:
            yield Row("500 MiB against the peak with 10,000 resources", 500, peak, 1)


def _measure(server: Server, request: dict) -> dict[str, float]:
    """On a server that has done nothing yet."""
    server.client.lifecycle("warm-up", nested(2))
    idle = server.peak_mebibytes()
    return server.client.lifecycle("timed", request) | {"memory": server.peak_mebibytes() - idle}


def groups() -> Iterator[Row]:
    """The two servers take turns, so that the machine's changing speed tells on both alike."""
    with serving() as small, serving() as large:
        rounds = [_rounds(small.client, 10), _rounds(large.client, 1000)]
        measured = [[next(each) for each in rounds] for _ in range(15)]
    names = {"grow by one": 2, "acknowledge an alarm": 1.25, "a guest's poll": 1.25}
    for at, (name, most) in enumerate(names.items()):
        base, grown = (MS * statistics.median(it[size][at] for it in measured) for size in (0, 1))
        yield Row(f"10 to 1,000 members: {name}, ms", base, grown, most)


def _rounds(client: Client, size: int) -> Iterator[tuple[float, float, float]]:
    path = client.finish(client.begin("timed", nested(size)))
    group = client.child(path, "group")
    member = client.call("GET", f"{group}/resources")["resources"][0]["resource_name"]
    polled = f"{client.child(group, member)}/resources/marker/metadata"
    while True:
        poll = statistics.median(timed(lambda: client.call("GET", polled)) for _ in range(20))
        acknowledged, grown = _grow(client, path, group)
        yield grown, acknowledged, poll


def _grow(client: Client, path: str, group: str) -> tuple[float, float]:
    def newest() -> dict:
        return client.call("GET", f"{group}/events?sort_dir=desc&limit=1")["events"][0]

    def is_done() -> bool:
        event = newest()
        return event["id"] != before and event["resource_status_reason"].endswith("successfully")

    time.sleep(0.3)
    before = newest()["id"]
    acknowledged = timed(lambda: client.call("POST", f"{path}/resources/grow/signal"))
    return acknowledged, acknowledged + timed(lambda: until(is_done))


def idle() -> Iterator[Row]:
    with TemporaryDirectory() as few, TemporaryDirectory() as many:
        states = Path(few), Path(many)
        for state, count in zip(states, (10, 10_000), strict=True):
            with serving(state=state) as server:
                server.client.finish(server.client.begin("first", wide(3)))
            _multiply(state, count)
        with serving(state=states[0]) as small, serving(state=states[1]) as large:
            servers = small, large
            pages = [[_seconds_for_a_page(each) for each in servers] for _ in range(50)]
            before = [each.cpu_seconds() for each in servers]
            time.sleep(5)
            cpu = [100 * (servers[at].cpu_seconds() - before[at]) / 5 for at in (0, 1)]
    what = "10 to 10,000 idle stacks"
    yield Row(f"{what}: start-up, s", small.seconds_to_start, large.seconds_to_start, 2)
    base, grown = (MS * statistics.median(each) for each in zip(*pages, strict=True))
    yield Row(f"{what}: a page of the listing, ms", base, grown, 2)
    yield Row(f"{what}: idle CPU, %", *cpu, 2)


def _seconds_for_a_page(server: Server) -> float:
    return timed(lambda: server.client.call("GET", "/stacks?limit=10"))


def _multiply(state: Path, count: int) -> None:
    """Copies of the one stack that there is, which is quicker than asking for them."""
    with closing(open_store(state, None, None)) as store, store.write() as transaction:
        (stack,), resources, objects = map(transaction.all, (Stack, Resource, Object))
        for number in range(1, count):
            own = new_id()
            transaction.put(
                replace(stack, id=own, root_id=own, name=f"copy-{number}", created_at=time.time()),
                *(replace(each, stack_id=own) for each in resources),
                *(replace(each, id=new_id(), stack_id=own) for each in objects),
            )


def neighbours() -> Iterator[Row]:
    with serving() as server, ThreadPoolExecutor(1) as pool:
        client, other = server.client, server.another_client()
        small = nested(2)
        small["template"]["resources"]["group"]["properties"]["max_size"] = 2
        path = client.finish(client.begin("small", small))
        calls = {"an alarm": ("POST", f"{path}/resources/grow/signal"), "a read": ("GET", path)}

        def sample(seconds: dict[str, list[float]]) -> None:
            for name, call in calls.items():
                seconds[name].append(timed(lambda call=call: client.call(*call)))
            time.sleep(0.01)

        quiet, busy = ({name: [] for name in calls} for _ in range(2))
        for _ in range(300):
            sample(quiet)
        for number in range(3):
            creating = pool.submit(
                lambda n=number: other.finish(other.begin(f"huge{n}", wide(10_000)))
            )
            while not creating.done():
                sample(busy)
            creating.result()
    for name in calls:
        base, grown = (
            MS * statistics.quantiles(it[name], n=100, method="inclusive")[98]
            for it in (quiet, busy)
        )
        yield Row(f"Beside a create of 10,000: {name}, 99th percentile, ms", base, grown, 5)


def postgres() -> Iterator[Row]:
    with Postgres() as database, TemporaryDirectory() as folder:
        Cipher.from_file(key := Path(folder, "key"))
        found = []
        for flags in ((), ("--database", database.new_database(), "--key-file", str(key))):
            with serving(*flags) as server:
                server.client.lifecycle("warm-up", nested(2))
                shapes = {"1,000 resources": wide(1000), "100 members": nested(100)}
                found.append({it: server.client.lifecycle("timed", shapes[it]) for it in shapes})
    for shape in shapes:
        base, grown = (sum(seconds[shape].values()) for seconds in found)
        yield Row(f"SQLite to PostgreSQL: {shape}, all four steps, s", base, grown, 2)


def nodes() -> Iterator[Row]:
    def work(cluster: Cluster, number: int) -> None:
        Client(cluster.url, cluster.folder / "sandbox").lifecycle(f"s{number}", wide(1000))

    found = []
    for count in (1, 2):
        with Cluster(free_port(), count) as cluster, ThreadPoolExecutor(6) as pool:
            cluster.start()
            found.append(timed(lambda: list(pool.map(work, [cluster] * 12, range(12)))))
    yield Row("One node to two: 12 stacks of 1,000, six at a time, s", *found, None)


def commands() -> Iterator[Row]:
    if not (openstack := shutil.which("openstack")):
        print("(`openstack`, with python-heatclient, is not on the PATH: no commands are timed)")
        return
    compileall.compile_dir(ROOT / "src", quiet=2)
    with serving() as server:
        server.client.finish(server.client.begin("listed", wide(3)))
        variables = CLEAN | {"STOKER_STATE_DIR": str(server.state), "no_proxy": "127.0.0.1"}
        variables["OS_CLIENT_CONFIG_FILE"] = str(server.state / "clouds.yaml")

        def seconds(*command: str) -> float:
            def run() -> None:
                subprocess.run(command, env=variables, check=True, capture_output=True)

            return statistics.median(timed(run) for _ in range(7))

        theirs = seconds(openstack, "--os-cloud", "sandbox", "stack", "list")
        for word in ("--help", "list"):
            yield Row(
                f"`openstack stack list` to `stoker {word}`, s", theirs, seconds(STOKER, word), 0.25
            )


PARTS = {it.__name__: it for it in (sizes, groups, idle, neighbours, postgres, nodes, commands)}


def main(names: list[str]) -> None:
    if unknown := set(names) - PARTS.keys():
        sys.exit(f"There is no part {min(unknown)}. There are: {', '.join(PARTS)}.")
    print("| What | From | To | Ratio | Target |\n|---|--:|--:|--:|---|")
    for name in names or PARTS:
        for what, base, grown, most in PARTS[name]():
            ratio = grown / base
            target = "" if most is None else f"{most:g}" + (", missed" if ratio > most else "")
            print(f"| {what} | {base:.3g} | {grown:.3g} | {ratio:.2f} | {target} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
