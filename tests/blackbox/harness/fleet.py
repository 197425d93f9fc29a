"""Machines that share a remote, and servers that misbehave."""

import contextlib
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .sandbox import Sandbox
from .servers import LOOPBACK


class Fleet:
    """Makes machines, each with empty caches, that have one remote and one key pair."""

    def __init__(self, box: Sandbox, url: str, variables: dict[str, str] | None = None) -> None:
        self.box = box
        self.url = url
        self.variables = variables or {}
        self.key = box.work / "fleet.key"
        if not self.key.exists():
            box.clkiln("keygen", self.key)

    def machine(self, **variables: object) -> Sandbox:
        """One that has the remote, and no key unless it is given one."""
        machine = self.box.another_machine()
        machine.env.update({"CLKILN_REMOTE": self.url, **self.variables, **variables})
        return machine

    def writer(self, **variables: object) -> Sandbox:
        return self.machine(**{"CLKILN_SIGNING_KEY": self.key, **variables})

    def reader(self, **variables: object) -> Sandbox:
        return self.machine(**{"CLKILN_TRUSTED_KEYS": f"{self.key}.pub", **variables})


def patient(url: str) -> str:
    """For tests that are not about time, on a machine that may be busy."""
    return f"{url}{'&' if '?' in url else '?'}timeout=30s"


ENTRY, RECORDING, SUPPLEMENT, ORDER, INDEX, KEY_NOTE = range(6)


def parcels(folder: Path, kind: int) -> list[Path]:
    """Those of a folder that serves as a remote."""
    return sorted(path for path in folder.glob("??/*") if path.read_bytes()[16] == kind)


def without_notes(objects: dict[str, bytes]) -> dict[str, bytes]:
    """A server's parcels, but for those that only explain misses."""
    return {name: content for name, content in objects.items() if content[16] != KEY_NOTE}


def remove_entries(folder: Path) -> None:
    for path in parcels(folder, ENTRY):
        path.unlink()


def logged(machine: Sandbox, *steps: str, **how: Any) -> tuple[int, str]:
    """Runs the probe, and gives its compiles and what clkiln logged and said."""
    log = machine.root / "control/log"
    log.unlink(missing_ok=True)
    machine.env["CLKILN_LOG"] = log
    run = machine.probe(*steps, **how)
    return run.compiles, run.stderr + log.read_text()


class Mock:
    """A server that hands each connection to `handle`, and keeps it open afterwards."""

    def __init__(self, handle: Callable[[socket.socket], object]) -> None:
        self.connections: list[socket.socket] = []
        self._handle = handle
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self.connections.append(self._listener.accept()[0])
                threading.Thread(
                    target=self._serve, args=self.connections[-1:], daemon=True
                ).start()

    def _serve(self, connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            self._handle(connection)

    def close(self) -> None:
        for opened in [self._listener, *self.connections]:
            with contextlib.suppress(OSError):
                opened.shutdown(socket.SHUT_RDWR)
            opened.close()


def mock(handle: Callable[[socket.socket], object]) -> "contextlib.closing[Mock]":
    return contextlib.closing(Mock(handle))


@contextlib.contextmanager
def relay(port: int, after_bytes: int, then: Callable[[], object]) -> Iterator[Mock]:
    """Passes traffic to a real server, and calls `then` in the middle of each long transfer."""

    def pump(source: socket.socket, sink: socket.socket) -> None:
        moved = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 14):
                sink.sendall(data)
                moved += len(data)
                if moved - len(data) <= after_bytes < moved:
                    then()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def handle(client: socket.socket) -> None:
        with socket.socket() as server:
            # Small, so that most of a reply is still in the server when `then` is called.
            server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
            if server.connect_ex((LOOPBACK, port)) != 0:
                client.shutdown(socket.SHUT_RDWR)
                return
            threading.Thread(target=pump, args=(client, server), daemon=True).start()
            pump(server, client)
            client.close()  # A shutdown does not wake a client that waits for room to send.

    with mock(handle) as relaying:
        yield relaying
