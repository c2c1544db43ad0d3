"""A relay on loopback that holds back each request, as the way to a distant bucket does."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread


def _relay(origin: socket.socket, target: socket.socket, delay: float) -> None:
    with suppress(OSError):
        while data := origin.recv(1 << 20):
            time.sleep(delay)
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@contextmanager
def slow_link(address: str, delay: float) -> Iterator[str]:
    """Gives the address to use in place of `address`."""
    host, port = address.split(":")

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with socket.create_connection((host, int(port))) as server:
                Thread(target=_relay, args=(self.request, server, delay), daemon=True).start()
                _relay(server, self.request, 0)

    class Server(ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Server(("127.0.0.1", 0), Handler) as relay:
        Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()
