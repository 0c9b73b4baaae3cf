"""Keeps a simulated guest going in each of the sandbox's running servers."""

import base64
import logging
import threading
import time
from dataclasses import dataclass

from stoker.sandbox.cloud import BootedServer, Cloud
from stoker.sandbox.guest import Guest
from stoker.sandbox.guest_link import Link

SHORTEST_PAUSE, LONGEST_PAUSE = 0.02, 0.5  # seconds between one guest's polls
IDLE_SHARE = 0.1  # of the time, at most, goes on guests that have long had nothing to do

log = logging.getLogger(__name__)


@dataclass
class Schedule:
    guest: Guest
    due: float = 0
    pause: float = SHORTEST_PAUSE


class Guests:
    def __init__(self, cloud: Cloud, link: Link) -> None:
        self._cloud, self._link = cloud, link
        self._schedules: dict[str, Schedule] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sandbox-guests", daemon=True)

    def start(self) -> None:
        """Servers from before a restart boot again. Stoker ignores what they repeat."""
        with self._cloud.transaction():
            self._cloud.boot_listeners.append(self._on_boot)
            for server in self._cloud["servers"]:
                self._boot(server["id"], base64.b64decode(server["user_data"] or ""))
        self._thread.start()

    def stop(self) -> None:
        self._cloud.boot_listeners.remove(self._on_boot)
        self._stopping.set()
        self._thread.join()

    def _on_boot(self, server: BootedServer) -> None:
        self._boot(server.id, server.user_data)

    def _boot(self, server_id: str, user_data: bytes) -> None:
        if not (guest := Guest(self._link, server_id, user_data)).finished:
            self._schedules[server_id] = Schedule(guest)

    def _run(self) -> None:
        while not self._stopping.wait(SHORTEST_PAUSE):
            for schedule in list(self._schedules.values()):
                if schedule.due <= time.monotonic() and not self._stopping.is_set():
                    self._attend(schedule)

    def _attend(self, schedule: Schedule) -> None:
        guest, started = schedule.guest, time.monotonic()
        with self._cloud.transaction():
            server = self._cloud["servers"].get(guest.server_id)
        state, worked = server["vm_state"] if server else "deleted", False
        try:
            worked = state == "active" and guest.work()
        except OSError:
            pass  # Stoker is restarting
        except Exception as error:
            log.warning("The guest of %s crashed: %s", guest.server_id, type(error).__name__)
            state = "deleted"
        if (state == "deleted" or guest.finished) and self._schedules[guest.server_id] is schedule:
            del self._schedules[guest.server_id]
        now = time.monotonic()
        longest = max(LONGEST_PAUSE, len(self._schedules) * min(now - started, 0.005) / IDLE_SHARE)
        schedule.pause = SHORTEST_PAUSE if worked else min(schedule.pause * 1.5, longest)
        schedule.due = now + schedule.pause
