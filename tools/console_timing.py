"""Times the console's reads of a stack with a group of 1,000 nested stacks, on the sandbox.

Run `python tools/console_timing.py`. Each figure is the least CPU time of five requests, the
client's share included.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.console import console
from support.world import eventually

VERSION = {"heat_template_version": "2021-04-16"}
MEMBER = VERSION | {"resources": {"part": {"type": "OS::Heat::None"}}}
GROUP = {
    "type": "OS::Heat::ResourceGroup",
    "properties": {"count": 1000, "resource_def": {"type": "member.yaml"}},
}


def main() -> None:
    with tempfile.TemporaryDirectory() as state, console(Path(state)) as host:
        api, template = host.client(), VERSION | {"resources": {"crowd": GROUP}}
        body = {"stack_name": "large", "template": template, "files": {"member.yaml": MEMBER}}
        url = api.call("POST", "/stacks", body, 201)["stack"]["links"][0]["href"]
        eventually(lambda: api.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE", timeout=600)
        for route in "graph", "timeline", "activity", "groups/crowd":
            spent = []
            for _ in range(5):
                started = time.process_time()
                api.get(f"{url}/{route}")
                spent.append(time.process_time() - started)
            print(f"{route:14}{min(spent) * 1000:6.0f} ms")


if __name__ == "__main__":
    main()
