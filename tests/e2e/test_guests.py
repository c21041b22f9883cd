"""The kernel's sources on Debian's older kernels, and -a, which is tested nowhere else."""
import pytest

from bench.workload_cache import workload
from guests import guest_step
from harness import ROOT, need
from live_lines import calls, parse
from syscall_cases import CASES, check_case

SHARED = ROOT.parent / "shared"

SCRIPT = """
for case in {cases}; do $WEFT trace -o $case.lines ./$case >$case.printed; done
$WEFT trace -y --bpf openat.bpf.o -o bpf.lines cat /etc/passwd >/dev/null
$WEFT record -o requests.weft {requests} 1600

(while :; do cat /seen-from-outside 2>/dev/null; sleep 0.2; done) &
$WEFT trace -a -o all.lines sh -c 'echo $PPID >recorder; sleep 2'
$WEFT record -a -d 1s -o all.weft
kill $!
"""


@guest_step(timeout_s=300)
def guest(weft, kernel):
    for case in CASES:
        weft.compile(case, "gcc", name=case.stem)
    weft.compile_bpf(ROOT / "examples/openat.bpf.c")
    return SCRIPT.format(cases=" ".join(case.stem for case in CASES),
                         requests=workload("requests", "gcc"))


@guest_step(timeout_s=300)
def acceptance(weft, kernel):
    need(SHARED.is_dir(), "there is no ../shared", installable=False)
    return f"{SHARED}/check-cases $WEFT gcc {SHARED}/cases/syscalls"


def test_the_acceptance_cases(acceptance):
    assert acceptance.status == 0, acceptance.output


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(guest, case):
    check_case(case, guest.text(f"{case.stem}.printed"), guest.text(f"{case.stem}.lines"))


def test_a_users_program_and_descriptors_paths(guest):
    lines = guest.text("bpf.lines")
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
    lines = parse(guest.text("all.lines"))
    assert any("/seen-from-outside" in line.text for line in calls(lines, "openat"))
    assert int(guest.text("recorder")) not in {line.tid for line in lines}


def test_all_processes_are_recorded_for_a_time(guest):
    events = guest.events("all.weft")
    assert [event["reason"] for event in events if event["type"] == "gap"] == []
    assert {"syscall", "sched", "process"} == {event["type"] for event in events}
    assert any(event.get("args", {}).get("filename") == "/seen-from-outside" for event in events)
