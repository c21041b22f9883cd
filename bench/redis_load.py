"""The distribution's redis-server on a port of its own, and clients that check every reply."""
import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measure import BenchError
from bench.running import PATIENCE_S, Running

# The server is this file under another name. Its package, redis-tools, starts no service.
REDIS = "redis-check-rdb"
LOOPBACK = "127.0.0.1"
CLIENTS = 8
PIPELINE = 8


class Load:
    def __init__(self, server: Running, port: int) -> None:
        self.server = server
        self.port = port
        self.stopping = threading.Event()
        self.progress = threading.Condition()
        self.rounds = 0
        self.longest_ns = 0
        self.failure: Exception | None = None

    def exchange(self, clients: list[socket.socket]) -> None:
        counts = range(self.rounds * PIPELINE + 1, (self.rounds + 1) * PIPELINE + 1)
        wanted = "".join(f":{n}\r\n+OK\r\n${len(str(n))}\r\n{n}\r\n" for n in counts).encode()
        for key, client in enumerate(clients):
            client.sendall("".join(f"INCR n{key}\r\nSET v{key} {n}\r\nGET v{key}\r\n"
                                   for n in counts).encode())
        for client in clients:
            reply = b""
            while reply != wanted:
                part = client.recv(len(wanted))
                reply += part
                if not part or not wanted.startswith(reply):
                    raise BenchError(f"redis answered {reply!r}, and not {wanted!r}")

    def run(self) -> None:
        """Now and then, a client connects anew."""
        def connect() -> socket.socket:
            return socket.create_connection((LOOPBACK, self.port), PATIENCE_S)

        clients = [connect() for _ in range(CLIENTS)]
        try:
            while not self.stopping.is_set():
                start = time.monotonic_ns()
                self.exchange(clients)
                with self.progress:
                    self.longest_ns = max(self.longest_ns, time.monotonic_ns() - start)
                    self.rounds += 1
                    self.progress.notify()
                if self.rounds % 64 == 0:
                    clients.pop(0).close()
                    clients.insert(0, connect())
        except (BenchError, OSError) as problem:
            with self.progress:
                self.failure = problem
                self.progress.notify()
            raise
        finally:
            for client in clients:
                client.close()

    def longest_wait_ms(self) -> float:
        """Wait for a whole new round, and return the longest since the last call."""
        with self.progress:
            wanted = self.rounds + 2
            if not self.progress.wait_for(lambda: self.rounds >= wanted or self.failure,
                                          PATIENCE_S) or self.failure:
                raise BenchError(f"a request to redis failed: {self.failure}")
            longest_ns, self.longest_ns = self.longest_ns, 0
        return longest_ns / 1e6


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def redis_under_load(folder: Path) -> Iterator[Load]:
    """Raises BenchError if any request fails."""
    port = free_port()
    command = ["redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""]
    with ThreadPoolExecutor(1) as pool, Running(command, executable=REDIS, cwd=folder) as server:
        server.expect("Ready to accept connections")
        load = Load(server, port)
        clients = pool.submit(load.run)
        try:
            load.longest_wait_ms()
            yield load
        finally:
            load.stopping.set()
        clients.result()
