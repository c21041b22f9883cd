"""Machines with SPE, PEBS or IBS, for the stand-in build of weft. Their kernel refuses what Linux's
drivers refuse, and writes samples and packets to rings as they do."""
import contextlib
import errno
import struct
import subprocess
import time
from pathlib import Path

from attaching import eventually
from bench.pt import perf_data as perf
from harness import TIMEOUT_S
from stand_in import DATA_HEAD, PAGE, Event, Kernel, Ring, lay_out, write_around

SAMPLE, USER, KERNEL, MISC_DATA = 9, 2, 1, 1 << 13
PHYS_ADDR, DATA_SRC = 1 << 19, 1 << 15
LOADS, LOADS_AUX, STORES, ATOM_LOADS, ATOM_STORES = 0x1cd, 0x8203, 0x2cd, 0x5d0, 0x6d0
CORE, ATOM, IBS, SPE = 4, 10, 11, 8  # the PMUs' numbers
PA_ENABLE, SWFILT = 2, 1
ANY_ROOM = -2  # which even a ring with no AUX area has there


def pmu(name, number, files):
    return {f"sys/bus/event_source/devices/{name}/{file}": text
            for file, text in {"type": number, **files}.items()}


def intel(name="cpu", number=CORE, loads="event=0xcd,umask=0x1", stores="event=0xcd,umask=0x2",
          **more):
    return pmu(name, number, {
        "format/event": "config:0-7", "format/umask": "config:8-15", "format/ldlat": "config1:0-15",
        "caps/max_precise": 3, "events/mem-loads": f"{loads},ldlat=3", "events/mem-stores": stores,
        **more})


def amd(release="6.15.0", **terms):
    return {"proc/sys/kernel/osrelease": release, **pmu("ibs_op", IBS, {
        "format/cnt_ctl": "config:19", **{f"format/{term}": bits for term, bits in terms.items()}})}


def arm(cpus="0-3", midr=0x410fd0c0):
    return {**pmu("arm_spe_0", SPE, {
        "cpumask": cpus, "caps/min_interval": 1024, "format/min_latency": "config2:0-11",
        **{f"format/{term}": f"config:{bit}" for term, bit in {
            "ts_enable": 0, "pa_enable": 1, "pct_enable": 2, "jitter": 16, "branch_filter": 32,
            "load_filter": 33, "store_filter": 34}.items()}}),
        **{f"sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1": f"{midr:#018x}"
           for cpu in range(4)}}


WITH_LEADER = {"events/mem-loads-aux": "event=0x03,umask=0x82"}
SKYLAKE = intel(stores="event=0xd0,umask=0x82")
ALDER_LAKE = {**intel("cpu_core", cpus="0-1", **WITH_LEADER),
              **intel("cpu_atom", ATOM, "event=0xd0,umask=0x5", "event=0xd0,umask=0x6", cpus="2-3")}
ZEN_5 = amd(swfilt="config2:0", ldlat="config1:0-11")


class MemoryKernel(Kernel):
    def __init__(self, weft, files, privileged=True, most_precise=3):
        self.weft = lay_out(weft, cpus="0-3")
        for name, text in files.items():
            file = weft.folder / "stand-in" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"{text}\n")
        self.files, self.privileged, self.most_precise = files, privileged, most_precise
        super().__init__(self.weft, lockable=PAGE + (96 << 10))

    def refusal_of(self, attr, group):
        is_spe, is_ibs = attr["type"] == SPE, attr["type"] == IBS
        needs_leader = any(name.endswith("mem-loads-aux") for name in self.files)
        if not self.privileged and (not attr["exclude_kernel"] or attr["sample_type"] & PHYS_ADDR
                                    or is_spe and attr["config"] & PA_ENABLE):
            return errno.EACCES
        if is_spe and attr["freq"]:
            return errno.EINVAL
        if is_ibs and attr["exclude_kernel"] and not attr["config2"] & SWFILT:
            return errno.EINVAL
        if attr["precise_ip"] + 2 * attr["precise_ip_2"] > self.most_precise:
            return errno.EOPNOTSUPP
        if needs_leader and attr["config"] == LOADS and attr["sample_type"] & DATA_SRC and (
                group < 0 or self.events[-1].attr["config"] != LOADS_AUX):
            return errno.ENODATA
        return 0

    def open(self, attr, tid, cpu, group):
        if refusal := self.refusal_of(attr, group):
            return -refusal
        self.pid = tid
        self.events.append(Event(len(self.events) + 1, attr, tid, cpu))
        (self.folder / f"event-{len(self.events)}").write_bytes(b"")
        if attr["mmap"]:
            self.sideband[cpu] = self.events[-1]
        return len(self.events)

    def map(self, number, offset, size):
        event = self.events[number - 1]
        if offset + size > self.lockable:
            return -errno.EPERM
        if offset:
            event.ring.add_aux(offset, size)
        else:
            event.ring = Ring(self.folder / f"event-{number}", size)
        self.pt[event.cpu] = event
        return 0

    def opened(self, cpu=0):
        """Return the CPU's events of the attempt that succeeded, without the sideband."""
        return [event for event in self.events[self.pt[cpu].id - 1:]
                if event.cpu == cpu and not event.attr["mmap"]]

    def tick(self):
        """Move the time of what is written next up to the present."""
        eventually(lambda: time.monotonic_ns() > self.zero_ns + self.now)
        self.now = time.monotonic_ns() - self.zero_ns
        return 2**40 + self.now

    def tell_now(self, kind, body, misc=USER, cpu=0, tid=0):
        self.tick()
        self.await_room(self.pt[cpu].ring, ANY_ROOM)
        with self.lock:
            self.put(self.sideband[cpu], kind, body, misc, tid)

    def tell_of_program(self):
        """Write the records of its exec, from what it really has mapped."""
        self.tell_now(perf.COMM, struct.pack("<ii", self.pid, self.pid) + perf.text("toucher"),
                      perf.MISC_EXEC)
        for line in Path(f"/proc/{self.pid}/maps").read_text().splitlines():
            span, rights, offset, _, inode, *path = line.split(maxsplit=5)
            start, end = (int(edge, 16) for edge in span.split("-"))
            if "x" in rights or self.sideband[0].attr["mmap_data"]:
                self.tell_now(perf.MMAP2, struct.pack(
                    "<ii3Q8xQ8xII", self.pid, self.pid, start, end - start, int(offset, 16),
                    int(inode), 5 if "x" in rights else 3, 2) + perf.text(*path or ["//anon"]),
                    USER | MISC_DATA * ("x" not in rights))

    def sample(self, event, ip, address, weight, source, mode=USER):
        """Write the fields that the event asked for, by their bits and in the kernel's order."""
        ring = self.pt[event.cpu].ring
        self.tick()
        fields = {16: [event.id], 0: [ip], 1: [self.pid << 32 | self.pid],
                  2: [self.zero_ns + self.now], 3: [address], 7: [event.cpu], 12: [2, 0],
                  14: [weight], 15: [source], 19: [address % 2**30]}
        assert event.enabled and not event.attr["sample_type"] & ~sum(1 << bit for bit in fields)
        words = [word for bit, values in fields.items() if event.attr["sample_type"] >> bit & 1
                 for word in values]
        data = perf.record(SAMPLE, struct.pack(f"<{len(words)}Q", *words), mode)
        self.await_room(ring, ANY_ROOM)
        with self.lock:
            self.wraps += write_around(ring.data, ring.words[DATA_HEAD], data)
            ring.words[DATA_HEAD] += len(data)

    def attempt(self, *options, status=0):
        """Record `true`, and return what weft says."""
        return self.weft.record("true", options=("--sources", "mem", *options),
                                status=status).stderr

    @contextlib.contextmanager
    def recording(self, toucher, *options):
        with self.weft.start("record", *options, "--", toucher, "wait", text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             stderr=subprocess.PIPE) as recorder:
            try:
                said = recorder.stdout.readline()
                assert said, recorder.stderr.read()
                self.code, self.data = (int(word, 16) for word in said.split())
                self.recorder = recorder.pid
                self.execute()
                self.tell_of_program()
                yield self
                self.said = recorder.communicate(timeout=TIMEOUT_S)[1]
                assert recorder.returncode == 0, self.said
            finally:
                recorder.kill()
