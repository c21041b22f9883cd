"""`weft record --ring`: its snapshots, their limits and names, and its memory."""
import bisect
import collections
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT_S

REQUESTS = ROOT / "bench/workloads/requests.c"
MS = 10**6
FUNCTIONS_ONLY = ["--sources", "functions"]

PRELUDE = f'#include "{ROOT}/include/weft/weft.h"' + r"""
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#define TRACED __attribute__((noinline))
static volatile long work;
TRACED void leaf(void) { work++; }
TRACED void nap(long us) { usleep(us); work++; }
"""

# `long_call` outlasts the ring, as two threads fill it many times over. `sleeper` never wakes.
BUSY = PRELUDE + r"""
static volatile int done;
static _Atomic int started;
TRACED void sleeper(void) { for (started++;;) pause(); }
TRACED void *quiet(void *unused) { sleeper(); work++; return 0; }
TRACED void *busy(void *unused) { for (started++; !done;) leaf(); return 0; }
TRACED void long_call(void) { for (long i = 0; i < 1500000; i++) leaf(); nap(2000); work++; }
int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], 0, quiet, 0);
    pthread_create(&threads[1], 0, busy, 0);
    while (started < 2)
        usleep(100);
    long_call();
    done = 1;
    pthread_join(threads[1], 0);
    return 0;
}
"""

# Asks for so many snapshots, and then ends by a signal, if one is given.
WISHES = PRELUDE + r"""
TRACED void last_words(int number) { if (number) raise(number); work++; }
int main(int argc, char **argv)
{
    for (int count = atoi(argv[1]); count > 0; count--)
        weft_snapshot();
    last_words(argc > 2 ? atoi(argv[2]) : 0);
    return 0;
}
"""

# For each character that it reads, it makes many calls, and then answers.
ROUNDS = PRELUDE + r"""
int main(void)
{
    for (; getchar() != EOF; puts("done"), fflush(stdout))
        for (int i = 0; i < 5000000; i++)
            leaf();
    return 0;
}
"""

# Each of its threads makes as many calls as its id says.
CHURN = "#define _GNU_SOURCE\n" + PRELUDE + r"""
TRACED void *brief(void *unused) { for (int i = gettid() % 50; i >= 0; i--) leaf(); return 0; }
int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 4000; i++) {
        pthread_create(&thread, 0, brief, 0);
        pthread_join(thread, 0);
    }
    return 0;
}
"""


def snapshots(weft, stem="trace"):
    """Return their paths in order, after checking that the numbers have no holes."""
    count = len(list(weft.folder.glob(f"{stem}.[0-9]*.weft")))
    paths = [weft.folder / f"{stem}.{number + 1}.weft" for number in range(count)]
    assert all(path.exists() for path in paths)
    return paths


def whole_info(weft, path):
    info = weft.info(path)
    assert (info["complete"], info["lost"], info["gaps"]) == (True, 0, [])
    return info


def reason(info):
    (remark,) = [text for text in info["remarks"] if text.startswith("snapshot: ")]
    return remark


def row(weft, path, name):
    (found,) = [row for row in weft.report(path) if row["name"] == name]
    return found


def no_core_dumps():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def test_each_slow_request_gets_a_snapshot(weft):
    program = weft.compile(REQUESTS, flags=["-g", "-pthread"])
    # On a loaded machine other requests are slow too, and must not use up the limit.
    result = weft.record(program, options=["--ring", "4M", "--snapshot-on", "request>15ms",
                                           "--snapshot-burst", "100"])
    slow = [row for row in weft.json("why", "request", "-n", "100")["slowest"]
            if row["duration_ns"] > 15 * MS]
    slow.sort(key=lambda row: row["call"])
    assert {500, 1000, 1500} <= {row["call"] for row in slow}
    # Slow calls that weft reads in one go share a snapshot.
    assert len(snapshots(weft)) == 3 if len(slow) == 3 else len(snapshots(weft)) <= len(slow)
    rows = [row(weft, path, "request") for path in snapshots(weft)]
    last_calls = [request["calls"] - request["unfinished"] for request in rows]
    for call in slow:
        path = snapshots(weft)[bisect.bisect_left(last_calls, call["call"])]
        assert path.stat().st_mode & 0o777 == 0o600
        assert re.search(rf"wrote {path.name} \(.*\): request took", result.stderr)
        assert "request took" in reason(whole_info(weft, path))
        assert row(weft, path, "parse")["calls"] >= 100 * call["call"]
        assert row(weft, path, "request")["max_ns"] >= call["duration_ns"]
    assert row(weft, snapshots(weft)[0], "request")["file"].endswith("requests.c")
    assert weft.calls()["request"] == 2000


def test_a_small_ring_wraps_around_under_busy_threads(weft):
    program = weft.compile(BUSY, flags=["-pthread"])
    weft.record(program, options=["--ring", "64K", "--snapshot-on", "long_call>1ms"])
    (path,) = snapshots(weft)
    info = whole_info(weft, path)
    assert info["beginning_ns"] > 0
    took = re.search(r"took ([\d.]+) (m?s)", reason(info))
    took_ns = float(took[1]) * (MS if took[2] == "ms" else 1000 * MS)
    assert row(weft, path, "long_call")["max_ns"] == pytest.approx(took_ns, rel=0.01)

    events = weft.events(path, "-N", "leaf")
    assert min(event["time_ns"] for event in events) == info["beginning_ns"]
    assert {"main", "long_call", "quiet", "sleeper", "busy"} <= {
        event["name"] for event in events if event["type"] == "enter" and event.get("resumed")}
    exits = {event["name"]: event for event in events if event["type"] == "exit"}
    assert exits["sleeper"]["how"] == "unfinished"
    assert exits["sleeper"]["time_ns"] >= exits["long_call"]["time_ns"]
    assert whole_info(weft, weft.trace)["beginning_ns"] >= info["beginning_ns"]
    for reader in (["replay", "-D", "2"], ["why", "leaf"], ["export", "--format", "folded"]):
        assert "damage" not in weft(*reader, path).stderr


def heap_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_memory_stays_flat_and_the_disk_untouched(weft):
    program = weft.compile(ROUNDS)
    sizes = []
    with weft.start("record", "--ring", "256K", "--", program, text=True, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as recorder:
        for _ in range(8):
            recorder.stdin.write(".")
            recorder.stdin.flush()
            assert recorder.stdout.readline() == "done\n"
            sizes.append(heap_kib(recorder.pid))
        assert [path.stat().st_size for path in weft.folder.glob("*.weft")] == [0]
        recorder.stdin.close()
        assert recorder.wait(TIMEOUT_S) == 0
    info = whole_info(weft, weft.trace)
    assert sizes[-1] - sizes[0] < 6 * 1024, sizes
    assert info["beginning_ns"] > 0 and info["file_size"] < 4 * 2**20


def test_threads_that_inherit_a_number_keep_their_own_calls(weft):
    weft.record(weft.compile(CHURN, flags=["-pthread"]), options=["--ring", "64K"])
    assert whole_info(weft, weft.trace)["beginning_ns"] > 0
    entries = [event for event in weft.events()
               if event["type"] == "enter" and not event.get("resumed")]
    leaves = collections.Counter(event["tid"] for event in entries if event["name"] == "leaf")
    tids = [event["tid"] for event in entries if event["name"] == "brief"]
    assert tids
    assert [leaves[tid] for tid in tids] == [tid % 50 + 1 for tid in tids]


@pytest.mark.parametrize("sources", [[], FUNCTIONS_ONLY], ids=["default", "functions"])
@pytest.mark.parametrize("number, name", [(11, "SIGSEGV"), (9, "SIGKILL"), (15, None)])
def test_a_crash_takes_a_snapshot(weft, sources, number, name):
    weft.record(weft.compile(WISHES), 0, number, options=["--ring", "1M", *sources],
                status=128 + number, preexec_fn=no_core_dumps)
    assert len(snapshots(weft)) == bool(name)
    for path in snapshots(weft):
        assert f"was killed by {name}" in reason(whole_info(weft, path))
        assert [event["how"] for event in weft.events(path)
                if (event["type"], event.get("name")) == ("exit", "last_words")] == ["unfinished"]


@pytest.mark.parametrize("options, allowed", [
    ([], 10),
    (["--snapshot-burst", "2"], 2),
    (["--snapshot-burst", "15", "--max-snapshots", "13"], 13),
])
def test_the_limits_count_what_they_refuse_and_spare_a_crash(weft, options, allowed):
    result = weft.record(weft.compile(WISHES), 15, 6, status=134, preexec_fn=no_core_dumps,
                         options=["--ring", "1M", *FUNCTIONS_ONLY, *options])
    assert len(snapshots(weft)) == allowed + 1
    assert "SIGABRT" in reason(weft.info(snapshots(weft)[-1]))
    refused = f"snapshots not taken: {15 - allowed} refused by the limits"
    assert refused in result.stderr
    assert refused in weft.info()["remarks"]


def test_ctl_is_not_limited_and_a_failure_does_not_end_the_recording(weft):
    program = weft.compile(PRELUDE + "int main(void) { weft_snapshot(); weft_snapshot(); "
                           'puts("up"); fflush(stdout); getchar(); leaf(); return 0; }')
    folder, moved = weft.folder / "out", weft.folder / "moved"
    folder.mkdir()
    with weft.start("record", "--ring", "1M", "-o", "out/x.weft", "--max-snapshots", "1",
                    "--", program, text=True, stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == "up\n"
        assert str(folder / "x.2.weft") in weft("ctl", recorder.pid, "snapshot").stdout
        assert "weft ctl" in reason(whole_info(weft, folder / "x.2.weft"))
        folder.rename(moved)
        assert "cannot create out/x.3.weft" in weft("ctl", recorder.pid, "snapshot",
                                                    status=1).stderr
        moved.rename(folder)
        assert str(folder / "x.3.weft") in weft("ctl", recorder.pid, "snapshot").stdout
        errors = recorder.communicate("", TIMEOUT_S)[1]
    assert recorder.returncode == 0
    assert "1 refused by the limits, 1 failed" in errors
    assert weft.calls(folder / "x.weft")["leaf"] == 1


def test_a_snapshot_that_does_not_fit_leaves_no_file(weft):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    result = weft.record(weft.compile(WISHES), 2, preexec_fn=limit_files, options=[
        "--ring", "1M", "-o", "/dev/null", *FUNCTIONS_ONLY])
    assert result.stderr.count("a snapshot is lost: trace.1.weft: cannot write") == 2
    assert not [name for name in os.listdir(weft.folder) if "weft" in name]


def test_earlier_snapshots_are_set_aside_and_links_are_not_followed(weft):
    program = weft.compile(WISHES)
    victim = weft.folder / "victim"
    victim.write_text("mine")
    (weft.folder / "run.1.weft").symlink_to(victim)
    for count in (3, 1):
        result = weft.record(program, count,
                             options=["--ring", "1M", "-o", "run.weft", *FUNCTIONS_ONLY])
    assert "earlier snapshots are now run.*.weft.old2" in result.stderr
    assert sorted(path.name for path in weft.folder.glob("run.[0-9]*")) == [
        "run.1.weft", "run.1.weft.old", "run.1.weft.old2", "run.2.weft.old2", "run.3.weft.old2"]
    assert victim.read_text() == "mine"


def test_a_trigger_may_name_a_template(weft):
    program = weft.compile("""
        #include <unistd.h>
        template <class T> __attribute__((noinline)) int nap(T us) { return usleep(us) + 1; }
        int main() { return nap<int>(2000) - nap<long>(2000); }""", cxx=True)
    weft.record(program, options=["--ring", "1M", "--snapshot-on", "nap<long> > 1ms"])
    (path,) = snapshots(weft)
    assert "nap<long>" in reason(weft.info(path))


@pytest.mark.parametrize("options, complaint", [
    (["--snapshot-on", "f>1ms"], "--snapshot-on needs --ring"),
    (["--max-snapshots", "5"], "--max-snapshots needs --ring"),
    (["--ring", "1M", "--max-size", "1M"], "exclude each other"),
    (["--ring", "0"], "at least 64K"),
    (["--ring", "4"], "at least 64K"),
    (["--ring", "9000T"], "half of this machine's memory"),
    (["--ring", "1M", "--snapshot-on", "request"], "in quotes"),
    (["--ring", "1M", "--snapshot-on", ">1ms"], "names no function"),
    (["--ring", "1M", "--snapshot-on", "f<int>"], "has no time"),
    (["--ring", "1M", "--snapshot-on", "f>15"], "is not a time"),
    (["--ring", "1M", "--snapshot-burst", "0"], "more than 0"),
    (["--ring", "1M", "--snapshot-on", "f>1ms", "--sources", "sched"], "needs the source"),
])
def test_bad_options_are_refused(weft, options, complaint):
    assert complaint in weft.record("true", options=options, status=125).stderr
    assert not os.listdir(weft.folder)
