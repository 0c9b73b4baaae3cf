"""Goes past each limit of a real `stoker serve`: `python trials/refusals.py [CASE...]`.

Prints how long each refusal took, the server's processor time for it, and the slowest of the
listings that another client asked for meanwhile. Exits with 1 if one is late or names no limit.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.commands import STOKER, read_until
from support.excesses import EXCESSES
from support.http import Client
from support.templates import hot, resource

from stoker.app.clouds import sandbox_login

SECONDS_ALLOWED = 2
SIGNALS_PER_MINUTE = 1  # the default would take minutes to use up


@contextmanager
def server():
    with tempfile.TemporaryDirectory() as state:
        flags = ["--sandbox", "--state-dir", state, "--bind", "0", "--log-level", "warning"]
        flags += ["--limit", f"signals_per_minute={SIGNALS_PER_MINUTE}"]
        with subprocess.Popen([STOKER, "serve", *flags], stdout=subprocess.PIPE, text=True) as it:
            try:
                url = re.search(r"API: +(\S+)", read_until(it, "Ready"))[1]
                login = sandbox_login(Path(state))
                yield lambda: Client(url, login.get_token(), login.get_project_id())
            finally:
                it.terminate()


def processor_seconds(api):
    scraped = api.send("GET", api.base_url + "/metrics").text
    return float(re.search(r"^process_cpu_seconds_total (\S+)", scraped, re.MULTILINE)[1])


def measure(connect, case, limit, path, body):
    api, other, done = connect(), connect(), threading.Event()
    content = json.dumps(body).encode()

    def slowest_listing():
        slowest = 0
        while not done.wait(0.02):
            slowest = max(slowest, other.send("GET", "/stacks").elapsed.total_seconds())
        return slowest

    with ThreadPoolExecutor() as pool:
        listings, before, started = (
            pool.submit(slowest_listing),
            processor_seconds(api),
            time.time(),
        )
        try:
            reply = api.send("POST", path, data=content, timeout=120)
        finally:
            seconds = time.time() - started
            done.set()
    used = processor_seconds(api) - before
    named = 400 <= reply.status_code < 500 and limit in reply.text
    figures = f"{seconds:5.2f} s  processor {used:5.2f} s  others {listings.result():5.2f} s"
    print(f"{case:22}{figures}  {limit if named else reply.text[:300]}", flush=True)
    return named and seconds <= SECONDS_ALLOWED


def signal_cases(connect):
    handle = resource("OS::Heat::WaitConditionHandle", signal_transport="HEAT_SIGNAL")
    api = connect()
    url = api.create(hot({"handle": handle})) + "/resources/handle/signal"
    yield measure(connect, "signal size", "signal_bytes", url, {"data": "x" * 5 * 2**20})
    api.call("POST", url, {})
    yield measure(connect, "signal rate", "signals_per_minute", url, {})


def main(cases):
    with server() as connect:
        connect().get("/stacks")
        passed = [
            measure(connect, case, limit, "/stacks", make() | {"stack_name": "excess"})
            for case, (limit, make) in EXCESSES.items()
            if case in cases or not cases
        ]
        passed += signal_cases(connect) if "signals" in cases or not cases else ()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
