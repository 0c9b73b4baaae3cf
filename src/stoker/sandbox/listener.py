"""Runs the gateway on a loopback port, in a background thread."""

import asyncio
import contextlib
import socket
import threading
from typing import Any

import uvicorn
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from stoker.sandbox.gateway import Gateway

HOST = "127.0.0.1"
TICK_SECONDS = 0.05


def bind(port: int, *, or_any: bool) -> socket.socket:
    # asyncio sets TCP_NODELAY only on sockets that name their protocol.
    listening = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listening.bind((HOST, port))
        listening.listen(2048)
    except OSError:
        listening.close()
        if or_any and port:
            return bind(0, or_any=False)
        raise
    return listening


class _Config(uvicorn.Config):
    def configure_logging(self) -> None:
        """uvicorn's loggers are global, and belong to the program that embeds the sandbox."""


class _Protocol(HttpToolsProtocol):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.access_log = False


class Listener(uvicorn.Server):
    def __init__(self, gateway: Gateway, listening: socket.socket) -> None:
        config = _Config(
            gateway,
            http=_Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=86_400,  # closing an idle connection races with its reuse
        )
        super().__init__(config)
        gateway.disconnect = self._disconnect
        self._gateway = gateway
        self._socket = listening
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="sandbox", daemon=True)

    def start(self) -> None:
        """Clients can connect at once: the socket already listens."""
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()
        self._loop.close()

    async def main_loop(self) -> None:
        while not self._stopping.is_set():
            self._gateway.cloud.tick()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), TICK_SECONDS)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stops as a cloud fails, without waiting for clients."""
        for server in self.servers:
            server.close()
        await asyncio.sleep(0.005)  # lets connections that were just accepted register
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        self._gateway.clear_faults()
        await asyncio.sleep(0)
        await asyncio.gather(*self.server_state.tasks, return_exceptions=True)

    def _run(self) -> None:
        self._loop.run_until_complete(self.serve([self._socket]))

    def _disconnect(self, scope: Scope) -> None:
        for connection in self.server_state.connections:
            if isinstance(connection, _Protocol) and connection.client == scope["client"]:
                connection.transport.abort()
