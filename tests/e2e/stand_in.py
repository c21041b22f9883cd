"""A machine with Intel PT, for the build of weft that has tests/unit/pmu_stand_in.c.

`lay_out` writes its sysfs. With no more than that, the real kernel gives the sideband and PT writes
nothing. A `Kernel` plays both: it takes the records and packets of a perf.data, and writes them to
rings as Linux does.
"""
import errno
import mmap
import os
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from attaching import eventually
from bench.pt import perf_data as perf
from bench.pt.perf_reader import records
from harness import WEFT, Weft, need

STAND_IN = WEFT.parent / "tests/unit/weft_stand_in"
PAGE = mmap.PAGESIZE
PT_TYPE = 6

# As Linux shows the Core m7-6Y75 of the real recording.
SKYLAKE = {
    "type": PT_TYPE, "max_nonturbo_ratio": 12, "tsc_art_ratio": "100:2",
    "caps/mtc": 1, "caps/mtc_periods": 249, "caps/psb_cyc": 1, "caps/psb_periods": "3f",
    "caps/cycle_thresholds": "3fff", "caps/ptwrite": 0, "caps/power_event_trace": 0,
    **{f"format/{term}": f"config:{bits}" for term, bits in {
        "pt": 0, "cyc": 1, "pwr_evt": 4, "fup_on_ptw": 5, "mtc": 9, "tsc": 10, "noretcomp": 11,
        "ptw": 12, "branch": 13, "mtc_period": "14-17", "cyc_thresh": "19-22",
        "psb_period": "24-27"}.items()}}

OPEN, MAP, CONTROL, CLOCK = range(4)
ENABLE, DISABLE, SET_OUTPUT = 0x2400, 0x2401, 0x2405
LOST, TRUNCATED, PARTIAL = 2, 1, 4
# The words of perf_event_mmap_page.
DATA_HEAD, DATA_TAIL, DATA_OFFSET, DATA_SIZE, AUX_HEAD, AUX_TAIL, AUX_OFFSET, AUX_SIZE = range(
    128, 136)
TRAILER = struct.Struct("<iiQi4xQ")
ID_COUNTS = {perf.COMM: 2, perf.MMAP2: 2, perf.ITRACE_START: 2, perf.FORK: 4, perf.EXIT: 4,
             perf.SWITCH: 0, perf.SWITCH_CPU_WIDE: 2}

ATTR = struct.Struct("<IIQQQQQIIQQQQIiQIHHIIQ")
ATTR_FIELDS = """type size config sample_period sample_type read_format flags wakeup_events bp_type
    config1 config2 branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr
    aux_watermark sample_max_stack reserved aux_sample_size aux_action sig_data""".split()
ATTR_FLAGS = """disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv
    exclude_idle mmap comm freq inherit_stat enable_on_exec task watermark precise_ip precise_ip_2
    mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel
    exclude_callchain_user mmap2 comm_exec use_clockid context_switch""".split()


def parse_attr(data):
    """Return every field and flag. Those that a shorter version lacks are 0."""
    size, = struct.unpack_from("<I", data, 4)
    fields = dict(zip(ATTR_FIELDS, ATTR.unpack_from(data[:size].ljust(ATTR.size, b"\0"))))
    flags = fields.pop("flags")
    return {**fields, **{name: flags >> bit & 1 for bit, name in enumerate(ATTR_FLAGS)},
            "later_flags": flags >> len(ATTR_FLAGS), "later_fields": any(data[ATTR.size:size])}


def lay_out(weft, changes=None, cpus=None, paranoia=2, path=STAND_IN):
    """Return the stand-in build, in the folder of `weft`. A change to None removes a file."""
    need(STAND_IN.exists(), "weft_stand_in is not built")
    online = cpus or Path("/sys/devices/system/cpu/online").read_text().strip()
    files = {"sys/devices/system/cpu/online": online,
             "proc/sys/kernel/perf_event_paranoid": paranoia,
             **{f"sys/bus/event_source/devices/intel_pt/{name}": text
                for name, text in {**SKYLAKE, **(changes or {})}.items() if text is not None}}
    for name, text in files.items():
        file = weft.folder / "stand-in" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    return Weft(weft.folder, path, **weft.run_options)


@dataclass
class Step:
    """A record, or with `kind` AUXTRACE some packets. Its time counts from the first step's."""

    time: int
    cpu: int
    kind: int
    body: bytes
    misc: int = 0
    pid: int = 0
    tid: int = 0


class Tape:
    """What one process of a perf.data would have written, had only it been traced."""

    def __init__(self, path):
        self.steps = []
        for kind, misc, body in records_with_misc(Path(path).read_bytes()):
            if kind == perf.TIME_CONV:
                self.shift, self.multiplier, self.zero = struct.unpack_from("<3Q", body)
            elif kind == perf.AUXTRACE:
                reference, cpu = struct.unpack_from("<Q8xi", body, 16)
                when = (self.zero + (reference * self.multiplier >> self.shift)) % 2**64
                self.steps.append(Step(when, cpu, kind, body[40:]))
            elif kind in ID_COUNTS:
                pid, tid, when, cpu, _ = TRAILER.unpack(body[-TRAILER.size:])
                self.steps.append(Step(when, cpu, kind, body[:-TRAILER.size], misc, pid, tid))
        self.pid = next(step.pid for step in self.steps
                        if step.kind == perf.COMM and step.misc & perf.MISC_EXEC)
        self.steps = sorted((step for step in self.steps if step.time
                             and (step.kind == perf.AUXTRACE or step.pid == self.pid)),
                            key=lambda step: step.time)
        self.start = self.steps[0].time
        for step in self.steps:
            step.time -= self.start
            if step.kind == perf.SWITCH_CPU_WIDE:
                step.kind, step.body = perf.SWITCH, b""

    @property
    def first_tsc(self):
        return ((self.start - self.zero) % 2**64 << self.shift) // self.multiplier


def records_with_misc(data):
    offset, size = struct.unpack_from("<2Q", data, 40)
    end = offset + size
    while offset < end:
        kind, misc, size = struct.unpack_from("<IHH", data, offset)
        if kind == perf.AUXTRACE:
            size += struct.unpack_from("<Q", data, offset + 8)[0]
        yield kind, misc, data[offset + 8:offset + size]
        offset += size


def stored_attrs(path):
    return [parse_attr(body) for kind, body in records(Path(path).read_bytes()) if kind == 64]


def write_around(area, position, data):
    """Return whether it wrapped."""
    offset = position % len(area)
    first = data[:len(area) - offset]
    area[offset:offset + len(first)] = first
    area[:len(data) - len(first)] = data[len(first):]
    return offset + len(data) >= len(area)


class Ring:
    """Both areas start just short of their ends, so that the first record and packet wrap."""

    def __init__(self, path, size):
        self.path = path
        memory = self.grow(0, size)
        self.words, self.data = memory[:PAGE].cast("Q"), memory[PAGE:]
        self.words[DATA_OFFSET], self.words[DATA_SIZE] = PAGE, len(self.data)
        self.words[DATA_HEAD] = self.words[DATA_TAIL] = len(self.data) - 16
        self.aux = b""
        self.written = self.lost = 0

    def grow(self, offset, size):
        with self.path.open("r+b") as file:
            file.truncate(offset + size)
            return memoryview(mmap.mmap(file.fileno(), size, offset=offset))

    def add_aux(self, offset, size):
        assert (self.words[AUX_OFFSET], self.words[AUX_SIZE]) == (offset, size)
        assert offset >= PAGE + len(self.data) and size & (size - 1) == 0
        self.aux = self.grow(offset, size)
        self.written = self.words[AUX_HEAD] = self.words[AUX_TAIL] = size - 5

    def data_room(self):
        return len(self.data) - 1 - (self.words[DATA_HEAD] - self.words[DATA_TAIL])

    def aux_room(self):
        return len(self.aux) - 1 - (self.written - self.words[AUX_TAIL])

    def is_drained(self):
        return (self.words[DATA_HEAD], self.words[AUX_HEAD]) == (self.words[DATA_TAIL],
                                                                 self.words[AUX_TAIL])


@dataclass
class Event:
    id: int
    attr: dict
    tid: int
    cpu: int
    enabled: bool = False
    ring: Ring = None
    requests: list = field(default_factory=list)


class Kernel:
    """Serves one run of weft. `lockable` is the most that one CPU's rings may take."""

    def __init__(self, weft, tape=None, lockable=PAGE + (64 << 10), refusal=0):
        self.folder = weft.folder / "stand-in"
        self.tape, self.lockable, self.refusal = tape, lockable, refusal
        self.events = []
        self.pt, self.sideband = {}, {}  # by CPU: the latest that has a ring
        self.lock = threading.RLock()
        self.zero_ns = self.pid = None
        self.now = self.wraps = 0
        self.waits = True  # for room, where Linux would lose something
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        (self.folder / "kernel").unlink(missing_ok=True)
        folder = os.open(self.folder, os.O_PATH)
        self.listener.bind(f"/proc/self/fd/{folder}/kernel")
        os.close(folder)
        self.listener.listen()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with self.listener, self.listener.accept()[0] as channel:
            while request := channel.recv(4096):
                kind, *words = struct.unpack_from("<4q", request)
                with self.lock:
                    reply = ([self.open(parse_attr(request[32:]), *words), 0, 0] if kind == OPEN
                             else self.clock() if kind == CLOCK
                             else [(self.map if kind == MAP else self.control)(*words), 0, 0])
                channel.send(struct.pack("<qQQ", *reply))

    def open(self, attr, tid, cpu, group):
        if attr["type"] != PT_TYPE and not attr["mmap"]:
            return 0
        if self.refusal:
            return -self.refusal
        self.pid = self.pid or tid
        self.events.append(Event(len(self.events) + 1, attr, tid, cpu))
        (self.folder / f"event-{len(self.events)}").write_bytes(b"")
        return len(self.events)

    def map(self, number, offset, size):
        event = self.events[number - 1]
        if offset + size > self.lockable:
            return -errno.EPERM
        if not offset:
            event.ring = Ring(self.folder / f"event-{number}", size)
        elif event.attr["type"] != PT_TYPE:
            return -errno.EOPNOTSUPP
        else:
            event.ring.add_aux(offset, size)
            self.pt[event.cpu] = event
        return 0

    def control(self, number, request, other):
        event = self.events[number - 1]
        event.requests.append(request)
        if request == SET_OUTPUT:
            owner = self.events[other - 1]
            if any(event.attr[name] != owner.attr[name] for name in ("use_clockid", "clockid")):
                return -errno.EINVAL
            if event.cpu != owner.cpu:
                return -errno.EINVAL
            if event.attr["mmap"]:
                self.sideband[event.cpu] = event
            return 0
        if request == DISABLE and event.ring:
            self.publish(event)
        event.enabled = request == ENABLE
        return 0

    def clock(self):
        self.zero_ns = time.monotonic_ns() + 5_000_000
        if not self.tape:
            return self.zero_ns, 2**40, 2**32
        return (self.zero_ns, self.tape.first_tsc,
                (1 << 32 + self.tape.shift) // self.tape.multiplier)

    def execute(self):
        """Enable the events that wait for the exec."""
        with self.lock:
            for event in self.events:
                event.enabled |= bool(event.attr["enable_on_exec"])

    def put(self, event, kind, body, misc=0, tid=0):
        ring = self.pt[event.cpu].ring
        trailer = TRAILER.pack(self.pid, tid or self.pid, self.zero_ns + self.now, event.cpu,
                               event.id)
        data = perf.record(kind, body + trailer, misc)
        if ring.lost:
            data = perf.record(LOST, struct.pack("<QQ", event.id, ring.lost) + trailer) + data
        if len(data) > ring.data_room():
            ring.lost += 1
            return
        ring.lost = 0
        self.wraps += write_around(ring.data, ring.words[DATA_HEAD], data)
        ring.words[DATA_HEAD] += len(data)

    def publish(self, event, flags=0):
        ring = event.ring
        head = ring.words[AUX_HEAD]
        if ring.written > head or flags:
            self.put(event, perf.AUX, struct.pack("<QQQ", head, ring.written - head, flags))
        ring.words[AUX_HEAD] = ring.written

    def await_room(self, ring, aux):
        # weft takes an AUX ring that is quite full for one that has lost bytes.
        eventually(lambda: not self.waits or (ring.data_room() > 1024 and ring.aux_room() > aux))

    def trace(self, cpu, packets):
        """As the hardware, whose bytes show only at a watermark or a stop."""
        event = self.pt[cpu]
        ring, watermark = event.ring, event.attr["aux_watermark"]
        while packets:
            size = min(len(packets), watermark - ring.written % watermark)
            self.await_room(ring, size)
            with self.lock:
                if not event.enabled:
                    return
                fitting = min(size, ring.aux_room())
                self.wraps += write_around(ring.aux, ring.written, packets[:fitting])
                ring.written += fitting
                if fitting < size or ring.written % watermark == 0:
                    self.publish(event, TRUNCATED * (fitting < size))
                event.enabled = fitting == size
            packets = packets[size:]

    def own_id(self, number):
        return self.pid if number == self.tape.pid else number

    def tell(self, step):
        count = ID_COUNTS[step.kind]
        ids = map(self.own_id, struct.unpack_from(f"<{count}i", step.body))
        body = bytearray(struct.pack(f"<{count}i", *ids) + step.body[4 * count:])
        if step.kind == perf.MMAP2:
            path = Path(os.fsdecode(bytes(body[64:]).rstrip(b"\0")))
            struct.pack_into("<Q", body, 40, path.stat().st_ino if path.exists() else 0)
        self.await_room(self.pt[step.cpu].ring, -1)
        with self.lock:
            if self.sideband[step.cpu].enabled:
                self.put(self.sideband[step.cpu], step.kind, bytes(body), step.misc,
                         self.own_id(step.tid))

    def play(self, steps):
        for step in steps:
            eventually(lambda: time.monotonic_ns() > self.zero_ns + step.time)
            self.now = step.time
            if step.kind == perf.AUXTRACE:
                self.trace(step.cpu, step.body)
            else:
                self.tell(step)

    def await_drained(self):
        eventually(lambda: all(event.ring.is_drained() for event in self.pt.values()))
