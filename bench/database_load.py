"""What each kind of request costs PostgreSQL: statements, and its processor time."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tools"))

import psycopg
from harness import hot, nested, serving, wide
from postgres import Postgres

from stoker.store.cipher import Cipher

SERVER = {"image": "cirros", "flavor": "m1.nano", "networks": [{"network": "private"}]}
SERVER["user_data_format"] = "SOFTWARE_CONFIG"


def totals(connection: psycopg.Connection) -> tuple[float, float, float]:
    """Statements, processor seconds and the time."""
    (calls,) = connection.execute("SELECT sum(calls) FROM pg_stat_statements").fetchone()
    pids = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
    used = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids)
    return float(calls or 0), used / 1e9, time.monotonic()


def main() -> None:
    counting = Postgres("shared_preload_libraries=pg_stat_statements", "autovacuum=off")
    with counting as database, TemporaryDirectory() as folder:
        url = database.new_database()
        Cipher.from_file(key := Path(folder, "key"))
        with (
            psycopg.connect(url, autocommit=True) as connection,
            serving("--database", url, "--key-file", str(key)) as server,
        ):
            connection.execute("CREATE EXTENSION pg_stat_statements")
            client, ten = server.client, wide(10)
            node = {"node": {"type": "OS::Nova::Server", "properties": SERVER}}
            host = client.finish(client.begin("host", {"template": hot(node)}))
            group = client.finish(client.begin("group", nested(10)))
            plain = client.finish(client.begin("plain", ten))

            def cost(work: Callable[[], object], times: int, pause: float) -> list[float]:
                before = totals(connection)
                for _ in range(times):
                    work()
                    time.sleep(pause)
                return [(b - a) / times for a, b in zip(before, totals(connection), strict=True)]

            idle = cost(lambda: None, 5, 1)
            rows = {
                "A server's metadata": cost(
                    lambda: client.call("GET", f"{host}/resources/node/metadata"), 500, 0
                ),
                "An alarm that adds a nested member": cost(
                    lambda: client.call("POST", f"{group}/resources/grow/signal"), 20, 0.4
                ),
                "An identical update of ten resources": cost(
                    lambda: client.call("PUT", plain, ten), 20, 0.4
                ),
            }
    print("| What | Statements | PostgreSQL's CPU, ms |\n|---|--:|--:|")
    print(f"| An idle node, each second | {idle[0]:.0f} | {1000 * idle[1]:.1f} |")
    for what, (statements, cpu, seconds) in rows.items():
        statements, cpu = statements - idle[0] * seconds, cpu - idle[1] * seconds
        print(f"| {what} | {statements:.0f} | {1000 * cpu:.1f} |")


if __name__ == "__main__":
    main()
