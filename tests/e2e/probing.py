"""What the tests of -k share: the start of their guest scripts, and a trace as a list of calls."""
import functools
from collections import defaultdict
from dataclasses import dataclass

from programs import build

PRELUDE = r"""
address_of() { echo 0x$(grep -m1 " $1\$" /proc/kallsyms | cut -d' ' -f1); }

# keep_extents FUNCTION...: for `extent`.
keep_extents() { grep -m$# -A4 -E " ($(IFS='|' && echo "$*"))\$" /proc/kallsyms >kallsyms; }

# attempt NAME COMMAND OPTION...: runs a command of weft, and keeps what it says and its status.
attempt() {
    local start=$SECONDS
    $WEFT $2 -o $1.weft "${@:3}" 2>$1.said
    echo $? >$1.status
    echo "$1: status $(<$1.status) after $((SECONDS - start)) s" >&2
}

# converse COMMAND...: starts what runs ./probed. `order DEED` waits for a deed, and sets $pid.
converse() {
    rm -f /run/orders /run/answers && mkfifo /run/orders /run/answers
    "$@" </run/orders >/run/answers &
    partner=$!
    exec 3>/run/orders 4</run/answers
    order ids=0
}
order() { echo $1 >&3 && read -r pid <&4; }
hang_up() { exec 3>&- 4<&- && wait $partner; }
trap : PIPE

# The first call in ksys_write is an instruction of five bytes that every write passes.
find_point() {
    local start=$(address_of ksys_write)
    point=$(objdump -d --no-show-raw-insn --start-address=$start \
        --stop-address=$(printf %#x $((start + 128))) /proc/kcore |
        awk '$2 == "call" { print "0x" substr($1, 1, 16); exit }')
    offset=$(printf %#x $((point - start)))
    echo $offset >offset
}
"""


def script(weft, text):
    build(weft, "probed", "gcc", ["-g"])
    return PRELUDE + text


@dataclass
class Call:
    """A call of a kernel function."""

    enter: dict
    path: tuple  # from the thread's innermost user function, through the system call, to itself
    syscall: dict
    exit: dict = None


def kernel_calls(events):
    """Return the calls in order of entry. Check that all nest."""
    calls, stacks, syscalls = [], defaultdict(list), {}
    for event in events:
        thread = event["tid"]
        stack = stacks[thread]
        if event["type"] == "syscall":
            syscalls[thread] = event
        elif event["type"] == "enter" and "ip" not in event:
            stack.append(Call(event, (event["name"],), None))
        elif event["type"] == "enter":
            path = stack[-1].path if stack else ()
            syscall = syscalls.get(thread)
            if syscall and not lies_in(event, syscall):
                syscall = None
            if syscall and not (stack and stack[-1].syscall):
                path += (syscall["name"],)
            calls.append(Call(event, (*path, event["name"]), syscall))
            stack.append(calls[-1])
        elif event["type"] == "exit":
            call = stack.pop()
            call.exit = event
            assert event["name"] == call.enter["name"]
    assert not any(stacks.values())
    return calls


def overruns(calls):
    """Return the calls that end after the system call in which they began."""
    return [call for call in calls if call.syscall and not lies_in(call.exit, call.syscall)]


def lies_in(event, syscall):
    never_ended = syscall["result"] is None
    since_ns = event["time_ns"] - syscall["time_ns"]
    return since_ns >= 0 and (never_ended or since_ns <= syscall["duration_ns"])


class Recording:
    """What `attempt NAME record` left, which must have gone well."""

    def __init__(self, outcome, name, file=None):
        self.said = outcome.text(f"{name}.said")
        assert outcome.text(f"{name}.status") == "0\n", self.said
        self.file = file or f"{name}.weft"
        self.info = outcome.info(self.file)
        assert self.info["complete"]
        self.events = outcome.events(self.file)
        self.calls = kernel_calls(self.events)

    def of(self, name, under=None):
        """Return the calls of a kernel function, or only those beneath a user function."""
        return [call for call in self.calls
                if call.enter["name"] == name and under in (None, call.path[0])]


recording = functools.cache(Recording)


def refusal(outcome, name):
    said = outcome.text(f"{name}.said")
    assert outcome.text(f"{name}.status") == "125\n", said
    assert not (outcome.folder / f"{name}.weft").exists()
    return said


def extent(outcome, function):
    """Return the addresses of a function, by the guest's own kallsyms."""
    rows = [line.split() for line in outcome.text("kallsyms").splitlines() if line != "--"]
    (start,) = [int(row[0], 16) for row in rows if row[2] == function]
    return range(start, min(address for row in rows if (address := int(row[0], 16)) > start))


def addresses(calls, field):
    """Return the values that `ip` or `parent_ip` takes, on entries and exits alike."""
    return {event[field] and int(event[field], 16)
            for call in calls for event in (call.enter, call.exit)}
