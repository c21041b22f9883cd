"""`--sources mem` by SPE, PEBS and IBS, on the machines of memory_machines.py."""
import os
import signal
import struct

import pytest

from attaching import await_state, eventually, mappings_of
from bench.pt import perf_data as perf
from bench.pt.perf_reader import records
from harness import ROOT, need
from memory_machines import (ALDER_LAKE, ATOM, ATOM_LOADS, ATOM_STORES, CORE, IBS, KERNEL, LOADS,
                             LOADS_AUX, PHYS_ADDR, SAMPLE, SKYLAKE, SPE, STORES, ZEN_5,
                             MemoryKernel, amd, arm, intel)
from spe_files import COLLISION, load

RECORDINGS = ROOT.parent / "shared/recordings/memory"
MEM = ("--sources", "mem")
# perf's data_src: a load that hit in DRAM, a store that hit in L1, and neither.
FROM_DRAM, STORED_IN_L1, NO_ACCESS = 2 | 0x82 << 5, 4 | 0xa << 5, 1
FACTS = ("ip", "address", "latency", "op", "level", "data_source", "l1_miss", "tlb_miss")


@pytest.fixture(scope="module")
def toucher(module_weft):
    return module_weft.compile(ROOT / "tests/programs/toucher.c", "gcc", ["-g"], name="toucher")


def accesses(weft, *trace):
    return [event for event in weft.events(*trace) if event["type"] == "memory"]


def facts_of(events, names=FACTS):
    return [tuple(event[name] for name in names) for event in events]


def imported(weft, name):
    need((RECORDINGS / name).exists(), "the recordings are not here", installable=False)
    weft("import", RECORDINGS / name, "-o", "imported.weft")
    return accesses(weft, "imported.weft")


def settings(kernel, names, cpu=0):
    return [tuple(event.attr[name] for name in names.split()) for event in kernel.opened(cpu)]


# Choosing


@pytest.mark.parametrize("files, route", [
    ({**arm(), **SKYLAKE}, "spe"), ({**SKYLAKE, **ZEN_5}, "pebs"), (ZEN_5, "ibs"), ({}, "timer"),
    (intel(**{"caps/max_precise": 0}), "timer"),
])
def test_the_best_route_is_picked(weft, files, route):
    said = MemoryKernel(weft, files).attempt()
    assert said.startswith(f"weft: memory is sampled by {route} (") and said.count("\n") == 1


@pytest.mark.parametrize("files, privileged, options, why", [
    (amd(), False, (), "AMD IBS is not used: the kernel refuses"),
    (amd("5.15.0-9"), True, (), "use Linux 6.1 or later"),
    (arm(), True, ("--mem-frequency", "50"), "Arm SPE is not used: it counts operations"),
])
def test_a_route_that_is_passed_over_says_why(weft, files, privileged, options, why):
    first, second = MemoryKernel(weft, files, privileged).attempt(*options).splitlines()
    assert why in first and "sampled by timer" in second


@pytest.mark.parametrize("files, options, complaint", [
    (arm(), "spe --mem-period 512", "a multiple of 256, from 1024"),
    (arm(), "spe --mem-latency 5000", "min_latency=5000 is too large"),
    (SKYLAKE, "pebs --mem-branches", "only Arm SPE"),
    (SKYLAKE, "ibs", "AMD IBS: this machine has no PMU ibs_op"),
    (ZEN_5, "ibs --mem-period 1000", "a multiple of 16"),
    (ZEN_5, "ibs --mem-latency 100", "a multiple of 128"),
    (amd(), "ibs --mem-latency 128", "cannot filter by latency"),
])
def test_a_route_that_is_asked_for_must_run(weft, files, options, complaint):
    assert complaint in MemoryKernel(weft, files).attempt("--mem-route", *options.split(),
                                                          status=125)
    assert not weft.trace.exists()


# PEBS and IBS


def test_each_kind_of_core_gets_its_events_and_their_leader(weft):
    kernel = MemoryKernel(weft, ALDER_LAKE)
    kernel.attempt("--mem-latency", "50", "--mem-period", "10007")
    names = "type config config1 sample_period freq precise_ip_2 exclude_kernel"
    assert settings(kernel, names, cpu=1) == [
        (CORE, LOADS_AUX, 0, 0, 0, 0, 1), (CORE, LOADS, 50, 10007, 0, 1, 1),
        (CORE, STORES, 0, 10007, 0, 1, 1)]
    assert settings(kernel, names, cpu=2) == [
        (ATOM, ATOM_LOADS, 50, 10007, 0, 1, 1), (ATOM, ATOM_STORES, 0, 10007, 0, 1, 1)]


def test_pebs_settles_for_what_the_kernel_grants(weft):
    kernel = MemoryKernel(weft, SKYLAKE, privileged=False, most_precise=1)
    assert "by pebs (loads of over 30 cycles and stores, 701 a second)" in kernel.attempt()
    assert settings(kernel, "precise_ip precise_ip_2 freq sample_period") == [(1, 0, 1, 701)] * 2
    assert not any(event.attr["sample_type"] & PHYS_ADDR for event in kernel.opened())
    assert "the instruction after each access" in weft("info").stdout


def test_pebs_samples_come_named_through_rings_that_wrap(weft, toucher):
    with MemoryKernel(weft, ALDER_LAKE).recording(toucher, *MEM) as kernel:
        for number in range(2000):
            loads, stores = kernel.opened(number % 4)[-2:]
            kernel.sample(loads, kernel.code, kernel.data, 100 + number, FROM_DRAM)
        kernel.sample(stores, kernel.code, kernel.data, 0, STORED_IN_L1)
    events = accesses(weft)
    assert kernel.wraps >= 4 and not weft.info()["gaps"]
    assert facts_of(events, ("op", "latency", "level", "cpu")) == [
        *(("load", 100 + number, "dram", number % 4) for number in range(2000)),
        ("store", None, "L1", 3)]
    assert set(facts_of(events, ("route", "pid", "function", "object", "physical"))) == {
        ("pebs", kernel.pid, "add", "counter", hex(kernel.data % 2**30))}


def test_recorded_pebs_samples_read_as_their_import(weft, toucher):
    expected = imported(weft, "pebs-skylake.perf.data")
    samples = [struct.unpack("<8Q", body) for kind, body
               in records((RECORDINGS / "pebs-skylake.perf.data").read_bytes()) if kind == SAMPLE]
    with MemoryKernel(weft, SKYLAKE).recording(toucher, *MEM) as kernel:
        for ip, _, _, address, _, _, weight, source in sorted(samples, key=lambda row: row[2]):
            kernel.sample(kernel.opened()[0], ip, address, weight % 2**32, source)
    assert facts_of(accesses(weft)) == facts_of(expected) != []


def test_accesses_of_wefts_stubs_are_counted_apart(weft, toucher):
    with MemoryKernel(weft, SKYLAKE).recording(toucher, "--sources", "functions,mem") as kernel:
        stubs = [int(line.split("-")[0], 16) for line in mappings_of(kernel.pid)
                 if " r-xp 00000000 00:00 0 " in line and "[" not in line]
        for ip in (*stubs, kernel.code):
            kernel.sample(kernel.opened()[0], ip, kernel.data, 99, FROM_DRAM)
    assert weft.info()["tallies"]["memory"]["in_weft"] == len(stubs) >= 2
    assert facts_of(accesses(weft), ("function", "object")) == [("add", "counter")]


def test_ibs_filters_in_the_kernel_where_it_can(weft):
    kernel = MemoryKernel(weft, ZEN_5, privileged=False)
    assert "by ibs (loads of 256 cycles or more, " in kernel.attempt("--mem-latency", "256")
    assert settings(kernel, "type config config1 config2 exclude_kernel") == [(IBS, 0, 256, 1, 1)]


def test_ibs_keeps_only_the_loads_and_stores_of_user_code(weft, toucher):
    with MemoryKernel(weft, amd()).recording(toucher, *MEM) as kernel:
        event, = kernel.opened()
        kernel.sample(event, kernel.code, 0, 0, NO_ACCESS)
        kernel.sample(event, 2**64 - 4096, 2**64 - 8192, 70, FROM_DRAM, KERNEL)
        kernel.sample(event, kernel.code, kernel.data, 310, FROM_DRAM)
    assert facts_of(accesses(weft), ("route", "latency", "object")) == [("ibs", 310, "counter")]
    assert weft.info()["tallies"] == {"ibs": {"other_operations": 1}, "memory": {"in_kernel": 1}}


# SPE


def test_spe_is_set_up_as_its_driver_wants(weft):
    kernel = MemoryKernel(weft, arm("0-2"), privileged=False)
    said = kernel.attempt("--mem-latency", "40", "--mem-branches")
    assert "Arm SPE is missing on 1 of the 4 CPUs" in said and not kernel.opened(3)
    assert settings(kernel, "type config config2 sample_period exclude_kernel") == [
        (SPE, 1 | 1 << 16 | 7 << 32, 40, 65536, 1)]
    assert kernel.sideband[0].attr["context_switch"]


def run_on(kernel, cpu, tid, count, first=0):
    """Give a thread a turn with so many loads, whose latencies count up. Return their times."""
    kernel.tell_now(perf.SWITCH, b"", 0, cpu, tid)
    ticks = [kernel.tick() for _ in range(count)]
    kernel.trace(cpu, b"".join(load(tick, first + number, source=14, pc=kernel.code,
                                    address=kernel.data) for number, tick in enumerate(ticks)))
    kernel.tell_now(perf.SWITCH, b"", perf.MISC_SWITCH_OUT, cpu, tid)
    with kernel.lock:
        kernel.publish(kernel.pt[cpu])
    return ticks


def test_spe_records_get_their_threads_times_and_names(weft, toucher):
    with MemoryKernel(weft, arm()).recording(toucher, *MEM) as kernel:
        other = kernel.pid + 1_000_000
        kernel.tell_now(perf.FORK,
                        struct.pack("<4iQ", kernel.pid, kernel.pid, other, kernel.pid, 0))
        turns = [(0, kernel.pid), (1, other), (0, other), (0, kernel.pid)]
        ticks = [tick for cpu, tid in turns for tick in run_on(kernel, cpu, tid, 1000, 1)]
    events = accesses(weft)
    assert kernel.wraps >= 3 and not weft.info()["gaps"]
    assert facts_of(events, ("cpu", "tid", "latency")) == [
        (*turn, 1 + number) for turn in turns for number in range(1000)]
    assert set(facts_of(events, ("route", "function", "object", "level"))) == {
        ("spe", "add", "counter", "dram")}
    lags = [event["time_ns"] - tick for event, tick in zip(events, ticks)]
    assert max(lags) - min(lags) < 20_000


def test_spe_goes_on_after_collisions_and_a_full_buffer(weft, toucher):
    with MemoryKernel(weft, arm()).recording(toucher, *MEM) as kernel:
        run_on(kernel, 0, kernel.pid, 10, 1)
        with kernel.lock:
            kernel.publish(kernel.pt[0], COLLISION)
        kernel.await_drained()
        os.kill(kernel.recorder, signal.SIGSTOP)
        await_state("T", kernel.recorder)
        kernel.waits = False
        run_on(kernel, 0, kernel.pid, 3000, 100)
        assert not kernel.pt[0].enabled
        kernel.waits = True
        os.kill(kernel.recorder, signal.SIGCONT)
        eventually(lambda: kernel.pt[0].enabled)
        run_on(kernel, 0, kernel.pid, 10, 3500)
    latencies = [event["latency"] for event in accesses(weft)]
    kept = len(latencies) - 20
    assert latencies == [*range(1, 11), *range(100, 100 + kept), *range(3500, 3510)]
    info = weft.info()
    assert 500 < kept < 3000 and {gap["reason"].split(";")[0] for gap in info["gaps"]} == {
        "SPE's buffer was full", "SPE dropped samples that collided"}
    assert (info["tallies"]["spe"]["truncations"], info["tallies"]["spe"]["collisions"]) == (1, 1)


@pytest.mark.parametrize("name", ["altra", "hiperf", "quipper", "wperf"])
def test_recorded_spe_bytes_read_as_their_import(weft, toucher, name):
    expected = imported(weft, f"spe-{name}.spe")
    with MemoryKernel(weft, arm(midr=0)).recording(toucher, *MEM) as kernel:
        kernel.trace(0, (RECORDINGS / f"spe-{name}.spe").read_bytes())
    assert sorted(facts_of(accesses(weft)), key=str) == sorted(facts_of(expected), key=str)
    assert weft.info()["tallies"]["spe"] == weft.info("imported.weft")["tallies"]["spe"]
