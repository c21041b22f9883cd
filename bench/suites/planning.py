"""`weft list` plans every patch as a recording does, and then prints a table as well."""
import os
import re
import shutil
from functools import partial

from bench.context import Context
from bench.measure import BenchError, best_of, output_of, timed
from bench.table import Row
from bench.workload_cache import workload


def largest_part(program: str) -> str:
    """Debian keeps nearly all of node in a library."""
    libraries: list[str] = re.findall(r"=> (/\S+)", output_of(["ldd", program]))
    return max([program, *libraries], key=os.path.getsize)


def measure(context: Context) -> list[Row]:
    """Planning, as the whole of `weft list`"""
    node = shutil.which("node")
    if not node:
        raise BenchError("node is not installed")
    files = {"SQLite": (str(workload("sql", "gcc")), 100), "node": (largest_part(node), 2000)}
    best = best_of(context.rounds, "planning",
                   {name: partial(timed, [context.weft_path, "list", "--format=csv", file])
                    for name, (file, _) in files.items()}, slow=["node"])
    return [Row(f"{name}, ms", {"weft": best[name].wall_ns / 1e6}, ("<", most_ms))
            for name, (_, most_ms) in files.items()]
