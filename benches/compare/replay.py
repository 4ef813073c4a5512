"""Records what a server answers in one session, and then gives the same answers as fast as they are read.

The stand-in servers are too slow to show how fast a client can read, and a real cluster is not.
"""

import select
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

# A login names the client's process, whose number may have fewer digits the next time.
SLACK_BYTES = 3


@dataclass
class Exchange:
    request_bytes: int = 0
    answer_bytes: int = 0


def record(client: socket.socket, port: int, answers: IO[bytes]) -> list[Exchange]:
    exchanges = [Exchange()]
    with socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            sender = select.select([server, client], [], [])[0][0]
            if not (data := sender.recv(1 << 20)):
                answers.flush()
                return exchanges
            if sender is server:
                exchanges[-1].answer_bytes += answers.write(data)
                client.sendall(data)
                continue
            if exchanges[-1].answer_bytes:
                exchanges.append(Exchange())
            exchanges[-1].request_bytes += len(data)
            server.sendall(data)


def play(client: socket.socket, exchanges: list[Exchange], answers: IO[bytes]) -> None:
    offset = 0
    for exchange in exchanges:
        awaited = max(exchange.request_bytes - SLACK_BYTES, 1)
        while awaited > 0:
            if not (data := client.recv(1 << 20)):
                return
            awaited -= len(data)
        if exchange.answer_bytes:
            offset += client.sendfile(answers, offset, exchange.answer_bytes)


@contextmanager
def replaying(port: int) -> Iterator[int]:
    """Gives a port whose first session goes to the server on `port`, and whose later ones are replayed."""
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryFile() as answers:

        def serve() -> None:
            exchanges: list[Exchange] = []
            while True:
                try:
                    client, _ = listener.accept()
                except OSError:
                    return
                with client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    if exchanges:
                        play(client, exchanges, answers)
                    else:
                        exchanges = record(client, port, answers)

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()
