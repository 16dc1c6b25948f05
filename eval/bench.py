"""What the benchmarks share: the public mail, indexes of it, clocks and tables."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from mailfathom import Mailbox
from mailfathom.system.home import Home
from mailfathom.workspace import Workspace

MAILFATHOM = str(Path(sys.executable).with_name("mailfathom"))


class Bench:
    """Corpora and embedded indexes stay in the work folder for the next run."""

    def __init__(self, description, parts=()):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder with the corpora and the queries")
        parser.add_argument(
            "--work", type=Path, default=Path(tempfile.gettempdir(), "mailfathom-bench")
        )
        parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
        arguments = parser.parse_args()
        self.data, self.work = arguments.data, arguments.work.absolute()
        self.parts = [
            part for part in parts if part.__name__ in (arguments.only or [part.__name__])
        ]

    def run(self):
        for part in self.parts:
            print(f"\n## {part.__doc__}\n", flush=True)
            part(self)

    def corpus(self, name):
        if not (path := self.work / "corpora" / name).exists():
            with tarfile.open(self.data / f"{name}.tar.xz") as archive:
                archive.extractall(path.parent, filter="data")
        return path

    def files(self, name):
        return sorted(
            path for path in self.corpus(name).rglob("*") if path.parent.name in ("cur", "new")
        )

    def made(self, name, make):
        """A folder that `make` fills, once."""
        if not (done := self.work / f"{name}.done").exists():
            make(self.fresh(name))
            done.touch()
        return self.work / name

    def fresh(self, name):
        shutil.rmtree(path := self.work / name, ignore_errors=True)
        path.mkdir(parents=True, mode=0o700)
        return path

    def home(self, corpus, *options):
        home = self.work / "homes" / (corpus.replace("/", "-") + "".join(options))
        run(
            MAILFATHOM,
            "index",
            self.corpus(corpus.partition("/")[0]) / corpus.partition("/")[2],
            "--home",
            home,
            *options,
        )
        return home

    def mailbox(self, corpus):
        return Mailbox(self.home(corpus))

    def queries(self, name):
        return [
            json.loads(line)["query"]
            for line in (self.data / f"{name}.jsonl").read_text().splitlines()
        ]


def snapshot_of(home):
    """Look into an index, for what no tool tells."""
    return Workspace(Home.locate(home)).snapshot()


def run(*command, env=None):
    """Seconds for a whole process."""
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | (env or {}),
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    if done.returncode:
        raise RuntimeError(f"{command[:2]}: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - started


def run_watched(*command):
    """Seconds, and the most megabytes that the process and its children held at once."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.25):
            peak = max(peak, megabytes_of_children())

    threading.Thread(target=watch).start()
    try:
        return run(*command), peak
    finally:
        done.set()


def megabytes_of_children():
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_info().rss
    return total / 1e6


def megabytes_in(path):
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file()) / 1e6


@asynccontextmanager
async def connected(*command, env=None):
    program, *arguments = map(str, command)
    with open(os.devnull, "w") as quiet:
        server = stdio_client(
            StdioServerParameters(command=program, args=arguments, env=os.environ | (env or {})),
            errlog=quiet,
        )
        async with Client(server, mode="legacy", validate_tool_results=False) as client:
            yield client


def ours(home, *options):
    return connected(MAILFATHOM, "serve", "--home", home, *options)


async def call(client, tool, arguments):
    """Milliseconds, and the result."""
    started = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(f"{tool}: {result.content[0].text}")
    return 1000 * (time.perf_counter() - started), result


async def timings(client, tool, calls):
    """p50 and p95. The first call, which loads what the others use, is left out."""
    return percentiles([(await call(client, tool, arguments))[0] for arguments in calls][1:])


def percentiles(values):
    return np.percentile(values, [50, 95])


def seconds_until(condition):
    started = time.perf_counter()
    while not condition():
        time.sleep(0.01)
    return time.perf_counter() - started


def row(*cells):
    def shown(cell):
        if isinstance(cell, np.ndarray):
            return " / ".join(map(shown, cell.tolist()))
        return (
            f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}"
            if isinstance(cell, float)
            else str(cell)
        )

    print(f"| {' | '.join(map(shown, cells))} |", flush=True)
