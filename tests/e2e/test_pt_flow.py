"""The decoder's instructions and times, against the truth, libipt and perf."""
from array import array
from collections import Counter, defaultdict
from hashlib import sha256

import pytest

from bench.pt import judges
from bench.pt.judges import first_difference
from bench.pt.options import Options
from bench.pt.perf_reader import extract_streams
from bench.pt.user import generate, generate_cached
from bench.workload_cache import workload
from harness import ROOT, WEFT, need, need_tool, run
from labelled import cxx

PT_FLOW = WEFT.parent / "bench/pt_flow"
PROGRAMS = {
    "sqlite": lambda: [workload("sql", "gcc"), "20"],
    "lua": lambda: [workload("lua", "gcc"), "300"],
    "c++": lambda: [cxx("g++-O2").program, "briefly"],
}
MODES = {
    "plain": Options(),
    "no-compression": Options(return_compression=False),
    "deferred": Options(deferred_tips=True, long_tnt=True),
    "cyc": Options(cyc=True, psb_bytes=512),
    "timeless": Options(tsc=False, mtc=False, cpus=0),
    "interrupts": Options(interrupt_every=300, pip=True, deferred_tips=True, psb_bytes=256),
    "migration": Options(migrate_every=5000, interrupt_every=2000, cpu_wide_switches=False),
    "split": Options(piece_bytes=1000, split_packets=True, psb_bytes=70000),
    "overflows": Options(overflow_every=20000, cyc=True),
}


@pytest.fixture(autouse=True)
def qemu():
    need_tool("qemu-x86_64")
    need(PT_FLOW.exists(), "bench/pt_flow is not built")


def decoded(recording):
    """Return the instructions of one stream after another."""
    return array("Q", run([PT_FLOW, "instructions", recording.perf_data], text=False).stdout)


def truth(recording, found):
    """Return the streams' instructions, in the order in which `found` has their beginnings."""
    streams = [stream.addresses() for stream in recording.streams]
    streams.sort(key=lambda stream: found.tobytes().find(stream[:100_000].tobytes()))
    return sum(streams, array("Q"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_instructions_equal_the_truth_and_perfs(name):
    need_tool("perf")
    recording = generate_cached(PROGRAMS[name](), Options(interrupt_every=50000))

    found = decoded(recording)

    assert len(found) > 1_000_000
    assert first_difference(found, recording.streams[0].addresses()) is None
    assert first_difference(found, judges.perf_addresses(recording)[recording.pid]) is None


@pytest.mark.parametrize("name", PROGRAMS)
def test_instructions_equal_libipts(name):
    """libipt 2.0 pops its stack only at compressed returns, so it loses its way after longjmp."""
    options = Options(interrupt_every=50000, return_compression=name != "lua")
    recording = generate_cached(PROGRAMS[name](), options)

    judged = judges.libipt_addresses(recording, recording.streams[0])

    assert len(judged) > 1_000_000 and first_difference(decoded(recording), judged) is None


@pytest.mark.parametrize("mode", MODES)
def test_instructions_in_every_mode_of_the_hardware(weft, mode):
    recording = generate(PROGRAMS["sqlite"](), weft.folder, MODES[mode])

    found = decoded(recording)

    assert first_difference(found, truth(recording, found)) is None


def decoded_times(perf_data):
    times = defaultdict(dict)
    for line in run([PT_FLOW, "times", perf_data]).stdout.splitlines():
        cpu, offset, time_ns = map(int, line.split())
        times[cpu][offset] = time_ns
    return times


def time_pairs(perf_data, folder):
    """Yield weft's time and libipt's after each of libipt's packets, and whether that is a CYC."""
    found = decoded_times(perf_data)
    for stream in extract_streams(perf_data, folder):
        judged = judges.libipt_times(stream.path, stream.timing)
        data, now = stream.path.read_bytes(), None
        for offset in sorted(judged.keys() | found[stream.cpu].keys()):
            now = found[stream.cpu].get(offset, now)
            if offset in judged:
                yield now, stream.timing.nanoseconds(judged[offset]), data[offset] & 3 == 3


@pytest.mark.parametrize("name", ["skylake.perf.data", "skylake-piped.perf.data"])
def test_times_of_real_recordings_equal_libipts(weft, name):
    recording = ROOT.parent / "shared/recordings/pt" / name
    need(recording.exists(), "needs ../shared", installable=False)

    pairs = list(time_pairs(recording, weft.folder))

    assert len(pairs) > 2800 and all(found == judged for found, judged, _ in pairs)


@pytest.mark.parametrize("period", [0, 3, 9])
def test_times_with_cycles_are_libipts_but_for_its_rounding(weft, period):
    """libipt keeps 8 bits of the cycle's length, and loses up to a tick at each packet."""
    recording = generate(["true"], weft.folder, Options(cyc=True, mtc_period=period))

    pairs = list(time_pairs(recording.perf_data, weft.folder))

    assert len(pairs) > 1000
    exact_ns = rounded = 0
    for found, judged, is_cyc in pairs:
        exact_ns, rounded = (exact_ns, rounded + 1) if is_cyc else (found, 0)
        assert abs(found - judged) <= rounded + (found - exact_ns) / 100 + is_cyc


def test_sqlite_counts_equal_those_of_patching(weft):
    command = [workload("sql", "gcc"), "2000"]
    weft.record(*command)
    patched = weft.calls()
    listed = {each["name"] for each in weft.json("list", command[0])["functions"]
              if each["tracing"] != "skipped"}

    weft("import", generate_cached(command, Options(keep_addresses=False)).perf_data)

    found = Counter()
    for row in weft.report():
        if row["module"] == command[0].name and row["name"] in listed:
            found[row["name"]] += row["calls"]
    assert len(patched) > 300 and found == patched
    assert weft.info()["pt"]["errors"] == 0


def test_the_number_of_workers_changes_nothing(weft):
    options = Options(keep_addresses=False, migrate_every=200_000, overflow_every=3_000_000)
    recording = generate_cached([workload("sql", "gcc"), "2000"], options)
    exports = []

    for jobs in "1", "5":
        weft("import", recording.perf_data, "--jobs", jobs)
        exports.append(weft("export", "--format", "perfetto", text=False).stdout)

    assert len(exports[0]) > 1_000_000
    assert sha256(exports[0]).digest() == sha256(exports[1]).digest()
