"""weft import on what perf records here, with perf report as the judge."""
import os
import re
import shutil
from collections import Counter

import pytest

from harness import need, need_tool, run

SOURCE = """
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#define WHOLE __attribute__((noipa))
static _Thread_local volatile long sum;
WHOLE void spin(long count) { while (count--) sum += count; }
WHOLE void light(void) { spin(4000000); for (int i = 0; i < 4000000; i++) sum++; }
WHOLE void heavy(void) { spin(12000000); light(); sum++; }
WHOLE void asks(void) { for (int i = 0; i < 40000; i++) sum += getppid(); }
WHOLE void *worker(void *unused) { heavy(); sum++; return unused; }
int main(void)
{
    pthread_t thread;
    if (!fork()) { light(); _exit(0); }
    pthread_create(&thread, 0, worker, 0);
    heavy();
    asks();
    pthread_join(thread, 0);
    wait(0);
}
"""
OURS = ["spin", "light", "heavy", "asks", "worker", "main"]
MODES = {
    "plain": ["-g"],
    "pipe": ["-g", "-o", "-"],
    "zstd": ["-g", "-z"],
    "threads": ["-g", "--threads"],
    "threads and zstd": ["-g", "--threads", "-z"],
    "build ids in mappings": ["-g", "--buildid-mmap", "--switch-events"],
    "dwarf": ["--call-graph", "dwarf,2048", "-F", "1000"],
}


def perf(weft, *arguments, **options):
    return run([need_tool("perf"), *arguments], cwd=weft.folder, env={"HOME": str(weft.folder)},
               **options)


def record(weft, program, options):
    with open(weft.folder / "piped", "wb") as piped:
        result = perf(weft, "record", "-N", "--no-bpf-event", "-e", "cpu-clock", *options, "--",
                      program, stdout=piped, status=None)
    need("perf_event_paranoid" not in result.stderr, "perf events are not allowed",
         installable=False)
    assert result.returncode == 0, result.stderr
    return "piped" if "-" in options else "perf.data"


def by_function(rows):
    """Return the percentages with children, and the own samples, by name and mode."""
    total, own = Counter(), Counter()
    for name, is_kernel, percent, samples in rows:
        total[name, is_kernel] += percent
        own[name, is_kernel] += samples
    return total, own


def perfs_rows(weft):
    text = perf(weft, "report", "--stdio", "--children", "-n", "-g", "none", "--no-inline",
                "--sort", "sym").stdout
    rows = re.findall(r"^ *([\d.]+)% +[\d.]+% +(\d+) +\[(.)\] (\S+)", text, re.MULTILINE)
    return [(name, mode == "k", float(total), int(own)) for total, own, mode, name in rows]


def perfs_rows_of_pipe(weft):
    """They come from its stacks, since perf report shows no children for a pipe."""
    text = perf(weft, "script", "-i", "piped", "-F", "ip,sym", "--no-inline").stdout
    stacks = [[(name, len(ip) == 16) for ip, name, *_ in map(str.split, block.strip().splitlines())]
              for block in text.split("\n\n") if block.strip()]
    return [(*function, 100 / len(stacks), int(function == stack[0]))
            for stack in stacks for function in set(stack)]


@pytest.fixture(scope="module")
def programs(module_weft):
    flags = {"fp": ["-O0"], "dwarf": ["-O2", "-fomit-frame-pointer"]}
    return {name: module_weft.compile(SOURCE, "gcc", [*each, "-pthread"], name)
            for name, each in flags.items()}


@pytest.mark.parametrize("mode", MODES)
def test_the_report_is_perfs(weft, programs, mode):
    recording = record(weft, programs["dwarf" if mode == "dwarf" else "fp"], MODES[mode])
    weft("import", recording, env={"HOME": str(weft.folder)})
    total, own = by_function((row["name"], row["kernel"], row["total_percent"], row["self_samples"])
                             for row in weft.json("report")["samples"])
    judge = perfs_rows_of_pipe if mode == "pipe" else perfs_rows
    perfs_total, perfs_own = by_function(judge(weft))
    assert own.total() == perfs_own.total()
    assert own["spin", False] > 0 and total["heavy", False] > total["worker", False] > 0
    # Where libc has no unwind rules, perf's unwinder guesses, and weft's stops.
    rounding = 0.011 + (200 / own.total() if mode == "dwarf" else 0)
    for function in [(name, False) for name in OURS]:
        assert own[function] == perfs_own[function], function
        assert total[function] == pytest.approx(perfs_total[function], abs=rounding), function
    # The two may choose different aliases for a kernel function, so one without any stands for all.
    assert own["do_syscall_64", True] == perfs_own["do_syscall_64", True]


def test_processes_threads_and_switches_are_followed(weft, programs):
    weft("import", record(weft, programs["fp"], ["--switch-events", "-k", "monotonic"]))
    events, info = weft.events(), weft.info()
    changes = [event for event in events if event["type"] == "process"]
    assert [event["what"] for event in changes] == ["exec", "fork", "exit", "exit"]
    assert changes[0]["path"] == str(programs["fp"])
    assert [thread["name"] for thread in info["thread_list"]] == ["fp"] * 3
    assert {event["cpu"] for event in events if event["type"] == "sched"} == {None}
    weft("export", "--format", "ctf", "-o", "ctf")
    assert abs(info["start_realtime_ns"] - weft.trace.stat().st_mtime_ns) < 600e9
    assert not any("unchecked" in remark for remark in info["remarks"])


def test_a_program_that_changed_since_a_pipes_recording_is_not_trusted(weft, programs):
    program = shutil.copy(programs["fp"], weft.folder / "copy")
    recording = record(weft, program, ["-o", "-"])
    assert "may be wrong" not in weft("import", recording).stderr
    later = (weft.folder / recording).stat().st_mtime + 2
    os.utime(program, (later, later))
    assert f"{program} changed after the recording" in weft("import", recording).stderr
