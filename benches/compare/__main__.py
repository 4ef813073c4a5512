"""Times bulkwire and its peers in turn on TPC-H lineitem, and prints the medians as a Markdown table."""

import argparse
import tempfile
from pathlib import Path

import databases
import files
import uploads
from measure import Bench, Data

GROUPS = {
    "encode": files.encode,
    "gzip": files.compress,
    "load": databases.load_warehouses,
    "unload": databases.unload_warehouses,
    "postgres": databases.postgres,
    "upload": uploads.upload,
}

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("--scale", type=float, default=0.4, help="TPC-H scale factor; 0.4 is about 300 MB")
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; all by default")
arguments = parser.parse_args()
if unknown := set(arguments.groups) - set(GROUPS):
    parser.error(f"no such group: {', '.join(unknown)}")

# In memory where there is such a folder, so that no one waits for a disk.
with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
    bench = Bench(Path(folder), Data.lineitem(Path(folder), arguments.scale), arguments.runs)
    print(f"lineitem: {bench.data.rows:,} rows, {bench.data.bytes / 1e6:.0f} MB; median of {bench.runs} runs\n")
    print("| Job | Rows/s | MB/s | CPU s | Peak MB | Peer | Its rows/s | Its CPU s | Ratio |")
    print("|---|--:|--:|--:|--:|---|--:|--:|--:|")
    for group in arguments.groups or GROUPS:
        GROUPS[group](bench)
