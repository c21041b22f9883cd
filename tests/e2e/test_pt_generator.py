"""The generator of Intel PT: its truth is what ran, and what libipt and perf read in its streams.

What the judges cannot read:
- libipt 2.0.5 does not pop its stack at an uncompressed return, so a retpoline misleads it unless
  return compression is off.
- perf takes no packet that two AUXTRACE records share, and no CYC before a deferred TIP. Without
  MTC it guesses times, and so blames the wrong thread in the stream of a CPU.
- perf 6.1 can complete the FUP of a PSB+ with the address before the PSB, in place of 0. That
  matters where code lies both below and above 4 GiB.
"""
import json
import sys
from collections import Counter

import pytest

from bench import binutils
from bench.pt import judges, perf_reader
from bench.pt.options import CORE_RATIO, NOMINAL_RATIO, Options
from bench.pt.recording import address_hash
from bench.pt.user import generate, generate_cached
from harness import ROOT, Weft, need, need_tool, run

SOURCE = ROOT / "tests/programs/pt_flows.c"
REAL = ROOT.parent / "shared/recordings"

TIMING = {"TSC", "TMA", "MTC"}
OPTIONAL_PACKETS = TIMING | {"CYC", "PIP", "OVF"}
# The options, and the optional packets that they add to, or take from, those of the defaults.
MODES = {
    "defaults": (Options(), set()),
    "plain returns": (Options(return_compression=False), set()),
    "many PSBs": (Options(psb_bytes=128, pad=False), set()),
    "deferred TIPs": (Options(deferred_tips=True, long_tnt=True), set()),
    "cycles": (Options(cyc=True, mtc_period=0, pip=True), {"CYC", "PIP"}),
    "TSC alone": (Options(mtc=False, cpus=0), {"MTC", "TMA"}),
    "no time": (Options(tsc=False, mtc=False, cpus=0), TIMING),
    "overflows": (Options(overflow_every=2000), {"OVF"}),
    "interrupts": (Options(interrupt_every=50), set()),
    "migration": (Options(migrate_every=3000, interrupt_every=1000, piece_bytes=256), set()),
    "unprivileged": (Options(migrate_every=3000, cpu_wide_switches=False), set()),
    "top byte": (Options(first_tsc=(3 << 56) + 12345), set()),
}


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    need_tool("qemu-x86_64")
    need_tool("perf")
    return Weft(tmp_path_factory.mktemp("pt-flows"))


@pytest.fixture(scope="module")
def program(builder):
    return builder.compile(SOURCE, "gcc", ["-static"])


def check_libipt(recording):
    for stream in recording.streams:
        found = judges.libipt_addresses(recording, stream, timeout_s=20)
        assert judges.first_difference(found, stream.addresses()) is None
        assert judges.libipt_count(recording, stream, timeout_s=20) == stream.count == len(found)


def check_perf(recording):
    found, truth = judges.perf_addresses(recording), recording.addresses_by_thread()
    assert found.keys() == truth.keys()
    for tid in truth:
        assert judges.first_difference(found[tid], truth[tid]) is None


def executions(recording, program):
    """Return how often the truth has the address of each symbol."""
    counts = Counter(address for stream in recording.streams for address in stream.addresses())
    return {symbol.name: counts[symbol.address] for symbol in binutils.symbols(program)}


def check_calls(recording, program):
    ran = executions(recording, program)
    assert recording.output == f"{ran['leaf']} {ran['handle']}\n" and ran["leaf"]
    return ran


def packets(recording):
    """Count them by kind, as perf lists them."""
    dump = run(judges.perf_command(recording, "-D", "--itrace=e")).stdout
    return Counter(line[62:].split()[0] for line in dump.splitlines()
                   if line.startswith(".  ") and line[11:12] == ":")


@pytest.mark.parametrize("mode", MODES)
def test_both_judges_read_the_truth(program, tmp_path, mode):
    options, changes = MODES[mode]
    recording = generate([program, "plain"], tmp_path, options)
    check_libipt(recording)
    check_perf(recording)
    assert packets(recording).keys() & OPTIONAL_PACKETS == TIMING ^ changes
    assert (len(recording.streams) > 1) == bool(options.migrate_every)


def test_libipt_reads_what_perf_cannot(program, tmp_path):
    options = Options(deferred_tips=True, long_tnt=True, cyc=True, piece_bytes=64,
                      split_packets=True, overflow_every=5000, interrupt_every=500, psb_bytes=256)
    recording = generate([program, "plain"], tmp_path, options)
    check_libipt(recording)
    stream, = perf_reader.extract_streams(recording.perf_data, tmp_path)
    assert stream.path.read_bytes() == recording.streams[0].path.read_bytes()
    assert stream.timing == recording.timing


def test_options_change_the_number_of_packets(program, tmp_path):
    def count(name, **options):
        return packets(generate([program, "plain"], tmp_path / name, Options(**options)))
    usual, plain = count("usual"), count("plain", return_compression=False)
    deferred = count("deferred", deferred_tips=True)
    assert plain["TIP"] > 2 * usual["TIP"]
    assert deferred["TIP"] == usual["TIP"] and deferred["TNT"] < usual["TNT"]
    assert count("long", deferred_tips=True, long_tnt=True)["TNT"] < deferred["TNT"] / 2
    assert count("interrupted", interrupt_every=100)["FUP"] > 100 > usual["FUP"]
    assert count("synchronised", psb_bytes=256)["PSB"] > 10 > usual["PSB"]


def test_the_truth_is_what_a_cpu_retires(program, tmp_path):
    recording = generate([program, "plain"], tmp_path)
    ran = check_calls(recording, program)
    assert (ran["repeated"], ran["looping"], ran["straddling"]) == (1, 3, 1)
    stream, = recording.streams
    assert stream.hash == address_hash(stream.addresses()) == judges.libipt_hash(recording, stream)


def test_the_truth_marks_what_overflows_lost(program, tmp_path):
    whole, = generate([program, "retpoline"], tmp_path / "a").streams
    holed, = generate([program, "retpoline"], tmp_path / "b", Options(overflow_every=1000)).streams
    expected = whole.addresses()
    for overflow in holed.overflows:
        del expected[overflow.position:overflow.position + overflow.lost]
    assert holed.count < whole.count
    assert judges.first_difference(holed.addresses(), expected) is None


def test_a_retpoline(program, tmp_path):
    check_perf(generate([program, "retpoline"], tmp_path / "compressed"))
    check_libipt(generate([program, "retpoline"], tmp_path / "plain",
                          Options(return_compression=False)))


def test_signals_come_between_instructions(program, tmp_path):
    recording = generate([program, "signals"], tmp_path, Options(return_compression=False))
    ran = check_calls(recording, program)
    assert (ran["faulting"], ran["trapping"]) == (1, 1) and ran["handle"] >= 20
    check_libipt(recording)
    check_perf(recording)


@pytest.mark.parametrize("options", [Options(cpus=0), Options(cpus=1),
                                     Options(cpus=2, migrate_every=10000)], ids="012")
def test_threads(program, tmp_path, options):
    recording = generate([program, "threads"], tmp_path, options)
    check_calls(recording, program)
    assert (len(recording.tids), len(recording.streams)) == (3, options.cpus or 3)
    check_libipt(recording)
    check_perf(recording)


def test_one_library_takes_the_place_of_another(builder, tmp_path):
    # QEMU never reuses an address unless it is asked for.
    flags = ["-shared", "-fPIC", "-Wl,-Ttext-segment=0x70000000"]
    libraries = [builder.compile(SOURCE, "gcc", [*flags, f"-DLIBRARY={size}"], f"lib{size}.so")
                 for size in (3, 4)]
    dynamic = builder.compile(SOURCE, "gcc", name="dynamic")
    recording = generate([dynamic, "libraries", *libraries], tmp_path)
    first, second = recording.mappings[-2:]
    assert first.address == second.address and [first.path, second.path] == [*map(str, libraries)]
    check_libipt(recording)
    check_perf(recording)


def test_a_psb_resets_the_last_address(builder, tmp_path):
    low = builder.compile(SOURCE, "gcc", ["-no-pie"], "low")
    check_libipt(generate([low, "threads"], tmp_path / "short", Options(psb_bytes=128)))
    check_perf(generate([low, "threads"], tmp_path / "whole",
                        Options(psb_bytes=128, compress_after_psb=False)))


def test_libipt_tells_the_simulated_time(program, tmp_path):
    recording = generate([program, "plain"], tmp_path, Options(cyc=True, psb_bytes=1024))
    times = list(judges.libipt_times(recording.streams[0].path, recording.timing).values())
    kinds = packets(recording)
    assert kinds["CYC"] < len(times) <= kinds["CYC"] + kinds["MTC"] + kinds["TSC"]
    stop = next(entry.tsc for entry in recording.journal if entry.kind == "aux")
    assert recording.turns[0].tsc < times[0] < times[-1] <= stop < times[-1] + 400
    assert times[-1] - times[0] > recording.count * NOMINAL_RATIO / CORE_RATIO
    assert all(-2 <= later - earlier <= 400 for earlier, later in zip(times, times[1:]))


@pytest.mark.parametrize("name", ["skylake.perf.data", "skylake-piped.perf.data"])
def test_libipt_tells_the_times_of_real_recordings(tmp_path, name):
    need(REAL.exists(), "the real recordings are absent", installable=False)
    counts = json.loads((REAL / "expected.json").read_text())[f"pt/{name}"]["pt_packets"]
    streams = perf_reader.extract_streams(REAL / "pt" / name, tmp_path)
    times = [judges.libipt_times(stream.path, stream.timing) for stream in streams]
    # An MTC inside a PSB+ gets none.
    assert 0 <= counts["mtc"] + counts["tsc"] - sum(map(len, times)) < counts["psb"]
    for each in times:
        values = list(each.values())
        # A real TSC packet can lie a few ticks before the MTC that it follows.
        assert all(-50 < later - earlier < 10**7 for earlier, later in zip(values, values[1:]))


def test_a_cached_recording_is_made_once(program, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.workload_cache.CACHE", tmp_path)
    first, again, other = (generate_cached([program, "plain"], Options(seed=seed))
                           for seed in (1, 1, 2))
    assert first.pid == again.pid != other.pid
    check_perf(again)


def test_the_command_line(program, tmp_path):
    command = [sys.executable, "-m", "bench.pt", "-o", tmp_path / "out", "--simple-pt", "--pip",
               "--no-keep-addresses", "--", program, "plain"]
    assert "instructions" in run(command, cwd=ROOT).stdout
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "journal", "perf.data", "stdout", "stream.0", "ptout.0", "ptout.sideband"}
    assert (tmp_path / "out/ptout.sideband").read_text().endswith(f"\t{program}\n")
    assert "File exists" in run(command, cwd=ROOT, status=1).stderr
