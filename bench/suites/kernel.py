"""The instructions that a probe adds to a call of vfs_write, beside perf and ftrace.

The guest has one CPU, on which each instruction lasts a nanosecond, so CPU times are counts.
"""
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.context import Context
from bench.measure import BenchError, output_of
from bench.table import Row
from bench.workload_cache import workload

GUEST_RUN = Path(__file__).resolve().parents[2] / "scripts/guest-run"
CALLS = 20_000  # few enough for the ring of a stopped recorder
RECORDED_CALLS = 2 * CALLS + 1  # two rounds, and the line of results
TARGET = ("<=", 900)

# By kernel, each column's mechanism.
MECHANISMS = {
    "6.12": {"weft": "auto", "fentry": "fentry", "kprobe": "kprobe", "multi": "kprobe-multi"},
    "6.1": {"weft": "auto", "fentry": "fentry", "kprobe": "kprobe"},
}

SCRIPT = """
weft=$1 writes=$2 calls=$3 tracing=/sys/kernel/tracing
cd "$4"
shift 4
record() {
    "$weft" record -o $1.weft "${@:2}" "$writes" $calls recorded >$1.cost
}
"$writes" $calls >untraced.cost
record unprobed -k vfs_read # reads the files that weft needs, which would count against the next
record unprobed
for mechanism; do
    record $mechanism-alone -k vfs_write --kernel-probes $mechanism --sources kernel
    record $mechanism-added -k vfs_write --kernel-probes $mechanism
done

printf '%s\\n' 'p:bench/entry vfs_write' 'r:bench/return vfs_write $retval' >$tracing/kprobe_events
perf record -q -B -N -m 16M -e 'bench:*' -o perf.data "$writes" $calls >perf.cost
: >$tracing/kprobe_events

echo 16384 >$tracing/buffer_size_kb
echo vfs_write >$tracing/set_ftrace_filter
echo function_graph >$tracing/current_tracer
"$writes" $calls >ftrace.cost
cat $tracing/per_cpu/cpu0/stats >ftrace.stats
"""


def run_guest(context: Context, program: Path, kernel: str) -> Path:
    folder = context.scratch / f"kernel-{kernel}"
    folder.mkdir()
    output_of(["env", "GUEST_ICOUNT=1", "GUEST_CPUS=1", "GUEST_TIMEOUT=1200",
               f"GUEST_KERNEL={kernel}", f"GUEST_RW={folder}", GUEST_RUN, "bash", "-ec", SCRIPT,
               "bash", context.weft_path, program, str(CALLS), folder,
               *MECHANISMS[kernel].values()])
    return folder


def check_weft(weft: Path, trace: Path) -> None:
    info = json.loads(output_of([weft, "info", "--format=json", trace]))
    report = json.loads(output_of([weft, "report", "--format=json", trace]))
    calls = sum(row["calls"] for row in report["functions"] if row["name"] == "vfs_write")
    if not info["complete"] or info["lost"] or calls != RECORDED_CALLS:
        raise BenchError(f"{trace.name} has {calls} of {RECORDED_CALLS} calls, "
                         f"and lost {info['lost']} events")


def check_peers(folder: Path) -> None:
    counts = {
        "perf": re.search(r"SAMPLE events: +(\d+)",
                          output_of(["perf", "report", "--stats", "-i", folder / "perf.data"])),
        "ftrace": re.search(r"^entries: (\d+)", (folder / "ftrace.stats").read_text()),
    }
    for peer, count in counts.items():
        if not count or int(count[1]) < 2 * RECORDED_CALLS:
            raise BenchError(f"{peer} did not record each entry and return of vfs_write")


def added(folder: Path, run: str, baseline: str) -> list[float]:
    """Return what a call pays itself, and that with the recorder's work."""
    costs = ((folder / f"{name}.cost").read_text().split() for name in (run, baseline))
    return [(int(more) - int(less)) / CALLS for more, less in zip(*costs)]


def rows_of(weft: Path, kernel: str, folder: Path) -> list[Row]:
    check_peers(folder)
    alone, beside = {}, {}
    for column, mechanism in MECHANISMS[kernel].items():
        for use in ("alone", "added"):
            check_weft(weft, folder / f"{mechanism}-{use}.weft")
        alone[column] = added(folder, f"{mechanism}-alone", "untraced")
        beside[column] = added(folder, f"{mechanism}-added", "unprobed")
    for peer in ("perf", "ftrace"):  # neither buffer is read while the program runs
        alone[peer] = added(folder, peer, "untraced")[:1]
    return [Row(f"{kernel}, {use}, {payer}",
                {column: each[part] for column, each in costs.items() if part < len(each)}, TARGET)
            for use, costs in (("alone", alone), ("with the other sources", beside))
            for part, payer in enumerate(("in the call", "and the recorder"))]


def measure(context: Context) -> list[Row]:
    """Guest instructions added per probed vfs_write"""
    with ThreadPoolExecutor() as pool:
        folders = pool.map(partial(run_guest, context, workload("writes", "gcc")), MECHANISMS)
    return [row for kernel, folder in zip(MECHANISMS, folders)
            for row in rows_of(context.weft_path, kernel, folder)]
