"""Runs programs, and measures them."""

import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).parent
DDL = HERE.parent / "lineitem.sql"


@dataclass(frozen=True)
class Data:
    """A file of rows, or a folder in which each file counts as a row."""

    path: Path
    rows: int
    bytes: int

    @staticmethod
    def lineitem(folder: Path, scale: float) -> "Data":
        folder /= f"scale-{scale}"
        run("tpchgen-cli", "csv", "--quiet", "-s", str(scale), "--tables", "lineitem", "--output-dir", folder)
        path = folder / "lineitem.csv"
        with path.open("rb") as file:
            return Data(path, count_lines(file) - 1, path.stat().st_size)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str
    rows: int = 0
    output_bytes: int = 0


def count_lines(file: io.BufferedIOBase) -> int:
    return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def run(*command: str | Path) -> Timing:
    """Times a whole process. Its peak memory is never below this one's, which therefore holds no data."""
    with tempfile.TemporaryFile("w+") as stdout:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        stdout.seek(0)
        return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, stdout.read())


def sql(url: str, statements: str) -> str:
    return run(os.environ["BULKWIRE_BIN"], "sql", url, statements).stdout


def bulkwire(*arguments: str | Path) -> Timing:
    timing = run(os.environ["BULKWIRE_BIN"], *arguments, "--json", "--quiet")
    summary = json.loads(timing.stdout)
    return replace(timing, rows=summary["uploads"]["sent"] if "uploads" in summary else summary["rows"]["written"])


def python_peer(name: str, *arguments: str | Path) -> Timing:
    """Runs a job of peers.py, which times itself so that Python's start-up is left out."""
    timing = run(sys.executable, HERE / "peers.py", name, *arguments)
    return replace(timing, **json.loads(timing.stdout))


@dataclass(frozen=True)
class Contestant:
    name: str
    data: Data
    run: Callable[[], Timing]


@dataclass(frozen=True)
class Bench:
    folder: Path
    data: Data
    runs: int

    def compare(self, ours: list[Contestant], peers: list[Contestant]) -> None:
        """Runs all in turn, checks that each moved every row, and prints each of ours against the fastest peer."""
        timings: dict[str, list[Timing]] = {contestant.name: [] for contestant in ours + peers}
        for _ in range(self.runs):
            for contestant in ours + peers:
                timing = contestant.run()
                if timing.rows != contestant.data.rows:
                    raise RuntimeError(f"{contestant.name} moved {timing.rows} of {contestant.data.rows} rows")
                timings[contestant.name].append(timing)

        def rate(contestant: Contestant) -> float:
            return contestant.data.rows / statistics.median(timing.seconds for timing in timings[contestant.name])

        def cpu(contestant: Contestant) -> float:
            return statistics.median(timing.cpu_seconds for timing in timings[contestant.name])

        peer = max(peers, key=rate)
        for own in ours:
            megabytes = rate(own) * own.data.bytes / own.data.rows / 1e6
            peak = max(timing.peak_bytes for timing in timings[own.name]) / 1e6
            sizes = [timings[contestant.name][0].output_bytes for contestant in (own, peer)]
            size = f", size {sizes[0] / sizes[1] - 1:+.1%}" if all(sizes) else ""
            print(
                f"| {own.name} | {rate(own):,.0f} | {megabytes:,.0f} | {cpu(own):.2f} | {peak:.0f} "
                f"| {peer.name} | {rate(peer):,.0f} | {cpu(peer):.2f} | {rate(own) / rate(peer):.2f}x{size} |",
                flush=True,
            )
