"""What the tests of attaching share: running programs, and looking at them from outside."""
import contextlib
import hashlib
import os
import re
import signal
import time
from pathlib import Path

from bench.running import Attachment, Running
from harness import TIMEOUT_S, need

FUNCTIONS = ("--sources", "functions")
WORK = 100  # the calls that the puppet makes at a time


def need_attaching():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    limit = 2 if os.geteuid() == 0 else 0
    need(not scope.exists() or int(scope.read_text()) <= limit, "Yama forbids attaching",
         installable=False)


def start_recorder(weft, pid, *options):
    need_attaching()
    return Attachment(weft.path, pid, options, **weft.run_options)


@contextlib.contextmanager
def attached(weft, pid, *options, ending=signal.SIGINT):
    """Record for as long as the block runs."""
    with start_recorder(weft, pid, *options) as recorder:
        recorder.await_attach()
        yield recorder
        recorder.detach(ending)


@contextlib.contextmanager
def running(weft, *command, status=0):
    """Run a program that prints a line when it is ready, and must end well with its input."""
    with Running(command, **weft.run_options) as program:
        program.expect(".")
        yield program
        program.finish(status)


def order(puppet, *commands):
    """Return the id with which tests/programs/puppet.c answers the last command."""
    return [int(puppet.ask(command)) for command in commands][-1]


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def status_of(tid):
    return dict(re.findall(r"(\w+):\s*(\S*)", Path(f"/proc/{tid}/status").read_text()))


def threads_of(pid):
    return [int(name) for name in os.listdir(f"/proc/{pid}/task")]


def await_state(state, *tids):
    eventually(lambda: all(status_of(tid)["State"] == state for tid in tids))


def mappings_of(tid):
    return Path(f"/proc/{tid}/maps").read_text().splitlines()


def code_of(tid):
    """Return a digest of each executable page, by its mapping's name and its address."""
    pages = {}
    with open(f"/proc/{tid}/mem", "rb", buffering=0) as memory:
        for line in mappings_of(tid):
            span, rights, _, _, _, *name = line.split(maxsplit=5)
            if "x" in rights and name != ["[vsyscall]"]:
                for page in range(*(int(edge, 16) for edge in span.split("-")), 4096):
                    pages[f"{''.join(name)} {rights} {page:#x}"] = hashlib.sha1(
                        os.pread(memory.fileno(), 4096, page)).digest()
    return pages


def footprint_of(tid):
    """Return all that must be as it was once weft has left, in a program that sits still."""
    status = status_of(tid)
    return {**code_of(tid), **dict.fromkeys(mappings_of(tid)),
            "descriptors": sorted(os.listdir(f"/proc/{tid}/fd")),
            **{name: status[name] for name in ("TracerPid", "SigBlk", "SigIgn", "SigCgt")}}


def changes(before, after):
    """Return the keys that differ."""
    return sorted(key for key in {*before, *after} if before.get(key, 0) != after.get(key, 0))


def code_that_differs_from_its_file(tid):
    """For a process that was never seen untraced. Code of no file differs, but for the kernel's."""
    differing = []
    with open(f"/proc/{tid}/mem", "rb", buffering=0) as memory:
        for line in mappings_of(tid):
            span, rights, offset, _, _, *name = line.split(maxsplit=5)
            if "x" not in rights or name in (["[vsyscall]"], ["[vdso]"]):
                continue
            start, end = (int(edge, 16) for edge in span.split("-"))
            path = Path("".join(name))
            wanted = path.read_bytes()[int(offset, 16):][:end - start] if path.is_file() else None
            if not wanted or os.pread(memory.fileno(), len(wanted), start) != wanted:
                differing.append(line)
    return differing
