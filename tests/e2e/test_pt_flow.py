"""The decoder's instructions and times, against the truth, libipt and perf."""
from array import array
from collections import defaultdict

import pytest

from bench.pt import judges
from bench.pt.judges import first_difference
from bench.pt.options import Options
from bench.pt.user import generate, generate_cached
from bench.workload_cache import workload
from harness import ROOT, WEFT, need_tool, run
from labelled import cxx

PT_FLOW = WEFT.parent / "bench/pt_flow"
SMALL_LUA = ["300"]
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


def decoded(recording):
    """Return the instructions of one stream after another."""
    return array("Q", run([PT_FLOW, "instructions", recording.perf_data], text=False).stdout)


def truth(recording):
    streams = sorted(recording.streams, key=lambda stream: (stream.cpu, stream.tid))
    return sum((stream.addresses() for stream in streams), array("Q"))


@pytest.mark.parametrize("command", [
    pytest.param(lambda: [workload("sql", "gcc"), "20"], id="sqlite"),
    pytest.param(lambda: [workload("lua", "gcc"), *SMALL_LUA], id="lua"),
    pytest.param(lambda: [cxx("g++-O2").program], id="c++"),
])
def test_instructions_equal_the_truth_and_both_judges(command):
    need_tool("perf")
    recording = generate_cached(command(), Options(interrupt_every=50000))
    stream, = recording.streams

    found = decoded(recording)

    assert len(found) > 1_000_000
    assert first_difference(found, stream.addresses()) is None
    assert first_difference(found, judges.libipt_addresses(recording, stream)) is None
    assert first_difference(found, judges.perf_addresses(recording)[recording.pid]) is None


@pytest.mark.parametrize("mode", MODES)
def test_instructions_in_every_mode_of_the_hardware(weft, mode):
    recording = generate([workload("sql", "gcc"), "20"], weft.folder, MODES[mode])

    assert first_difference(decoded(recording), truth(recording)) is None
