"""Attaching, switching and releasing the probes of -k."""
import json
import shutil

from guests import guest_step
from harness import need
from probing import recording, refusal, script

GETPGID, GETSID = "__x64_sys_getpgid", "__x64_sys_getsid"

# Each stretch makes twice the calls of the one before, so a total says which were recorded.
STEERING = f"""
probes="-k {GETPGID} -k {GETSID}"
steer() {{ $WEFT ctl $pid "$@" || echo "$*" >>refused; }}

converse attempt steered record $probes --ring 4M ./probed
order ids=1
steer disable; order ids=2
steer enable; order ids=4
steer disable kernel; order ids=8
steer status --format json >status.json
steer enable kernel; order ids=16
steer disable {GETSID}; order ids=32
steer snapshot
steer disable kernel; steer enable kernel; order ids=64
steer enable {GETSID}; order ids=128
hang_up

converse ./probed
order ids=1
attempt attached record $probes -p $pid 3>&- &
until [[ -e attached.status ]] || grep -qs 'attached to' attached.said; do sleep 0.2; done
order ids=2
kill $($WEFT ctl $pid status --format json | sed -n 's/.*"recorder": *\\([0-9]*\\).*/\\1/p')
wait $!
order ids=4

echo $pid >bystander
attempt everyone record -a $probes -k vfs_write \
    bash -c 'echo $PPID >recorder; echo ids=8 >/run/orders; read </run/answers'
hang_up
"""


@guest_step(timeout_s=300)
def steering(weft, kernel):
    return script(weft, STEERING)


def counts(trace):
    return len(trace.of(GETPGID, "ask_ids")), len(trace.of(GETSID, "ask_ids"))


def test_the_recording_the_source_and_one_probe_are_switched(steering):
    assert not (steering.folder / "refused").exists(), steering.text("refused")
    steered = recording(steering, "steered")
    always = 1 + 4 + 16 + 128
    assert counts(steered) == (always + 32 + 64, always)
    assert {call.exit["how"] for call in steered.calls} == {"return"}
    assert sum(event.get("name") == "getsid" for event in steered.events) == 255 - 2


def test_status_has_the_source(steering):
    sources = {source["name"]: source for source in
               json.loads(steering.text("status.json"))["sources"]}
    assert (sources["kernel"]["enabled"], sources["syscalls"]["enabled"]) == (False, True)
    assert sources["kernel"]["calls"] == 2 * (1 + 4)


def test_a_snapshot_has_the_calls_so_far(steering):
    assert counts(recording(steering, "steered", "steered.1.weft")) == (21 + 32, 21)


def test_a_running_process(steering):
    attached = recording(steering, "attached")
    assert [call.path for call in attached.calls] == 2 * [("ask_ids", "getpgid", GETPGID),
                                                          ("ask_ids", "getsid", GETSID)]


def test_all_processes_but_weft(steering):
    everyone = recording(steering, "everyone")
    bystander, recorder = (int(steering.text(name)) for name in ("bystander", "recorder"))
    assert [call.path for call in everyone.of(GETSID)
            if call.enter["pid"] == bystander] == 8 * [("getsid", GETSID)]
    writers = {call.enter["pid"] for call in everyone.of("vfs_write")}
    assert len(writers) >= 2 and recorder not in writers


EDGES = """
attempt triggered record --sources kernel -k do_nanosleep --ring 1M \\
    --snapshot-on 'do_nanosleep>500ms' sh -c 'sleep 0.01; sleep 0.6'
attempt unbalanced record -k irq_enter_rcu true

(while :; do read -t 0.02 <>/run/quiet; done) 2>/dev/null &
attempt late record --sources syscalls -k 'vfs_get*' -p $! -d 300ms
kill $!

$WEFT record --sources kernel -o stopped.weft -k 'vfs_*' touch ran 2>stopped.said &
until ls -l /proc/$!/fd | grep -q 'bpf.link'; do sleep 0.1; done
kill $! && wait $!
echo $? >stopped.status
"""


@guest_step(kernels=["6.12"])
def edges(weft, kernel):
    return script(weft, "mkfifo /run/quiet" + EDGES)


def test_a_slow_kernel_call_takes_a_snapshot(edges):
    snapshot = recording(edges, "triggered", "triggered.1.weft")
    assert "do_nanosleep took" in snapshot.said
    assert max(call.exit["time_ns"] - call.enter["time_ns"] for call in snapshot.calls) > 500e6


def test_a_function_that_changes_the_context_is_refused(edges):
    assert "another context" in refusal(edges, "unbalanced")


def test_calls_from_before_the_probes_were_ready_do_not_pile_up_at_the_start(edges):
    calls = [event for event in recording(edges, "late").events if event["type"] == "syscall"]
    assert calls and sum(call["time_ns"] == 0 for call in calls) <= 1


def test_a_signal_ends_the_attaching_and_the_command_does_not_run(edges):
    assert "told to stop" in refusal(edges, "stopped")
    assert not (edges.folder / "ran").exists()


HOLDINGS = r"""
holdings() {
    for kind in prog link map; do bpftool $kind show | sed -n "s/^[0-9]*:/$kind/p"; done
    sed -n 's/^[^ \t]/ftrace &/p' /sys/kernel/tracing/enabled_functions
    sed 's/^/kprobe /' /sys/kernel/debug/kprobes/list /sys/kernel/tracing/kprobe_events
}

# The kernel frees them a grace period later.
await_release() {
    for ((end = SECONDS + 30; SECONDS < end; )); do
        holdings >$1
        [[ -s $1 ]] || break
        sleep 0.2
    done
}
"""


def need_bpftool():
    need(shutil.which("bpftool", path="/usr/sbin:/usr/bin"), "bpftool is not installed")


def kinds_held(outcome, name):
    return [line.split()[0] for line in outcome.text(name).splitlines()]


@guest_step(timeout_s=300)
def killing(weft, kernel):
    need_bpftool()
    wide = "" if kernel == "6.1" else "-k 'acpi_*'"
    return script(weft, HOLDINGS + f"""
        find_point
        converse $WEFT record -k vfs_write -k ksys_write+$offset {wide} ./probed
        order write=10
        holdings >during
        kill -9 $partner
        await_release after
        order write=10 && echo $pid >survivor
    """)


def test_nothing_remains_of_a_killed_recorder(killing):
    assert set(kinds_held(killing, "during")) == {"prog", "link", "map", "ftrace", "kprobe"}
    assert killing.text("after") == ""
    assert int(killing.text("survivor"))


@guest_step(kernels=["6.12"], timeout_s=300)
def wide(weft, kernel):
    need_bpftool()
    return script(weft, HOLDINGS + """
        converse attempt wide record -k '[sv][ef]*' ./probed
        holdings >during
        order write=100
        hang_up
        await_release after
    """)


def test_a_glob_of_a_thousand_functions(wide):
    assert kinds_held(wide, "during").count("ftrace") >= 1000
    trace = recording(wide, "wide")
    assert [call.exit["result"] for call in trace.of("vfs_write", "put")] == 100 * [3]
    assert [call.path for call in trace.of("security_file_permission", "put")] == 100 * [
        ("put", "write", "vfs_write", "security_file_permission")]
    assert wide.text("after") == ""
