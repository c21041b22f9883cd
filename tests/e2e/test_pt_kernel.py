"""weft import, on Intel PT of a guest's kernel and one of its modules.

The plugin needs a QEMU of its own, so this does not share the boot of the other guests.
"""
from array import array
from collections import Counter, namedtuple

import pytest

from bench.pt import elf, judges
from bench.pt.kernel import generate_in_guest
from bench.pt.options import Options
from harness import ROOT, WEFT, Weft, need, need_tool

KERNEL_DUMP = WEFT.parent / "tests/unit/kernel_dump"
OPENINGS, ROUNDS, NAPS = 7, 5, 3  # as in the program
FTRACE_NOP = bytes.fromhex("0f1f440000")

Call = namedtuple("Call", "tid name module callers")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Weft(tmp_path_factory.mktemp("pt-kernel"))


@pytest.fixture(scope="module")
def program(host):
    return host.compile(ROOT / "tests/programs/pt_kernel.c", "gcc", ["-static"])


@pytest.fixture(scope="module")
def recording(host, program):
    need_tool("qemu-system-x86_64")
    need(KERNEL_DUMP.exists(), "kernel_dump is not built")
    # A first run has the kernel read the file, and patch what it patches at a first use.
    made = generate_in_guest([program], host.folder / "guest", [KERNEL_DUMP, "save", "/proc"],
                             before=f"modprobe uinput && {program} >/dev/null",
                             options=Options(compress_after_psb=False))  # for perf's sake
    assert made.output == "ok\n"
    return made


@pytest.fixture(scope="module")
def imported(host, recording):
    host("import", recording.perf_data, env={"HOME": str(recording.folder)})
    return host


@pytest.fixture(scope="module")
def calls(imported):
    stacks, found = {}, []
    for event in imported.events():
        stack = stacks.setdefault(event["tid"], [])
        if event["type"] == "enter":
            if not event.get("resumed"):
                found.append(Call(event["tid"], event["name"], event["module"], tuple(stack)))
            stack.append(event["name"])
        elif event["type"] == "exit":
            assert stack.pop() == event["name"]
    return found


def named(calls, name):
    return [call for call in calls if call.name == name]


def lie_under(calls, *names):
    """Whether there are calls, and each has these among its callers, once and in this order."""
    return {tuple(name for name in call.callers if name in names) for call in calls} == {names}


def compiled_functions(recording):
    """Return the name and module at each address where C code begins, unless it has aliases.

    Assembly has labels that are no functions, and lacks ftrace's site.
    """
    kcore = recording.kcore_dir / "kcore"
    code, segments = kcore.read_bytes(), elf.segments(kcore)
    rows = [line.split() for line in (recording.kcore_dir / "kallsyms").read_text().splitlines()]
    names_at = Counter(row[0] for row in rows)
    found = {}
    for digits, _, name, *module in rows:
        address = int(digits, 16)
        offsets = [each.offset + address - each.address for each in segments
                   if 0 <= address - each.address < each.size]
        # The site may follow an endbr64.
        if offsets and code[offsets[0]:offsets[0] + 9].find(FTRACE_NOP) in (0, 4):
            found[address] = name, "".join(module).strip("[]") or "vmlinux", names_at[digits]
    unsure = {name for name, _, count in found.values() if count > 1 or ".cold" in name}
    return {address: each[:2] for address, each in found.items() if each[0] not in unsure}


def test_perf_reads_the_truth(recording):
    need_tool("perf")
    found = array("Q", (address for _, address in judges.perf_instructions(recording)))
    assert judges.first_difference(found, recording.streams[0].addresses()) is None


def test_every_instruction_is_decoded(imported, recording):
    info = imported.info()
    assert (info["pt"]["errors"], info["pt"]["instructions"]) == (0, recording.count)
    assert info["lost"] == 0


def test_each_thread_calls_a_function_as_often_as_it_ran_its_entry(calls, recording):
    functions = compiled_functions(recording)
    truth = Counter((tid, *functions[address])
                    for tid, addresses in recording.addresses_by_thread().items()
                    for address in addresses if address in functions)
    known = set(functions.values())
    counted = Counter(call[:3] for call in calls if call[1:3] in known)
    assert len(truth) > 1000
    assert (counted - truth, truth - counted) == ({}, {})


def test_a_module_is_named_under_the_users_call(calls):
    for name, entry in ("uinput_open", "__x64_sys_openat"), ("uinput_release", "__x64_sys_close"):
        assert [call.module for call in named(calls, name)] == ["uinput"] * OPENINGS
        assert lie_under(named(calls, name), "main", "use_module", "do_syscall_64", entry)


def test_stacks_outlast_context_switches(calls):
    parent = named(calls, "main")[-1].tid
    writes = named(calls, "pipe_write")
    assert list(Counter(call.tid for call in writes).values()) == [ROUNDS, ROUNDS]
    assert lie_under(writes, "send_byte", "do_syscall_64", "vfs_write")
    assert lie_under([call for call in writes if call.tid == parent], "main", "send_byte")
    assert [call.callers[-1] for call in named(calls, "nap")] == ["main"] * NAPS
    assert sum("nap" in call.callers for call in named(calls, "hrtimer_nanosleep")) == NAPS


def test_an_interrupt_lies_under_the_call_that_it_met(calls):
    ticks = [call for call in named(calls, "sysvec_apic_timer_interrupt") if "spin" in call.callers]
    assert lie_under(ticks, "main", "spin")


def test_the_vdso_is_found_in_perfs_cache(calls):
    naps = [call for call in calls if call.module == "[vdso]" and "nap" in call.callers]
    assert len(naps) == NAPS and all("clock_gettime" in call.name for call in naps)
