"""Jobs that load and unload a database."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from files import polars
from measure import DDL, Bench, Contestant, Data, Timing, bulkwire, python_peer, run, sql
from replay import replaying


def url(dialect: str, port: int) -> str:
    return f"{dialect}://bench@127.0.0.1:{port}/BENCH?sslmode=disable"


@contextmanager
def sandbox(dialect: str, *options: str) -> Iterator[int]:
    """Gives the port of a stand-in that has an empty lineitem table."""
    command = [os.environ["BULKWIRE_BIN"], "sandbox", f"--{dialect}", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            port = int(server.stdout.readline().rsplit(":", 1)[1])
            sql(url(dialect, port), f"@{DDL}")
            yield port
        finally:
            server.terminate()


def load(data: Data, database: str, *options: str) -> Timing:
    return bulkwire("load", data.path, "--to", database, "--table", "lineitem", *options)


def unload(bench: Bench, database: str, *options: str) -> Timing:
    target = bench.folder / "unloaded.csv"
    timing = bulkwire("unload", "--from", database, "--table", "lineitem", "--to", target, *options)
    target.unlink()
    return timing


def load_warehouses(bench: Bench) -> None:
    with sandbox("vertica", "--count-only") as vertica, sandbox("netezza", "--count-only") as netezza:
        jobs = {
            "`load` into counting Vertica": [url("vertica", vertica)],
            "`load` into counting Vertica, native": [url("vertica", vertica), "--wire-format", "native"],
            "`load` into counting Netezza": [url("netezza", netezza)],
        }
        ours = [Contestant(name, bench.data, partial(load, bench.data, *job)) for name, job in jobs.items()]
        bench.compare(ours, [polars(bench)])


def unload_warehouses(bench: Bench) -> None:
    # The Python drivers get fewer rows, or they would take minutes. It is their rate that is compared.
    sample = Data.lineitem(bench.folder, 0.01)
    peers = {
        "vertica": {
            "vertica-python, text": ["vertica_python_fetch", "text"],
            "vertica-python, binary": ["vertica_python_fetch", "binary"],
        },
        "netezza": {"nzpy": ["nzpy_fetch"]},
    }
    for dialect, jobs in peers.items():
        with sandbox(dialect) as whole, sandbox(dialect) as small, ExitStack() as replays:
            load(bench.data, url(dialect, whole))
            load(sample, url(dialect, small))
            own = partial(unload, bench, url(dialect, replays.enter_context(replaying(whole))))
            ours = Contestant(f"`unload` from replayed {dialect.title()}", bench.data, own)
            theirs = [
                Contestant(name, sample, partial(python_peer, job, str(replays.enter_context(replaying(small))), *more))
                for name, (job, *more) in jobs.items()
            ]
            for contestant in [ours, *theirs]:
                contestant.run()
            bench.compare([ours], theirs)


def postgres(bench: Bench) -> None:
    database = os.environ["BULKWIRE_TEST_POSTGRES"] + "?sslmode=disable"
    sql(database, f"@{DDL}")

    def psql(copy: str) -> Timing:
        timing = run("psql", "--no-psqlrc", database, "-c", f"\\copy lineitem {copy} CSV HEADER")
        return replace(timing, rows=int(timing.stdout.removeprefix("COPY ")))

    def into_empty_table(job: partial[Timing]) -> Timing:
        sql(database, "TRUNCATE lineitem; CHECKPOINT")
        return job()

    loads = {
        "`load` into PostgreSQL": partial(load, bench.data, database),
        "`psql \\copy`": partial(psql, f"FROM '{bench.data.path}'"),
    }
    ours, theirs = (Contestant(name, bench.data, partial(into_empty_table, job)) for name, job in loads.items())
    bench.compare([ours], [theirs])

    sql(database, "VACUUM FREEZE lineitem; CHECKPOINT")
    unloads = [
        Contestant("`unload` from PostgreSQL", bench.data, partial(unload, bench, database)),
        Contestant("`unload` from PostgreSQL, 2 streams", bench.data, partial(unload, bench, database, "--streams=2")),
    ]
    bench.compare(unloads, [Contestant("`psql \\copy`", bench.data, partial(psql, f"TO '{bench.folder}/psql.csv'"))])
