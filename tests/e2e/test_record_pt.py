"""`weft record --sources pt`, on the machine of stand_in.py. None of it needs the hardware."""
import contextlib
import itertools
import errno
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from attaching import await_state, eventually, running, threads_of
from bench.pt import perf_data as perf
from bench.pt.options import Options
from bench.pt.user import generate
from guests import guest_step
from harness import ROOT, TIMEOUT_S, need, need_root, need_tool
from stand_in import ENABLE, PARTIAL, PT_TYPE, STAND_IN, Kernel, Step, Tape, lay_out, stored_attrs

SKYLAKE_DATA = ROOT.parent / "shared/recordings/pt/skylake.perf.data"
PT = ("--sources", "pt")
STEPS = 40_000


def has_pt():
    return Path("/sys/bus/event_source/devices/intel_pt").exists()


def gaps(weft, *trace):
    return [gap["reason"] for gap in weft.info(*trace)["gaps"]]


def calls_by_thread(weft, *trace):
    """Return each thread's entries and exits, in the order in which the threads begin."""
    threads = {}
    for event in weft.events(*trace):
        if event["type"] in ("enter", "exit"):
            threads.setdefault(event["tid"], []).append(event)
    return list(threads.values())


def shapes(threads):
    return [[(event["type"], event["name"], event.get("how")) for event in thread]
            for thread in threads]


# Choosing and configuring


def test_without_the_hardware_nothing_runs(weft):
    need(not has_pt(), "this CPU has Intel PT", installable=False)
    weft.trace.write_text("earlier")
    said = weft.record("touch", "ran", options=("--sources", "+pt"), status=125).stderr
    assert re.fullmatch(r"weft: cannot record pt: this CPU has (no )?Intel PT.*\n +\S.*\n", said)
    assert [path.name for path in weft.folder.iterdir()] == ["trace.weft"]
    assert weft.trace.read_text() == "earlier"
    check, = [check for check in weft.json("doctor")["checks"] if check["name"] == "pt"]
    assert not check["works"] and check["detail"] in said and check["remedy"] in said


@pytest.mark.parametrize("arguments, complaint", [
    ("record --sources functions,pt", "functions and pt both record"),
    ("record --sources +pt -F main", "-F needs the source functions, in whose place pt is"),
    ("record --sources +pt -N main", "give -N to report"),
    ("record --pt cyc --args main", "--args needs the source functions"),
    ("record --sources pt --budget 5", "--budget needs the source functions"),
    ("record --sources pt --ring 1M --snapshot-on f>1s", "--snapshot-on needs the source"),
    ("record --sources syscalls --pt cyc", "--pt needs the source pt"),
    ("record --pt kernel -k vfs_read", "both record the kernel's calls"),
    ("record --pt cyc,,mtc", "a term with no name"),
    ("record --pt buffer=100K", "a power of two"),
    ("trace --sources +pt", "cannot be shown live"),
])
def test_what_cannot_work_is_refused(weft, arguments, complaint):
    assert complaint in weft(*arguments.split(), "touch", "ran", status=125).stderr
    assert not list(weft.folder.iterdir())


def attrs_for(weft, *options, changes=None):
    """Return the attributes of PT's event and of the sideband's."""
    machine = lay_out(weft, changes, cpus="0-3")
    kernel = Kernel(machine, lockable=1 << 30)
    machine.record("true", options=(*PT, *options))
    assert [(event.cpu, event.attr["type"]) for event in kernel.events] == [
        (cpu, kind) for cpu in range(4) for kind in (PT_TYPE, perf.SOFTWARE_TYPE)]
    return kernel.events[0].attr, kernel.events[1].attr


# Each has perf's value, weft's, and the reason. docs/intel-pt.md lists the same.
SHARED_DIFFERENCES = {
    "size": (112, None, "that of the kernel's headers, which have grown since Linux 4.14"),
    "sample_type": (0x10087, 0x10086, "no IP: neither event writes samples"),
    "read_format": (4, 0, "weft reads no counter, and gets ids by ioctl"),
    "use_clockid": (0, 1, "records come on the clock of the other sources"),
    "clockid": (0, 1, "which is CLOCK_MONOTONIC"),
}
PT_DIFFERENCES = {
    **SHARED_DIFFERENCES,
    "aux_watermark": (0, 4 << 20, "a quarter of the ring, as later versions of perf set it"),
}
SIDEBAND_DIFFERENCES = {
    **SHARED_DIFFERENCES,
    "context_switch": (0, 1, "perf has a third event for switches, which sees every process"),
}


def test_the_attributes_are_perfs_but_for_the_explained_differences(weft):
    need(SKYLAKE_DATA.exists(), "the real recordings are absent", installable=False)
    stored = stored_attrs(SKYLAKE_DATA)
    theirs = (next(attr for attr in stored if attr["type"] == PT_TYPE),
              next(attr for attr in stored if attr["mmap"]))
    manual = (ROOT / "docs/intel-pt.md").read_text()
    for perfs, ours, explained in zip(theirs, attrs_for(weft, "--pt", "kernel"),
                                      (PT_DIFFERENCES, SIDEBAND_DIFFERENCES)):
        assert ours["size"] >= 128
        ours["size"] = None
        assert {name: (perfs[name], ours[name]) for name in perfs if perfs[name] != ours[name]} \
            == {name: values[:2] for name, values in explained.items()}
        assert all(f"`{name}`" in manual for name in explained)


def test_the_kernel_is_left_out_unless_asked_for(weft):
    plain, _ = attrs_for(weft)
    whole, _ = attrs_for(weft, "--pt", "kernel")
    assert {name for name in plain if plain[name] != whole[name]} == {"exclude_kernel",
                                                                      "exclude_hv"}
    assert plain["exclude_kernel"] and not plain["exclude_user"]


BROADWELL = {"caps/mtc": 0, "caps/mtc_periods": 0, "caps/psb_cyc": 0, "caps/psb_periods": 0}


@pytest.mark.parametrize("changes, options, config", [
    ({}, "", 0x300e601),
    ({}, "--pt cyc,cyc_thresh=2 --pt mtc_period=0,noretcomp", 0x3102e03),
    ({}, "--pt mtc=0,psb_period=0x5", 0x500e401),
    (BROADWELL, "", 0x2401),
    ({"caps/mtc_periods": "240", "caps/psb_periods": "7"}, "", 0x201a601),
    ({"format/pt": None, "format/branch": None}, "", 0x300c600),
])
def test_the_configuration_follows_sysfs_and_the_user(weft, changes, options, config):
    assert attrs_for(weft, *options.split(), changes=changes)[0]["config"] == config


@pytest.mark.parametrize("changes, terms, complaint", [
    ({}, "mtc_period=4", r"does not support mtc_period=4\n +it takes 0, 3, 6, 9\n"),
    ({"caps/mtc_periods": "8"}, "mtc_period=0", "does not support mtc_period=0"),
    ({}, "psb_period=16", "too large: intel_pt has 4 bits"),
    ({}, "ptw", "does not support ptw"),
    (BROADWELL, "cyc", "does not support cyc"),
    ({}, "tsc=0", "would leave out the times"),
    ({}, "branch=0", "would leave out the calls"),
    ({}, "cycles", r"has no term 'cycles'\n +it has branch, cyc, "),
    ({}, "../type", "has no term"),
    ({}, "cyc=yes", "cyc needs a number"),
    ({"type": "six"}, "cyc", "no PMU's number"),
])
def test_a_term_that_the_cpu_lacks_is_an_error(weft, changes, terms, complaint):
    said = lay_out(weft, changes).record("touch", "ran", options=("--pt", terms), status=125).stderr
    assert re.search(complaint, said) and not (weft.folder / "ran").exists()


@pytest.mark.parametrize("kernel, paranoia, options, remedy", [
    ({"refusal": errno.EACCES}, 3, "", "paranoid is 3: run weft with sudo, or set it to 2"),
    ({"refusal": errno.EACCES}, 2, "--pt kernel", "or set it to 1"),
    ({"refusal": errno.EACCES}, 1, "-a", "or set it to 0"),
    ({"refusal": errno.EPERM}, 2, "", "a seccomp filter"),
    ({"refusal": errno.EBUSY}, 2, "", "one tracer at a time"),
    ({"lockable": 40 << 10}, 2, "", "`ulimit -l` or kernel.perf_event_mlock_kb"),
    ({"lockable": 1 << 20}, 2, "--pt buffer=1M", "`ulimit -l`"),
])
def test_a_refusal_has_its_remedy(weft, kernel, paranoia, options, remedy):
    machine = lay_out(weft, paranoia=paranoia)
    Kernel(machine, **kernel)
    assert remedy in machine.record("touch", "ran", options=(*PT, *options.split()),
                                    status=125).stderr
    assert [path.name for path in weft.folder.iterdir()] == ["stand-in"]


# Replaying a perf.data through the rings


class Original:
    """A simulated run, and what `weft import` makes of it."""

    def __init__(self, weft):
        need_tool("qemu-x86_64")
        self.program = weft.compile(ROOT / "tests/programs/pt_replayed.c", "gcc",
                                    ["-static", "-no-pie", "-pthread"])
        self.data = generate([self.program], weft.folder / "run",
                             Options(cpus=2, migrate_every=2000, cpu_wide_switches=False,
                                     psb_bytes=2048, piece_bytes=1000)).perf_data
        self.tape = Tape(self.data)
        self.steps = self.tape.steps
        weft("import", self.data, "-o", weft.trace)
        self.threads = calls_by_thread(weft)
        self.calls = weft.calls()
        assert (self.calls["step"], len(self.threads), gaps(weft)) == (STEPS, 2, [])

    def part(self, start, end):
        """Return the steps between two shares of the packets. How many switches come among
        those depends on how the host ran the threads."""
        sizes = [len(step.body) * (step.kind == perf.AUXTRACE) for step in self.steps]
        before = list(itertools.accumulate(sizes, initial=0))
        return [step for step, size in zip(self.steps, before)
                if start <= size / (before[-1] + 1) < end]


@pytest.fixture(scope="module")
def original(module_weft):
    return Original(module_weft)


@contextlib.contextmanager
def replaying(weft, tape, program, *options, status=0, changes=None):
    """Record a program that waits, for as long as the block runs. Yield the kernel."""
    machine = lay_out(weft, changes, cpus="0-3")
    kernel = Kernel(machine, tape)
    with machine.start("record", *options, "--", program, "wait", text=True, stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        try:
            assert recorder.stdout.readline() == ".\n", recorder.stderr.read()
            kernel.execute()
            kernel.recorder = recorder.pid
            yield kernel
            kernel.said = recorder.communicate(timeout=TIMEOUT_S)[1]
            assert recorder.returncode == status, kernel.said
        finally:
            recorder.kill()


@contextlib.contextmanager
def held_up(kernel):
    """Stop the recorder with empty rings, so that what does not fit in them is lost."""
    kernel.await_drained()
    os.kill(kernel.recorder, signal.SIGSTOP)
    await_state("T", kernel.recorder)
    kernel.waits = False
    yield
    kernel.waits = True
    os.kill(kernel.recorder, signal.SIGCONT)
    kernel.await_drained()


def open_files(pid):
    return {link: os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()}


def test_the_calls_and_times_are_those_of_an_import(weft, original):
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(original.steps)
        spool, = (link.stat() for link, target in open_files(kernel.recorder).items()
                  if target.startswith(f"{weft.folder}/.weft-") and target.endswith("(deleted)"))
        assert (spool.st_mode & 0o777, spool.st_nlink) == (0o600, 0) and spool.st_size
    assert kernel.wraps >= 8 and kernel.said == ""
    threads = calls_by_thread(weft)
    assert shapes(threads) == shapes(original.threads)
    first = threads[0][0]["time_ns"] - original.threads[0][0]["time_ns"]
    assert max(abs(ours["time_ns"] - first - theirs["time_ns"]) for pair in
               zip(threads, original.threads) for ours, theirs in zip(*pair)) < 1000
    assert threads[0][0]["tid"] == kernel.pid
    assert sorted(path.name for path in weft.folder.iterdir()) == ["stand-in", "trace.weft"]


def test_calls_share_their_threads_with_system_calls(weft, original):
    need_root()
    with replaying(weft, original.tape, original.program, "--sources", "+pt") as kernel:
        kernel.play(original.steps)
    info = weft.info()
    assert [thread["tid"] for thread in info["thread_list"]].count(kernel.pid) == 1
    kinds = [event["type"] for event in weft.events() if event["tid"] == kernel.pid]
    assert {"enter", "syscall", "sched"} <= set(kinds) and kinds.count("process") == 2
    assert weft.calls() == original.calls


def test_real_packets_pass_through_unchanged(weft, original):
    need(SKYLAKE_DATA.exists(), "the real recordings are absent", installable=False)
    tape = Tape(SKYLAKE_DATA)
    with replaying(weft, tape, original.program, *PT) as kernel:
        kernel.play(step for step in tape.steps if step.kind != perf.MMAP2)
    weft("import", SKYLAKE_DATA, "-o", "imported.weft")
    packets = weft.info()["pt"]["packets"]
    assert packets["tnt"] and packets == weft.info("imported.weft")["pt"]["packets"]


def test_attaching_takes_the_code_from_proc(weft, original):
    machine = lay_out(weft, cpus="0-1")
    kernel = Kernel(machine, original.tape)
    copy = Path(shutil.copy(original.program, weft.folder / "copy"))
    with running(weft, copy, "wait") as program:
        copy.unlink()
        recorder = machine.start("record", *PT, "-p", program.pid)
        eventually(lambda: len(kernel.pt) == 2 and all(pt.enabled for pt in kernel.pt.values()))
        kernel.play(step for step in original.steps if step.kind not in (perf.COMM, perf.MMAP2))
    assert recorder.wait(TIMEOUT_S) == 0
    assert not any(event.attr["enable_on_exec"] for event in kernel.events)
    assert shapes(calls_by_thread(weft)) == shapes(original.threads) and gaps(weft) == []
    assert {thread["name"] for thread in weft.info()["thread_list"]} == {"copy"}


def moved(original, path):
    """Return the steps, with the program's code in another file."""
    return [replace(step, body=step.body[:64] + perf.text(str(path)))
            if step.kind == perf.MMAP2 else step for step in original.steps]


@pytest.mark.parametrize("fate", ["deleted", "replaced", "overwritten"])
def test_a_file_that_changes_is_the_mapped_one_or_none(weft, original, fate):
    copy = Path(shutil.copy(original.program, weft.folder / "copy"))
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(moved(original, copy))
        kernel.await_drained()
        eventually(lambda: str(copy) in open_files(kernel.recorder).values())
        if fate != "overwritten":
            copy.unlink()
        if fate != "deleted":
            copy.write_bytes(Path("/bin/sh").read_bytes())
    if fate == "overwritten":
        assert "step" not in weft.calls() and "another build id" in gaps(weft)[0]
    else:
        assert weft.calls() == original.calls


def test_a_full_aux_ring_gives_a_gap_and_tracing_resumes(weft, original):
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(original.part(0, 0.05))
        with held_up(kernel):
            kernel.play(step for step in original.part(0.05, 0.9) if step.kind == perf.AUXTRACE)
            stopped = [event for event in kernel.pt.values() if not event.enabled]
        assert stopped
        eventually(lambda: all(event.requests.count(ENABLE) == 2 for event in stopped))
        kernel.play(step for step in original.part(0.05, 0.9) if step.kind != perf.AUXTRACE)
        kernel.play(original.part(0.9, 1))
    calls = weft.calls()
    assert STEPS / 4 < calls["step"] < STEPS and calls["last"] == 1
    assert "buffer was full" in kernel.said
    # The switches came late, so the decoder may also have met one thread in another's place.
    losses = [reason for reason in gaps(weft) if "a switch is missing" not in reason]
    assert all("buffer was full" in reason for reason in losses) and losses


def test_lost_records_are_counted(weft, original):
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(original.steps)
        with held_up(kernel):
            for _ in range(2000):
                kernel.put(kernel.sideband[0], perf.SWITCH, b"")
            lost = kernel.pt[0].ring.lost
        kernel.put(kernel.sideband[0], perf.SWITCH, b"")
        eventually(lambda: ENABLE in kernel.pt[0].requests)
    assert lost > 1000 and weft.info()["lost"] == lost


def test_a_partial_run_gives_a_gap(weft, original):
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(original.part(0, 0.5))
        with kernel.lock:
            kernel.publish(kernel.pt[0], PARTIAL)
        kernel.play(original.part(0.5, 1))
    assert "Intel PT was off while a virtual machine ran" in gaps(weft)


def test_max_size_counts_the_undecoded_bytes(weft, original):
    with replaying(weft, original.tape, original.program, *PT, "--max-size", "40K") as kernel:
        kernel.play(original.part(0, 0.8))
        eventually(lambda: not kernel.pt[0].enabled)
    assert "reached --max-size" in kernel.said and 0 < weft.calls()["step"] < STEPS / 2


def test_ctl_switches_it_and_says_what_is_held(weft, original):
    def status():
        return weft.json("ctl", kernel.pid, "status")

    with replaying(weft, original.tape, original.program, *PT) as kernel:
        kernel.play(original.part(0, 0.3))
        assert weft("ctl", kernel.pid, "disable", "pt").stdout == "disabled pt\n"
        held = sum(len(step.body) for step in original.part(0, 0.3) if step.kind == perf.AUXTRACE)
        kernel.play(original.part(0.3, 0.7))
        assert (status()["pt_held"], status()["sources"]) == (
            held, [{"name": "pt", "enabled": False, "calls": None}])
        assert "switched whole" in weft("ctl", kernel.pid, "enable", "step", status=1).stderr
        weft("ctl", kernel.pid, "enable")
        kernel.play(original.part(0.7, 1))
    calls = weft.calls()
    assert 0.45 * STEPS < calls["step"] < 0.65 * STEPS and calls["last"] == 1
    assert set(gaps(weft)) == {"Intel PT was disabled by weft ctl"}


def test_a_ring_that_holds_all_loses_nothing(weft, original):
    with replaying(weft, original.tape, original.program, *PT, "--ring", "4M") as kernel:
        kernel.play(original.steps)
        snapshot = weft("ctl", kernel.pid, "snapshot").stdout.strip()
    assert shapes(calls_by_thread(weft, snapshot)) == shapes(original.threads)
    assert gaps(weft, snapshot) == [] and weft.calls() == original.calls


def test_a_small_ring_keeps_the_newest(weft, original):
    with replaying(weft, original.tape, original.program, *PT, "--ring", "64K") as kernel:
        kernel.play(original.steps)
        kernel.await_drained()
        assert weft.json("ctl", kernel.pid, "status")["pt_held"] <= 64 << 10
    calls = weft.calls()
    assert STEPS / 4 < calls["step"] < STEPS and calls["last"] == 1 and "_start" not in calls
    assert set(gaps(weft)) == {"older calls did not fit in --ring"}


@pytest.mark.parametrize("sources", ["pt", "+pt"])
def test_recording_goes_on_after_a_snapshot_until_a_crash(weft, original, sources):
    with replaying(weft, original.tape, original.program, "--sources", sources, "--ring", "4M",
                   status=128 + signal.SIGABRT) as kernel:
        kernel.play(original.part(0, 0.5))
        weft("ctl", kernel.pid, "snapshot")
        kernel.play(step for step in original.part(0.5, 1) if step.kind != perf.EXIT)
        os.kill(kernel.pid, signal.SIGABRT)
    early, late = weft.calls("trace.1.weft"), weft.calls("trace.2.weft")
    assert 0.3 * STEPS < early["step"] < 0.6 * STEPS and "last" not in early
    assert 0.9 * STEPS < late["step"] <= STEPS and late["last"] == 1
    assert set(gaps(weft, "trace.2.weft")) == {"Intel PT was paused for a snapshot"}
    assert "was killed by SIGABRT" in kernel.said


def test_a_full_disk_ends_the_recording_with_what_was_stored(weft, original):
    with replaying(weft, original.tape, original.program, *PT) as kernel:
        resource.prlimit(kernel.recorder, resource.RLIMIT_FSIZE, (80_000, 80_000))
        kernel.play(original.part(0, 0.8))
        eventually(lambda: not kernel.pt[0].enabled)
    assert "Intel PT's bytes cannot be stored: File too large" in kernel.said
    assert 0 < weft.calls()["step"] < STEPS / 2 and "written to disk" in gaps(weft)[0]


KERNEL_TEXT, MODULES = 0xffffffff81000000, {"fan": 0xffffffffc0000000, "pump": 0xffffffffc0100000}


def show_kernel(weft, *loaded):
    """Its one function calls through a register and returns to user mode. A module's returns."""
    code = {KERNEL_TEXT: b"\xff\xd0\x48\x0f\x07", **{MODULES[name]: b"\xc3" for name in loaded}}
    header = struct.pack("<4s3B9xHHIQQQIHHH6x", b"\x7fELF", 2, 1, 1, 4, 62, 1, 0, 64, 0, 0, 64, 56,
                         len(code))
    header += b"".join(struct.pack("<II6Q", 1, 7, 4096 * page, address, 0, 4096, 4096, 4096)
                       for page, address in enumerate(code, 1))
    proc = weft.folder / "stand-in/proc"
    proc.mkdir(parents=True, exist_ok=True)
    (proc / "kcore").write_bytes(b"".join(page.ljust(4096, b"\xcc")
                                          for page in (header, *code.values())))
    (proc / "modules").write_text("".join(f"{name} 4096 0 - Live {MODULES[name]:#x}\n"
                                          for name in loaded))
    (proc / "kallsyms").write_text(
        "".join(f"{KERNEL_TEXT + offset:x} T {name}\n"
                for name, offset in {"_stext": 0, "dispatch": 0, "_etext": 4096}.items())
        + "".join(f"{MODULES[name]:x} t {name}_work\t[{name}]\n" for name in loaded))


@pytest.mark.parametrize("before, after, is_decoded", [
    (["fan"], [], True), ([], ["fan"], True), (["fan"], ["pump"], True),
    (["pump"], ["fan"], False)])
def test_a_modules_text_is_kept_though_it_comes_or_goes(weft, original, before, after, is_decoded):
    need_root()
    show_kernel(weft, *before)
    tsc = struct.pack("<Q", original.tape.first_tsc + 1_000_000)[:7]
    # PSB, TSC, MODE.Exec, FUP and PSBEND; a TIP, a compressed return, and TIP.PGD.
    packets = (b"\x02\x82" * 8 + b"\x19" + tsc + b"\x99\x01\xdd" + struct.pack("<Q", KERNEL_TEXT)
               + b"\x02\x23\xcd" + struct.pack("<Q", MODULES["fan"]) + b"\x06\x01")
    with replaying(weft, original.tape, original.program, *PT, "--pt", "kernel") as kernel:
        kernel.play([Step(0, 0, perf.SWITCH, b""), Step(2_000_000, 0, perf.AUXTRACE, packets)])
        show_kernel(weft, *after)
    assert ("fan_work" in weft.calls(), not gaps(weft)) == (is_decoded, is_decoded)
    assert ("loaded meanwhile are missing" in kernel.said) == bool(before and after)


# The real kernel's sideband


def need_perf():
    level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    need(level <= 2 or os.geteuid() == 0, "perf events are forbidden", installable=False)


def changes(weft):
    return [event for event in weft.events() if event["type"] == "process"]


def test_real_forks_execs_and_exits_are_followed(weft):
    need_perf()
    said = lay_out(weft).record("sh", "-c", "/bin/sleep 0.1; exit 3", options=PT, status=3).stderr
    assert "Intel PT wrote nothing" in said
    seen = changes(weft)
    assert [(each["what"], Path(each.get("path", "")).name) for each in seen] == [
        ("exec", Path("/bin/sh").resolve().name), ("fork", ""), ("exec", "sleep"), ("exit", ""),
        ("exit", "")]
    assert seen[-1]["status"] == 3 and seen[1]["pid"] != seen[0]["pid"]
    assert [thread["name"] for thread in weft.info()["thread_list"]] == ["sh", "sleep"]


def test_a_real_attach_covers_every_thread_and_ends_with_the_process(weft):
    need_perf()
    script = """if True:
        import subprocess, sys, threading
        go = threading.Event()
        threading.Thread(target=lambda: (go.wait(), subprocess.run("true"))).start()
        print(".", flush=True), sys.stdin.read(), go.set()"""
    with running(weft, "/usr/bin/python3", "-c", script) as program:
        tids = threads_of(program.pid)
        recorder = lay_out(weft).start("record", *PT, "-p", program.pid, stderr=subprocess.DEVNULL)
        assert weft.json("ctl", recorder.pid, "status")["sources"][0]["name"] == "pt"
    assert recorder.wait(TIMEOUT_S) == 0
    threads = weft.info()["thread_list"]
    assert [thread["tid"] for thread in threads[:2]] == tids and threads[2]["name"] == "true"


def test_without_root_the_rings_fit_and_set_uid_gives_a_gap(unprivileged_weft):
    need_root()
    need(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2,
         "perf events need root", installable=False)
    folder = unprivileged_weft.folder
    machine = lay_out(unprivileged_weft, path=shutil.copy(STAND_IN, folder))
    Path(shutil.copy("/bin/true", folder / "unreadable")).chmod(0o711)
    said = machine.record("sh", "-c", "./unreadable", options=("--sources", "+pt")).stderr
    assert "perf does not follow a program that is set-uid or unreadable" in said
    assert "sched" in {event["type"] for event in machine.events()}


@guest_step(kernels=["6.12"], timeout_s=120)
def whole_machine(weft, kernel):
    lay_out(weft)
    return f"""
        cp /sys/devices/system/cpu/online stand-in/sys/devices/system/cpu
        ln -s /proc/{{kallsyms,modules,kcore}} stand-in/proc
        sleep 100 &
        {STAND_IN} record --sources pt --pt kernel -a -- sh -c '
            /bin/true; ls /proc/$PPID/fd/*/kcore_dir/ >saved; exit 0'
    """


def test_every_process_is_followed_and_the_kernels_text_is_saved(whole_machine):
    assert whole_machine.status == 0 and "could not be saved" not in whole_machine.output
    assert whole_machine.text("saved").split() == ["kallsyms", "kcore", "modules"]
    assert {"sleep", "true"} <= {thread["name"] for thread in whole_machine.info()["thread_list"]}
