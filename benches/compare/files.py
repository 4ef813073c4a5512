"""Jobs from a file to a file."""

from dataclasses import replace

from measure import DDL, Bench, Contestant, Timing, bulkwire, count_lines, python_peer


def polars(bench: Bench) -> Contestant:
    def convert() -> Timing:
        target = bench.folder / "polars.csv"
        timing = python_peer("polars_csv", bench.data.path, target)
        rows = count_lines(target) - 1
        target.unlink()
        return replace(timing, rows=rows)

    return Contestant("Polars, typed CSV to CSV", bench.data, convert)


def stage(bench: Bench, name: str, *options: str) -> Contestant:
    def convert() -> Timing:
        target = bench.folder / "staged"
        timing = bulkwire("stage", bench.data.path, "--ddl", DDL, "--to", target, *options)
        target.unlink()
        return timing

    return Contestant(name, bench.data, convert)


def encode(bench: Bench) -> None:
    formats = ["vertica", "vertica-native", "netezza"]
    bench.compare([stage(bench, f"`stage` to `{name}`", "--to-format", name) for name in formats], [polars(bench)])
