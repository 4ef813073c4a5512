"""Jobs from a file to a file."""

import gzip
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from measure import DDL, Bench, Contestant, Timing, bulkwire, count_lines, python_peer, run


def writing(bench: Bench, name: str, suffix: str, write: Callable[[Path], Timing]) -> Contestant:
    """A contestant whose CSV is counted afterwards, and whose compressed file is measured."""

    def job() -> Timing:
        target = bench.folder / f"written{suffix}"
        timing = write(target)
        if suffix.startswith(".csv"):
            with gzip.open(target) if suffix.endswith(".gz") else target.open("rb") as file:
                timing = replace(timing, rows=count_lines(file) - 1)
        if suffix.endswith(".gz"):
            timing = replace(timing, output_bytes=target.stat().st_size)
        target.unlink()
        return timing

    return Contestant(name, bench.data, job)


def polars(bench: Bench) -> Contestant:
    return writing(bench, "Polars, typed CSV to CSV", ".csv", lambda to: python_peer("polars_csv", bench.data.path, to))


def stage(bench: Bench, name: str, suffix: str, *options: str | Path) -> Contestant:
    return writing(bench, name, suffix, lambda to: bulkwire("stage", bench.data.path, "--to", to, *options))


def encode(bench: Bench) -> None:
    formats = ["vertica", "vertica-native", "netezza"]
    ours = [stage(bench, f"`stage` to `{name}`", "", "--ddl", DDL, "--to-format", name) for name in formats]
    bench.compare(ours, [polars(bench)])


def compress(bench: Bench) -> None:
    source, pipeline = bench.data.path, f'qsv fmt "$0" | bgzip -l 6 -@ {os.cpu_count()} > "$1"'
    peers = [
        writing(bench, "qsv into bgzip", ".csv.gz", lambda to: run("sh", "-c", pipeline, source, to)),
        writing(bench, "Polars", ".csv.gz", lambda to: python_peer("polars_csv", source, to, "gzip")),
    ]
    bench.compare([stage(bench, "`stage` to CSV, gzip level 6", ".csv.gz")], peers)
