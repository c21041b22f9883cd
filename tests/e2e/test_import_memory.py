"""weft import of Arm SPE, PEBS and IBS."""
import random
import re
import resource
from collections import Counter

import pytest

import perf_files as perf
from bench import spe
from harness import ROOT, need, need_tool, run
from perf_files import PID, Writer
from spe_files import (COLLISION, CPU_ID, HIP12, N1, N3, PARTIAL, TRUNCATED, SpeWriter, load)
from test_import import imported, of_type, put

RECORDINGS = ROOT.parent / "shared/recordings/memory"
DATA_SRC, WEIGHT = 1 << 15, 1 << 14
LOAD_FROM_L2, NO_OPERATION = 0x2 | 0x22 << 5, 0x1 | 0x1 << 5

PROGRAM = """
long table[64];
int main(void) { return table[3]; }
"""

# The names in perf's dumps, and weft's for them.
EVENTS = {"L1D-ACCESS": "l1-access", "L1D-REFILL": "l1-refill", "TLB-REFILL": "tlb-walk",
          "LLC-REFILL": "llc-miss"}
OPERATIONS = {"LD GP-REG": "load 0x0", "ST GP-REG": "store 0x1", "B COND": "branch 0x1",
              "B IND": "branch 0x2", "END": "end"}
LATENCIES = {"TOT": "latency", "ISSUE": "issue-latency", "XLAT": "translation-latency"}


def canonical(digits):
    address = int(digits, 16)
    return hex(address | 0xff << 56 if address >> 55 else address)


def reworded(text):
    match text.split():
        case ["EV", *events]:
            return " ".join(["events", *(EVENTS.get(each, each.lower()) for each in events)])
        case ["LAT", cycles, kind]:
            return f"{LATENCIES[kind]} {cycles}"
        case ["PC" | "TGT" as kind, address, level, "ns=1"]:
            return f"{'pc' if kind == 'PC' else 'target'} {canonical(address)} {level}"
        case ["VA", address]:
            return f"address {canonical(address)}"
        case ["PA", address, "ns=1", *_]:
            return f"physical {address}"
        case ["CONTEXT", tid, level]:
            return f"context-{level} {int(tid, 16)}"
        case ["TS", ticks]:
            return f"timestamp {ticks}"
        case ["DATA-SOURCE", source]:
            return f"data-source {source}"
    return OPERATIONS[text]


def perfs_packets(text):
    """perf starts a new line after 16 bytes of padding."""
    packets = []
    for offset, data, meaning in re.findall(r"^(\w{8})  (.*?)  \| (.*)$", text, re.M):
        if meaning != "PAD":
            packets.append((offset, reworded(meaning)))
        elif packets and packets[-1][1].startswith("padding"):
            offset, earlier = packets.pop()
            packets.append((offset, f"padding {int(earlier[8:]) + len(data.split())}"))
        else:
            packets.append((offset, f"padding {len(data.split())}"))
    return packets


def dumped(weft, *arguments, **options):
    text = weft("import", "--dump", *arguments, text=False, **options).stdout.decode()
    return re.findall(r"^(\w{8})  (?:\w\w )+ +(.*)$", text, re.M)


def tallies(weft):
    return {name: count for name, count in weft.info()["tallies"]["spe"].items() if count}


def remarks(weft):
    return "\n".join(weft.info()["remarks"])


@pytest.mark.parametrize("name", ["altra", "hiperf", "quipper", "wperf"])
def test_published_bytes_give_perfs_packets(weft, name):
    need(RECORDINGS.is_dir(), "there is no ../shared", installable=False)
    raw = RECORDINGS / f"spe-{name}.spe"
    wanted = perfs_packets(raw.with_suffix(".packets.txt").read_text())
    assert len(wanted) >= 9
    assert dumped(weft, raw) == wanted
    assert dumped(weft, "-", input=raw.read_bytes()) == wanted
    assert dumped(weft, raw.with_suffix(".perf.data")) == wanted
    assert not weft.trace.exists()


def test_a_raw_buffer_says_what_it_lacks(weft):
    data = load(500, context=7, source=14) + bytes(9) + load(530, source=8)
    assert of_type(imported(weft, data), "memory", "time_ns", "tid", "level") == [
        (0, 7, None), (30, -1, None)]
    assert weft.info()["clock"] == "ticks"
    assert "times are ticks" in remarks(weft) and "--midr" in remarks(weft)
    assert of_type(imported(weft, data, "--midr", hex(N1)), "memory", "level") == [
        ("dram",), ("L2",)]
    assert "--midr" not in remarks(weft)


@pytest.mark.parametrize("data", [bytes(4096), b"qqqqqqqqqq" * 99, b"\x01" * 99, load(1)[:-1],
                                  load(1) + random.Random(1).randbytes(999)],
                         ids=["zeroes", "timestamps", "ends", "cut", "noise"])
def test_other_bytes_are_no_raw_buffer(weft, data):
    assert "is no recording" in weft("import", put(weft, data), status=1).stderr


def test_bad_usage(weft):
    for midr in ("d0c", "-1", "n1", "0x1410fd0c0", ""):
        assert "main ID register" in weft("import", "--midr", midr, "x", status=2).stderr
    writer = Writer()
    path = put(weft, writer.file([writer.sample(1, 1)]))
    assert "has no Arm SPE" in weft("import", "--dump", path, status=1).stderr


@pytest.mark.parametrize("order", "<>")
def test_each_cpu_has_its_own_data_sources(weft, order):
    writer = SpeWriter(order)
    chunks = [writer.aux_chunk(0, load(1100 + cpu, source=8), cpu) for cpu in range(3)]
    events = imported(weft, writer.recording(chunks, midrs=[N1, HIP12, N3]))
    assert of_type(events, "memory", "cpu", "level") == [(0, "L2"), (1, "dram"), (2, None)]
    assert f"CPU {N3:#x} have no known meaning" in remarks(weft)
    assert weft.info()["memory_routes"][0]["description"] == "Arm SPE, loads and stores"


@pytest.mark.parametrize("order", "<>")
def test_ticks_become_the_records_time(weft, order):
    writer = SpeWriter(order)
    for ticks, clock in [(60, writer.clock(2, 160, 100)),
                         (2**40 + 60, writer.clock(2, 160, 100, cycles=50, mask=2**32 - 1)),
                         (60, writer.clock(2, 160, 100, cycles=70, mask=2**32 - 1))]:
        events = imported(weft, writer.recording([writer.aux_chunk(0, load(ticks))], clock))
        assert of_type(events, "memory", "time_ns") == [(60 * 40 + 100 - 1000,)]


def test_a_thread_is_told_by_context_then_switches_then_buffer(weft):
    writer = SpeWriter()
    events = imported(weft, writer.recording([
        writer.aux_chunk(0, load(1110) + load(1120, context=PID) + load(1130, context=9999)
                         + load(1140, context=0) + load(1299) + load(1310)),
        writer.aux_chunk(0, load(1400), cpu=-1, tid=PID + 1), writer.aux_chunk(0, load(1500), 2),
        writer.switch(1100, PID + 1), writer.switch(1200, PID + 1, out=True),
        writer.switch(1300, PID)]))
    assert of_type(events, "memory", "tid", "comm") == [
        *((tid, "main") for tid in (PID + 1, PID, PID + 1, PID + 1, PID, PID, PID + 1)),
        (-1, "unknown/2")]


def test_an_access_is_named_by_the_mappings_of_its_time(weft):
    writer = SpeWriter()

    def data(time, path):
        return writer.mmap(time, 0x600000, 4096, 0, path, perf.USER | 8192)

    events = imported(weft, writer.recording([
        writer.aux_chunk(0, load(1150, context=PID) + load(1250, context=PID)),
        data(1100, "/absent/first"), data(1200, "/absent/second")]))
    assert of_type(events, "memory", "object") == [("/absent/first",), ("/absent/second",)]


def test_records_may_straddle_chunks(weft):
    writer, choose = SpeWriter(), random.Random(3)
    data = b"".join(load(2000 + index, index) + bytes(index % 5) for index in range(300))
    cuts = [0, *sorted(choose.sample(range(1, len(data)), 200)), len(data)]
    events = imported(weft, writer.recording(
        [writer.aux_chunk(start, data[start:end]) for start, end in zip(cuts, cuts[1:])]))
    assert of_type(events, "memory", "latency") == [(index,) for index in range(300)]
    assert tallies(weft) == {"records": 300}


def test_every_loss_is_counted(weft):
    writer = SpeWriter()
    parts = [(load(1100, 1, extra=b"\x9e\x00\x00"), COLLISION),
             (load(1200, 4095) + load(1201)[:20], TRUNCATED | PARTIAL),
             (bytes(30) + load(1300, 3).replace(b"\x49\x00", b"\x48\x00") + load(1301, 4),
              TRUNCATED),
             (load(1400, 5) + load(1401)[:12], 0)]
    data, records = b"", []
    for index, (part, flags) in enumerate(parts):
        data += part
        records.append(writer.aux(1150 + 100 * index, len(data), flags))
    events = imported(weft, writer.recording([*records, writer.aux_chunk(0, data)]))
    assert of_type(events, "memory", "latency") == [(1,), (4095,), (4,), (5,)]
    assert [(time, lost, reason.split()[1]) for time, lost, reason
            in of_type(events, "gap", "time_ns", "lost", "reason")] == [
        (100, None, "dropped"), (200, None, "buffer"), (301, None, "buffer"), (400, 1, "records")]
    assert tallies(weft) == {"records": 5, "other_operations": 1, "unknown_packets": 1,
                             "collisions": 1, "truncations": 2, "partial_records": 2,
                             "saturated_latencies": 1}


def test_what_snapshots_share_counts_once(weft):
    writer = SpeWriter()
    events = imported(weft, writer.recording([
        writer.aux_chunk(0, b"".join(load(1000 + each, each) for each in snapshot))
        for snapshot in ([1, 2, 3], [2, 3, 4], [8, 9])]))
    assert of_type(events, "memory", "latency") == [(1,), (2,), (3,), (4,), (8,), (9,)]
    assert of_type(events, "gap", "time_ns") == [(4,)]
    assert tallies(weft) == {"records": 6, "repeated_records": 2}


def test_without_times_nothing_is_guessed_from_switches(weft):
    writer = SpeWriter()
    sideband = [writer.mmap(1100, 0x600000, 4096, 0, "/absent/data", perf.USER | 8192),
                writer.switch(1200, PID + 1)]
    for ticks, clock, remark in [(None, None, "without a time"), (7, b"", "times are ticks")]:
        events = imported(weft, writer.recording(
            [writer.aux_chunk(0, load(ticks, context=PID) + load(ticks)), *sideband], clock))
        assert sorted(of_type(events, "memory", "tid", "object")) == [
            (-1, None), (PID, "/absent/data")]
        assert remark in remarks(weft)


def test_a_generated_recording_is_read_as_perf_reads_it(weft):
    program, path = weft.compile(PROGRAM, "gcc", ["-g"]), weft.folder / "perf.data"
    truth = spe.generate(path, program, 5000)
    weft("import", path)
    events = weft.events()
    accesses = [event for event in events if event["type"] == "memory"]
    assert Counter(event["tid"] for event in accesses) == truth.accesses
    assert sum(int(event["address"], 16) for event in accesses) == truth.address_sum
    assert len(of_type(events, "branch")) == truth.branches > 0
    assert tallies(weft) == {"records": 5000, "other_operations": truth.others}
    assert {"table", "[heap]", "[stack]"} <= {event["object"] for event in accesses}

    lines = run([need_tool("perf"), "script", "-i", path, "--itrace=M", "--ns",
                 "-F", "time,addr,weight,ip"]).stdout
    start_ns = weft.info()["start_monotonic_ns"]
    assert Counter(re.findall(r"(\d+\.\d+): +(\w+) +(\d+) +(\w+)", lines)) == Counter(
        ("%d.%09d" % divmod(start_ns + event["time_ns"], 10**9), event["address"][2:],
         str(event["latency"]), event["ip"][2:]) for event in accesses)


def test_memory_does_not_grow_with_the_buffer(weft):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (24 << 20, 24 << 20))

    writer = SpeWriter()
    path = put(weft, writer.recording([writer.aux_chunk(0, load(2000) * 500_000, cpu)
                                       for cpu in range(2)]))
    assert "1,000,000 memory accesses" in weft("import", path, preexec_fn=limit_memory).stderr


def sampled(weft, cpu_id, event_type, words):
    """Each sample's weight is its place."""
    writer = Writer(extra_fields=WEIGHT | DATA_SRC, events=((event_type, 0),))
    return imported(weft, writer.file(
        [writer.sample(10 + index, 0x400000, tail=writer.words([index, word]))
         for index, word in enumerate(words)], {CPU_ID: writer.text(cpu_id)}))


def test_ibs_keeps_only_loads_and_stores(weft):
    events = sampled(weft, "AuthenticAMD,25,17,1", 11, [LOAD_FROM_L2, NO_OPERATION, LOAD_FROM_L2])
    assert [event["type"] for event in events] == ["memory"] * 2
    assert of_type(events, "memory", "route", "level", "latency", "address") == [
        ("ibs", "L2", None, None), ("ibs", "L2", 2, None)]
    assert weft.info()["tallies"] == {"ibs": {"other_operations": 1}}
    assert weft.info()["sources"] == "mem"


@pytest.mark.parametrize("event_type, word", [(4, NO_OPERATION), (0, LOAD_FROM_L2)])
def test_a_data_source_alone_makes_no_access(weft, event_type, word):
    events = sampled(weft, "GenuineIntel,6,85,4", event_type, [word])
    assert [event["type"] for event in events] == ["sample"]
