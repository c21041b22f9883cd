"""What -k records. Starting weft takes a guest seconds, so each recording serves several tests."""
import re
from collections import Counter

import pytest

from ctf_judge import check_ctf_export
from guests import guest_step
from harness import ROOT, need_root
from live_lines import parse
from probing import addresses, extent, overruns, recording, refusal, script

MECHANISMS = ["fentry", "kprobe-multi", "kprobe"]
WRITES = 1000
SLEEPERS = 200
PACKETS = 20
ENDBR_SIZE = 4

BY_MECHANISM = f"""
/run/guest/bin/busybox ip link set lo up
keep_extents vfs_write ksys_write
vfs_write=$(address_of vfs_write)
for mechanism in {" ".join(MECHANISMS)}; do
    attempt $mechanism-symbol record --kernel-probes $mechanism -k vfs_write \
        -k __x64_sys_write -k ksys_write -k get_fs_type -k udp_rcv -k update_process_times \
        --args vfs_write --args get_fs_type \
        ./probed write={WRITES} overfill=1 fsopen=1 packet={PACKETS} spin=100
    [[ $(<$mechanism-symbol.status) == 0 ]] || continue
    attempt $mechanism-address record --kernel-probes $mechanism -k $vfs_write \
        -k pipe_read -F put ./probed write={WRITES} sleepers={SLEEPERS}
done
"""


@guest_step(timeout_s=400)
def mechanisms(weft, kernel):
    return script(weft, BY_MECHANISM)


@pytest.fixture(params=MECHANISMS)
def mechanism(request, mechanisms):
    return request.param


@pytest.fixture
def by_symbol(mechanisms, mechanism):
    return recording(mechanisms, f"{mechanism}-symbol")


@pytest.fixture
def by_address(mechanisms, mechanism):
    return recording(mechanisms, f"{mechanism}-address")


def check_writes(outcome, calls, path):
    assert Counter(call.path for call in calls) == {path: WRITES}
    assert len({call.syscall["time_ns"] for call in calls}) == WRITES
    assert overruns(calls) == []
    assert {(call.enter["module"], call.exit["how"], call.exit["result"])
            for call in calls} == {("vmlinux", "return", 3)}
    (ip,) = addresses(calls, "ip")
    assert ip - extent(outcome, "vfs_write").start in (0, ENDBR_SIZE)
    (parent_ip,) = addresses(calls, "parent_ip")
    assert parent_ip in extent(outcome, "ksys_write")


def test_every_write_by_symbol(mechanisms, by_symbol):
    path = ("put", "write", "__x64_sys_write", "ksys_write", "vfs_write")
    check_writes(mechanisms, by_symbol.of("vfs_write", under="put"), path)
    assert len(by_symbol.of("vfs_write")) == WRITES + 1


def test_every_write_by_address(mechanisms, by_address):
    check_writes(mechanisms, by_address.of("vfs_write"), ("put", "write", "vfs_write"))


def test_a_tail_call_returns_to_its_callers_caller(by_symbol):
    """__x64_sys_write jumps to ksys_write, which then finds a trampoline as its return address."""
    outer, inner = by_symbol.of("__x64_sys_write", "put"), by_symbol.of("ksys_write", "put")
    assert Counter(call.exit["result"] for call in outer + inner) == {3: 2 * WRITES}
    assert addresses(inner, "parent_ip") == addresses(outer, "parent_ip") != {None}


def test_arguments(by_symbol):
    arguments = by_symbol.of("vfs_write", "put")[0].enter["args"]
    assert (list(arguments), arguments["count"]) == (["file", "buf", "count", "pos"], 3)
    assert [call.enter["args"] for call in by_symbol.of("get_fs_type")] == [{"name": "tmpfs"}]
    assert "args" not in by_symbol.of("ksys_write")[0].enter


def test_an_error_has_its_name(mechanisms, by_symbol):
    replay = mechanisms("replay", "-F", "overfill", by_symbol.file).stdout
    assert re.search(r"vfs_write\b.* = .*ENOSPC", replay), replay


@pytest.mark.parametrize("function, context, least",
                         [("udp_rcv", "softirq", PACKETS // 2), ("update_process_times", "irq", 1)])
def test_an_interrupt_is_not_the_thread(by_symbol, function, context, least):
    """A packet that the kernel leaves to ksoftirqd is another process's work."""
    calls = by_symbol.of(function)
    assert len(calls) >= least
    assert {(call.enter["pid"], call.enter["tid"], call.path[-1], call.exit["how"])
            for call in calls} == {(0, 0, function, "return")}
    names = {thread["name"] for thread in by_symbol.info["thread_list"] if thread["tid"] == 0}
    assert names & {f"{context}/0", f"{context}/1"}


def test_each_sleepers_return_is_there_or_counted(by_address, mechanism):
    endings = Counter(call.exit["how"] for call in by_address.of("pipe_read"))
    lost = sum(event["lost"] for event in by_address.events if event["type"] == "gap")
    assert endings["return"] + lost == SLEEPERS
    assert endings["unfinished"] <= lost == by_address.info["lost"]
    assert not lost or re.search(rf"\b{lost}\b", by_address.said)
    assert not lost or mechanism != "fentry"


@guest_step(timeout_s=300)
def timeline(weft, kernel):
    weft.compile_bpf(ROOT / "examples/openat.bpf.c")
    return script(weft, f"""
        find_point
        keep_extents ksys_write dev_get_stats
        modprobe dummy && /run/guest/bin/busybox ip link add weft0 type dummy
        (while :; do echo bystander >/dev/null; sleep 0.1; done) &
        attempt all-sources record -k store=vfs_write -k ksys_write+$offset -k do_nanosleep \
            -k 'dummy_get_stats*@dummy' --bpf openat.bpf.o \
            ./probed write={WRITES} overfill=1 devices=1 nap=1 nap=1 nap=4500 nap=1 nap=1 write=1
        attempt live trace -k 'vfs_w*' --args vfs_write ./probed write=3 overfill=1
        kill $!
        rmmod dummy

        # With this clock source, reading the time takes a system call.
        clock=/sys/devices/system/clocksource/clocksource0/current_clocksource
        usual=$(<$clock)
        echo acpi_pm >$clock
        attempt busy record -k x64_sys_call -F '*' -F '*@libm' --args measure ./probed busy=1
        echo $usual >$clock
    """)


@pytest.fixture
def all_sources(timeline):
    return recording(timeline, "all-sources")


def test_a_probe_takes_the_name_that_it_is_given(all_sources):
    assert len(all_sources.of("store", "put")) == WRITES + 1
    assert not all_sources.of("vfs_write")


def test_a_point_inside_a_function_has_no_return(timeline, all_sources):
    offset = timeline.text("offset").strip()
    calls = all_sources.of(f"ksys_write+{offset}", "put")
    assert Counter((call.path[1], len(call.path), call.exit["how"])
                   for call in calls) == {("write", 3, "untimed"): WRITES + 1}
    assert addresses(calls, "ip") == {extent(timeline, "ksys_write").start + int(offset, 16)}


def test_a_function_of_a_module(timeline, all_sources):
    calls = all_sources.of("dummy_get_stats64")
    assert {(call.path, call.enter["module"], call.exit["how"]) for call in calls} == {
        (("read_devices", "read", "dummy_get_stats64"), "dummy", "return")}
    (parent_ip,) = addresses(calls, "parent_ip")
    assert parent_ip in extent(timeline, "dev_get_stats")


def test_other_processes_are_not_recorded(all_sources):
    assert len({call.enter["pid"] for call in all_sources.calls}) == 1
    assert len(all_sources.of("store")) == WRITES + 2


def test_report(timeline, all_sources):
    rows = {row["name"]: row for row in timeline.report(all_sources.file)}
    assert (rows["store"]["module"], rows["store"]["calls"]) == ("vmlinux", WRITES + 2)
    assert rows["store"]["total_ns"] == sum(call.exit["time_ns"] - call.enter["time_ns"]
                                            for call in all_sources.of("store"))
    assert rows["nap"]["total_ns"] >= rows["do_nanosleep"]["total_ns"] >= 4.5e9


def test_replay(timeline, all_sources):
    replay = timeline("replay", "-F", "overfill", all_sources.file).stdout
    indents = [len(re.search(rf"probed/\d+( +){name}\b", replay)[1])
               for name in ("overfill", "write", "store")]
    assert [indent - indents[0] for indent in indents] == [0, 2, 4], replay


def test_why(timeline, all_sources):
    slowest = timeline.json("why", "nap", all_sources.file)["slowest"][0]
    cause = slowest["causes"][0]
    assert (slowest["call"], cause["state"]) == (3, "blocked")
    assert cause["path"] == ["nap", "clock_nanosleep", "do_nanosleep"]
    assert timeline.json("why", "do_nanosleep", all_sources.file)["slowest"][0]["call"] == 3


def test_live_lines(timeline):
    assert timeline.text("live.status") == "0\n", timeline.text("live.said")
    lines = [line.text for line in parse(timeline.text("live.weft")) if " = " in line.text]
    writes = [line for line in lines if line.startswith("vfs_write(")]
    assert [re.search(r"count: (\d+)", line)[1] for line in writes] == ["3", "3", "3", "5"]
    assert all(line.endswith(" = 3") for line in writes[:3]) and "ENOSPC" in writes[3]
    assert sum(line.startswith("write(") for line in lines) == 4


def test_babeltrace_reads_every_source(timeline, all_sources):
    assert all_sources.info["sources"] == "functions,syscalls,sched,kernel"
    check_ctf_export(timeline, timeline.folder / all_sources.file)


def test_wefts_own_system_calls_show_no_kernel_calls(timeline):
    """Every system call passes through x64_sys_call."""
    busy = recording(timeline, "busy")
    assert [call for call in busy.calls if not call.syscall] == []
    first, *others = [event for event in busy.events if event["type"] == "syscall"]
    assert {"execve", "clone3", "mmap", "write"} <= {event["name"] for event in others}
    assert [call.syscall for call in busy.calls if call.syscall is not first] == others
    assert {call.exit["how"] for call in busy.calls if call.syscall["result"] is not None} == {
        "return"}


def test_only_an_exec_ends_before_its_kernel_calls(timeline):
    assert [call.path for call in overruns(recording(timeline, "busy").calls)] == [
        ("execve", "x64_sys_call")]


def test_wefts_own_reading_of_the_clock_is_not_recorded(timeline):
    assert not any(event.get("name") == "clock_gettime"
                   for event in recording(timeline, "busy").events)


@guest_step()
def refusals(weft, kernel):
    return script(weft, """
        find_point
        attempt unknown record -k vfs_wirte touch ran
        attempt unsafe record -k vfs_write -k migrate_disable touch ran
        attempt astray record -k vfs_write -k ksys_write+$((offset + 1)) touch ran
        [[ $(uname -r) != 6.1.* ]] ||
            attempt lacking record --kernel-probes kprobe-multi -k vfs_write touch ran
    """)


def test_refusals_name_their_cause(refusals):
    assert re.search(r"vfs_wirte.*vfs_write", refusal(refusals, "unknown"), re.S)
    assert re.search(r"migrate_disable\b.* \w+ \w+", refusal(refusals, "unsafe"))
    assert re.search(r"ksys_write\+.*instruction", refusal(refusals, "astray"), re.S)
    if refusals.kernel == "6.1":
        assert re.search(r"kprobe.multi", refusal(refusals, "lacking"))
    assert not (refusals.folder / "ran").exists()


def test_a_kernel_that_allows_no_probes_is_quoted(weft):
    need_root()
    result = weft("record", "-k", "vfs_write", "touch", "ran", status=None)
    if result.returncode == 0:
        pytest.skip("this kernel allows probes")
    assert result.returncode == 125
    assert re.search(r"fentry.*(not permitted|not supported|Invalid argument)", result.stderr)
    assert "kprobe" in result.stderr
    assert list(weft.folder.iterdir()) == []


def test_an_ordinary_user_is_told_what_probes_take(unprivileged_weft):
    error = unprivileged_weft("record", "-k", "vfs_write", "true", status=125).stderr
    assert re.search(r"sudo|root", error)
