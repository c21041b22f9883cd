"""The kernel's sources on Debian's older kernels, and -a, which is tested nowhere else.

One boot of each kernel runs everything, and leaves its results in the test's folder.
"""
import pytest

from bench.workload_cache import workload
from harness import ROOT, Weft, need_tool, run
from live_lines import calls, parse
from syscall_cases import CASES, check_case

BOOT_TIMEOUT_S = 600

SCRIPT = """
for case in {cases}; do $WEFT trace -o $case.lines ./$case >$case.printed; done
$WEFT trace -y --bpf openat.bpf.o -o bpf.lines cat /etc/passwd >/dev/null
$WEFT record -o requests.weft {requests} 1600

(while :; do cat /seen-from-outside 2>/dev/null; sleep 0.2; done) &
$WEFT trace -a -o all.lines sh -c 'echo $PPID >recorder; sleep 2'
$WEFT record -a -d 1s -o all.weft
kill $!
"""


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, tmp_path_factory):
    need_tool("qemu-system-x86_64")
    weft = Weft(tmp_path_factory.mktemp("guest"))
    for case in CASES:
        weft.compile(case, "gcc", name=case.stem)
    weft.compile_bpf(ROOT / "examples/openat.bpf.c")
    script = SCRIPT.format(cases=" ".join(case.stem for case in CASES),
                           requests=workload("requests", "gcc"))
    run([ROOT / "scripts/guest-run", "sh", "-c", f"WEFT={weft.path}\n{script}"], cwd=weft.folder,
        env={"GUEST_KERNEL": request.param, "GUEST_RW": str(weft.folder)}, timeout=BOOT_TIMEOUT_S)
    return weft


def text_of(guest, name):
    return (guest.folder / name).read_text()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(guest, case):
    check_case(case, text_of(guest, f"{case.stem}.printed"), text_of(guest, f"{case.stem}.lines"))


def test_a_users_program_and_descriptors_paths(guest):
    lines = text_of(guest, "bpf.lines")
    assert lines.count('openat(path: "/etc/passwd", access: READING, uid: 0) = 3') == 1
    assert "read(fd: 3</etc/passwd>" in lines


def test_all_three_sources_share_a_timeline(guest):
    assert guest.calls("requests.weft")["request"] == 1600
    slowest = guest.json("why", "request", "-n", "20", "requests.weft")["slowest"]
    causes = {call["call"]: call["causes"] for call in slowest}
    assert ["request", "write_log", "clock_nanosleep"] in [cause["path"] for cause in causes[1000]]
    (lock,) = [cause for cause in causes[1500] if cause["state"] == "blocked"]
    assert (lock["path"][-1], lock["woken_by"]["thread"]) == ("futex", "compactor")


def test_all_processes_but_weft_are_traced(guest):
    lines = parse(text_of(guest, "all.lines"))
    assert any("/seen-from-outside" in line.text for line in calls(lines, "openat"))
    assert int(text_of(guest, "recorder")) not in {line.tid for line in lines}


def test_all_processes_are_recorded_for_a_time(guest):
    events = guest.events("all.weft")
    assert {"syscall", "sched", "process"} == {event["type"] for event in events}
    assert any(event.get("args", {}).get("filename") == "/seen-from-outside" for event in events)
