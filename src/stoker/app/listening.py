"""Serves an application on sockets, from a thread of its own."""

import socket
import ssl
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from stoker.app.errors import BadSettings, CannotStart
from stoker.app.settings import Address, Settings

SECONDS_TO_FINISH = 10  # for the requests that are under way when it is told to stop
SECONDS_IDLE = 120  # longer than proxies keep a connection, so that they close it first


def open_socket(address: Address) -> socket.socket:
    """Clients can connect at once, and are answered as soon as it is served."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    # asyncio sets TCP_NODELAY only on sockets that name their protocol.
    listening = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            listening.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listening.bind(tuple(address))
        listening.listen(2048)
    except OSError as error:
        listening.close()
        message = f"Cannot listen on {address}: {error.strerror}. Choose another with --bind."
        raise CannotStart(message) from error
    return listening


def address_of(listening: socket.socket) -> Address:
    return Address(*listening.getsockname()[:2])


@contextmanager
def serving(
    app: ASGIApp, sockets: Sequence[socket.socket], settings: Settings, *, tls: bool
) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # query strings hold signatures
        server_header=False,
        proxy_headers=False,  # the API reads those itself
        timeout_keep_alive=SECONDS_IDLE,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        ssl_certfile=settings.tls_cert if tls else None,
        ssl_keyfile=settings.tls_key if tls else None,
    )
    try:
        config.load()
    except (ssl.SSLError, PermissionError) as error:
        message = f"--tls-cert and --tls-key must be a certificate and its key, in PEM: {error}"
        raise BadSettings(message) from error
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[list(sockets)], name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
