"""Reads a CTF export with babeltrace2, and compares it with the same trace as jsonl."""
import codecs
import re
import tempfile
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

from harness import need_tool, run

# `cpu` is None in a stream that has none.
Event = namedtuple("Event", "time domain name cpu pid tid procname fields")
# `losses` has a time and a number of events for each, which is None for a discarded packet.
Reading = namedtuple("Reading", "events losses symbols")

FUNC_ENTRY = "lttng_ust_cyg_profile:func_entry"
FUNC_EXIT = "lttng_ust_cyg_profile:func_exit"
STRING = r'"(?:[^"\\]|\\.)*"'
LINE = re.compile(r"\[(\d+)\.(\d{9})\] (ust|kernel) (.*?): (?:\{ cpu_id = (\d+) \}, )?"
                  rf"\{{ v?pid = (-?\d+), v?tid = (-?\d+), procname = ({STRING}) \}}, \{{(.*)\}}")
FIELD = re.compile(rf"(\w+) = ({STRING}|\[ (?:\[\d\] = \w+,? )+\]|[^, ]+)")
LOSS = re.compile(r"WARNING: Tracer discarded (\d+) (event|packet)s? between \[.*?\] and "
                  r"\[(\d+)\.(\d{9})\] .*")
LTTNG_SYSCALLS = {"stat": "newstat", "fstat": "newfstat", "lstat": "newlstat", "uname": "newuname",
                  "umount2": "umount", "sendfile": "sendfile64"}


def parse_value(text):
    if text[0] == '"':
        return codecs.escape_decode(text[1:-1].replace("\\?", "?").encode())[0].decode()
    if text[0] == "[":
        return [int(word, 0) for word in re.findall(r"= (\w+)", text)]
    return int(text, 0) if re.fullmatch(r"-?\d+|0x\w+", text) else float(text)


def parse_event(line):
    seconds, ns, domain, name, cpu, pid, tid, procname, fields = LINE.fullmatch(line).groups()
    pairs = FIELD.findall(fields)
    assert len(dict(pairs)) == len(pairs), line
    return Event(int(seconds + ns), domain, name, cpu and int(cpu), int(pid), int(tid),
                 parse_value(procname), {key: parse_value(value) for key, value in pairs})


def parse_loss(line):
    match = LOSS.fullmatch(line)
    assert match, f"babeltrace2 complains: {line}"
    count, what, seconds, ns = match.groups()
    assert what == "event" or count == "1"
    return int(seconds + ns), int(count) if what == "event" else None


def read_ctf(folder):
    result = run([need_tool("babeltrace2"), "--clock-seconds", "--no-delta", "--color=never",
                  "--fields=trace:domain", folder], timeout=300)
    rows = [line.split(" T ", 1) for line in Path(folder, "symbols.txt").read_text().splitlines()]
    symbols = {int(address, 16): name for address, name in rows}
    assert len(symbols) == len(rows)
    return Reading([parse_event(line) for line in result.stdout.split("\n")[:-1]],
                   [parse_loss(line) for line in result.stderr.splitlines()], symbols)


def plain(text):
    """Return what is left to compare, since the two formats escape odd bytes differently."""
    return text if text.isascii() and text.isprintable() and "\\" not in text else "(odd)"


def expected_syscall(event):
    name, prefix = event["name"], "compat_syscall" if "abi" in event else "syscall"
    if re.fullmatch(r"syscall_\d+", name):
        name = "unknown"
    elif "abi" not in event:
        name = LTTNG_SYSCALLS.get(name, name)
    yield event["time_ns"], f"{prefix}_entry_{name}"
    if event["result"] is not None and "how" not in event:
        yield event["time_ns"] + event["duration_ns"], f"{prefix}_exit_{name}", event["result"]


def expected_process(event):
    what = event["what"]
    if what == "fork":
        return "sched_process_fork", event["parent_pid"] or 0
    if what == "exec":
        return "sched_process_exec", plain(event["path"] or "")
    if what == "signal":
        return "signal_deliver", event["signal"]
    return "sched_process_exit", event["status"], event["signal"]


def expected_others(event):
    """Yield a time, a name and some fields for each CTF event of one that is no call."""
    time, kind = event["time_ns"], event["type"]
    if kind == "syscall":
        yield from expected_syscall(event)
    elif kind == "sched":
        yield time, event["state"], event["cpu"], event["waker_kind"], event["waker_tid"]
    elif kind == "process":
        yield time, *expected_process(event)
    elif kind == "custom":
        yield time, plain("weft_bpf:" + event["name"])
    elif kind == "mark":
        yield time, "lttng_ust_tracef:event", plain(event["text"]), event["truncated"]
    elif kind == "sample":
        stack = " < ".join(frame["name"] for frame in event["stack"])
        yield (time, "weft:sample", int(event["ip"], 16), plain(event["counter"]), event["period"],
               event["cpu"], plain(stack), "truncated" in event)
    elif kind in ("memory", "branch"):
        addresses = (event.get(key) for key in ("ip", "address", "target"))
        yield (time, "weft:" + kind, *(address and int(address, 16) for address in addresses),
               event["latency"], event.get("level"), plain(event["function"]))
    elif kind == "stall":
        yield time, "weft:stall", event["duration_ns"]
    else:
        assert kind == "gap", f"no rule for {event}"
        for domain in "ust", "kernel":
            yield time, "weft:gap", domain, event["lost"], plain(event["reason"])


def found_other(event):
    """Return the thread that the event is about, and what `expected_others` gives for it."""
    name, fields, tid = event.name, event.fields, event.tid
    if name == "sched_switch":
        state = "running" if not fields["prev_tid"] else \
            {0: "runnable", 1: "blocked"}[fields["prev_state"]]
        return fields["prev_tid"] or fields["next_tid"], state, event.cpu, None, None
    if name == "sched_waking":
        return (fields["tid"], "runnable", fields["target_cpu"], fields.get("weft_waker"),
                tid or None)
    if name == "sched_process_fork":
        return fields["child_tid"], name, fields["parent_pid"]
    if name == "sched_process_exec":
        return fields["tid"], name, plain(fields.get("filename", ""))
    if name == "sched_process_exit":
        return fields["tid"], name, fields.get("weft_status"), fields.get("weft_signal")
    if name == "lttng_ust_tracef:event":
        return tid, name, plain(fields["msg"]), fields.get("msg_mark") == "truncated"
    if name == "weft:sample":
        return (tid, name, fields["ip"], plain(fields["counter"]), fields["period"],
                fields.get("cpu"), plain(fields["stack"]), "stack_mark" in fields)
    if name in ("weft:memory", "weft:branch"):
        return (tid, name, *map(fields.get, ("ip", "address", "target", "latency", "level")),
                plain(fields["function"]))
    if name == "weft:gap":
        return tid, name, event.domain, fields.get("lost"), plain(fields["reason"])
    if re.match("(compat_)?syscall_exit_", name):
        return tid, name, fields["ret"]
    key = {"signal_deliver": "sig", "weft:stall": "duration_ns"}.get(name)
    return (tid, name, fields[key]) if key else (tid, plain(name))


def expected_events(jsonl):
    """Return each thread's user calls in order, and a count of all other events."""
    calls, others, open_probes = defaultdict(list), Counter(), defaultdict(list)
    for event in jsonl:
        tid, time = event["tid"], event["time_ns"]
        if event["type"] not in ("enter", "exit"):
            others.update((when, tid, *rest) for when, *rest in expected_others(event))
        elif "ip" not in event:
            name = event["name"] + " [kernel]" * ("kernel" in event)
            calls[event["pid"], tid].append(
                (time, plain(name), event.get("how"), event.get("resumed", False)))
        elif event["type"] == "enter":
            open_probes[tid, event.get("context")].append(event)
        else:
            entry = open_probes[tid, event.get("context")].pop()
            halves = [(entry, "")] if event["how"] == "untimed" else \
                [(entry, "_entry"), (event, "_return")]
            others.update((half["time_ns"], tid, plain(half["name"] + suffix),
                           int(half["ip"] or "0", 16), int(half["parent_ip"] or "0", 16))
                          for half, suffix in halves)
    return calls, others


def found_events(reading):
    calls, others = defaultdict(list), Counter()
    for event in reading.events:
        fields = event.fields
        if event.name in (FUNC_ENTRY, FUNC_EXIT):
            how = fields.get("weft_how", "return") if event.name == FUNC_EXIT else None
            calls[event.pid, event.tid].append(
                (event.time, plain(reading.symbols[fields["addr"]]), how, "weft_resumed" in fields))
        elif list(fields)[:2] == ["ip", "parent_ip"] and not event.name.startswith("weft_bpf:"):
            others[event.time, event.tid, plain(event.name), fields["ip"], fields["parent_ip"]] += 1
        elif "weft_inferred" not in fields and event.name != "lttng_statedump_process_state":
            others[event.time, *found_other(event)] += 1
    return calls, others


def check_current_threads(events):
    """Trace Compass charges an event to the thread that its CPU last switched to."""
    current = {}
    for event in events:
        if event.name == "sched_switch":
            current[event.cpu] = event.fields["next_tid"]
        elif event.cpu is not None and event.tid and event.name != "sched_waking":
            assert current.get(event.cpu) == event.tid, event


def check_ctf_export(weft, trace_path, *options):
    """Check that babeltrace2 finds every event of the trace at its time, and no other.

    `options` choose a part of the trace. Return the Reading.
    """
    with tempfile.TemporaryDirectory(dir=weft.folder) as scratch:
        Path(scratch).chmod(0o777)  # weft may run as another user
        weft("export", "--format", "ctf", "-o", Path(scratch, "ctf"), *options, trace_path)
        reading = read_ctf(Path(scratch, "ctf"))
    jsonl = weft.events(*options, trace_path)
    (calls, others), (wanted_calls, wanted_others) = found_events(reading), expected_events(jsonl)

    assert calls.keys() == wanted_calls.keys()
    for thread, wanted in wanted_calls.items():
        wrong = next((pair for pair in zip(calls[thread], wanted) if pair[0] != pair[1]), None)
        assert (len(calls[thread]), wrong) == (len(wanted), None), thread
    missing, extra = wanted_others - others, others - wanted_others
    assert not missing and not extra, f"missing {list(missing)[:5]}, extra {list(extra)[:5]}"
    gaps = [(event["time_ns"], event["lost"]) for event in jsonl if event["type"] == "gap"]
    assert reading.losses == [gap for gap in gaps if gap[1] != 0], (reading.losses[:5], gaps[:5])
    check_current_threads(reading.events)
    return reading
