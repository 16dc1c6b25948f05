"""Dovecot and Cyrus on loopback, and a proxy that makes the way to them slow or faulty."""

import os
import queue
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "servers"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, kind, extra=""):
        self.kind, self.extra, self.port = kind, extra, free_port()
        # Under root they run as nobody, who cannot reach pytest's folders.
        self.folder = Path(tempfile.mkdtemp())

    def start(self):
        ports = [str(self.port)] if self.kind != "cyrus" else ["0", str(self.port)]
        self._process = subprocess.Popen(
            [SCRIPTS / f"start-{self.kind}", self.folder, *ports],
            env=os.environ | {f"{self.kind.upper()}_EXTRA": self.extra},
            start_new_session=True,
            stderr=subprocess.DEVNULL,
        )
        for _ in range(1000):
            assert self._process.poll() is None, (
                f"{self.kind} did not start; run tests/servers/install"
            )
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise TimeoutError(self.kind)

    def kill(self):
        """With all its children, and without warning."""
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for pid_file in self.folder.glob("**/master.pid"):
            pid_file.unlink()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class Proxy:
    """Adds `delay` seconds to each round trip. After `cut_after` bytes it drops a connection."""

    def __init__(self, port, delay=0.0):
        self._target, self.delay = port, delay
        self.cut_after, self.is_stalled = None, False
        self.sent, self.received_bytes, self.connections = [], 0, 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def url_for(self, account):
        return account | {"url": account["url"].replace(str(self._target), str(self.port))}

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                self.connections += 1
                try:
                    server = socket.create_connection(("127.0.0.1", self._target))
                except ConnectionError:  # the server is being restarted
                    client.close()
                    continue
                for source, target in ((client, server), (server, client)):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    chunks = queue.SimpleQueue()
                    threading.Thread(
                        target=self._read, args=(source, chunks, source is client), daemon=True
                    ).start()
                    threading.Thread(target=self._write, args=(target, chunks), daemon=True).start()

    def _read(self, source, chunks, is_client):
        total = 0
        with suppress(OSError):
            while data := source.recv(65536):
                if is_client:
                    self.sent.append(data)
                else:
                    self.received_bytes += len(data)
                    if self.cut_after and (total := total + len(data)) > self.cut_after:
                        break
                if not self.is_stalled:
                    chunks.put((time.monotonic() + self.delay / 2, data))
        chunks.put(None)

    def _write(self, target, chunks):
        with suppress(OSError):
            while chunk := chunks.get():
                time.sleep(max(0, chunk[0] - time.monotonic()))
                target.sendall(chunk[1])
            target.shutdown(socket.SHUT_RDWR)
        target.close()
