"""The peers that are Python libraries. Each job prints its rows and its own time, without imports and logins."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any, Literal

Job = Callable[[], int]


def polars_csv(source: str, target: str, compression: Literal["uncompressed", "gzip"] = "uncompressed") -> Job:
    """Parses every value by its type and writes CSV, streaming, which is Polars' fastest way."""
    import polars as pl

    types = [pl.Int64] * 3 + [pl.Int32] + [pl.Decimal(15, 2)] * 4 + [pl.String] * 2 + [pl.Date] * 3 + [pl.String] * 3
    schema = dict(zip(pl.scan_csv(source).collect_schema().names(), types, strict=True))
    rows = pl.scan_csv(source).select(pl.len()).collect().item()

    def job() -> int:
        level = 6 if compression == "gzip" else None
        pl.scan_csv(source, schema=schema).sink_csv(target, compression=compression, compression_level=level)
        return rows

    return job


def fetch_rows(cursor: Any) -> Job:  # noqa: ANN401 (the two drivers share no type)
    def job() -> int:
        cursor.execute("SELECT * FROM lineitem")
        return sum(len(rows) for rows in iter(lambda: list(cursor.fetchmany(10_000)), []))

    return job


def vertica_python_fetch(port: str, transfer: str) -> Job:
    import vertica_python

    login = {"host": "127.0.0.1", "port": int(port), "user": "bench", "database": "BENCH", "tlsmode": "disable"}
    return fetch_rows(vertica_python.connect(**login, binary_transfer=transfer == "binary").cursor())


def nzpy_fetch(port: str) -> Job:
    import nzpy

    login = {"host": "127.0.0.1", "port": int(port), "user": "bench", "password": "none", "database": "BENCH"}
    return fetch_rows(nzpy.connect(**login, securityLevel=1, logOptions=nzpy.LogOptions.Disabled).cursor())


JOBS: dict[str, Callable[..., Job]] = {job.__name__: job for job in (polars_csv, vertica_python_fetch, nzpy_fetch)}

if __name__ == "__main__":
    ready = JOBS[sys.argv[1]](*sys.argv[2:])
    started, cpu_started = time.perf_counter(), time.process_time()
    moved = ready()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    print(json.dumps({"rows": moved, "seconds": seconds, "cpu_seconds": cpu_seconds}))
