"""`serve` and `sandbox`, which run until they are told to stop."""

import gc
import shlex
import sys
import time
from contextlib import suppress

from stoker.app.clouds import SANDBOX
from stoker.app.logs import logging_to_stderr
from stoker.app.server import running_sandbox, running_server
from stoker.cli.options import Invocation
from stoker.cli.terminal import Terminal


def serve(invocation: Invocation) -> None:
    settings, terminal = invocation.settings, invocation.terminal
    with (
        logging_to_stderr(settings.log_format, settings.log_level),
        running_server(settings, lasting=True) as server,
    ):
        _tune_interpreter()
        terminal.say(("Cloud: ", "dim"), (server.holder.cloud, "bold"), hang=7)
        terminal.say(
            ("State: ", "dim"), "PostgreSQL" if settings.database else str(settings.state_dir)
        )
        terminal.say(("API:   ", "dim"), " and ".join(server.urls))
        terminal.say(("Console: ", "dim"), f"{settings.public_url or server.urls[0]}/console/")
        if server.unreachable:
            terminal.say((f"Guests and alarms cannot call back: {server.unreachable}", "yellow"))
        if settings.uses_sandbox:
            _tell_clients(invocation)
        _wait_for_stop(terminal)


def sandbox(invocation: Invocation, port: int, orchestration_url: str | None) -> None:
    with running_sandbox(invocation.settings, port, orchestration_url) as url:
        invocation.terminal.say(("Cloud: ", "dim"), (SANDBOX, "bold"), f" at {url}")
        _tell_clients(invocation)
        _wait_for_stop(invocation.terminal)


def _tune_interpreter() -> None:
    gc.set_threshold(10_000, 4, 20)  # a full collection stops every request, so it is rare
    gc.collect()
    gc.freeze()  # what start-up made stays for good, so no collection need look at it again
    # A request gives up the interpreter at each query, and waits this long for a busy engine.
    sys.setswitchinterval(0.0002)


def _tell_clients(invocation: Invocation) -> None:
    clouds = shlex.quote(str(invocation.settings.state_dir.absolute() / "clouds.yaml"))
    invocation.terminal.say(("For OpenStack's clients:", "dim"))
    print(f"  export OS_CLIENT_CONFIG_FILE={clouds} OS_CLOUD=sandbox", flush=True)


def _wait_for_stop(terminal: Terminal) -> None:
    with suppress(KeyboardInterrupt):
        terminal.say("Ready. Ctrl-C stops it.")
        while True:
            time.sleep(0.5)  # a signal that another thread takes is acted on only after this
    terminal.say("Stopping.")
