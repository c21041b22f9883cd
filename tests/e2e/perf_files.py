"""Writes perf.data in each of its forms. As a program, it fills a folder with seeds for fuzzing."""
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

MMAP, LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2, AUX, ITRACE_START = (
    1, 2, 3, 4, 5, 7, 9, 10, 11, 12)
LOST_SAMPLES, SWITCH, SWITCH_CPU_WIDE, KSYMBOL, TEXT_POKE = 13, 14, 15, 17, 20
ATTR, AUXTRACE_INFO, AUXTRACE, FEATURE, COMPRESSED, COMPRESSED2 = 64, 70, 71, 80, 81, 83
KERNEL, USER, GUEST, EXEC, OUT, PREEMPTED, HAS_BUILD_ID = 1, 2, 4, 8192, 8192, 16384, 16384
IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, BRANCHES, IDENTIFIER = (
    1, 2, 4, 16, 32, 128, 256, 2048, 65536)
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
BUILD_IDS, HOSTNAME, RELEASE, COMMAND, CLOCK = 2, 3, 4, 11, 29
SAMPLE_ID_ALL = 18
PID = 100
PT_TYPE, TSC_BIT = 8, 0x400
PSB = b"\x02\x82" * 8


def zstd_frame(data, block=1000):
    """Return one unfinished frame, as perf leaves it. Its blocks are stored as they are."""
    blocks = [data[start:start + block] for start in range(0, len(data), block)]
    return b"\x28\xb5\x2f\xfd\x00\x50" + b"".join(
        (len(each) << 3).to_bytes(3, "little") + each for each in blocks)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


@dataclass
class Writer:
    """All events share a layout, and their ids count from 1."""

    order: str = "<"
    extra_fields: int = 0
    events: tuple = ((1, 0),)  # the type and config of each
    read_format: int = 0
    branch_type: int = 0
    attr_size: int = 128

    def pack(self, fields, *values):
        return struct.pack(self.order + fields, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def attr(self, kind, config):
        fields = IP | TID | TIME | CALLCHAIN | CPU | PERIOD | IDENTIFIER | self.extra_fields
        flags = 1 << (SAMPLE_ID_ALL if self.order == "<" else 63 - SAMPLE_ID_ALL)
        whole = self.pack("II5Q24xQ", kind, self.attr_size, config, 1, fields, self.read_format,
                          flags, self.branch_type)
        return whole.ljust(self.attr_size, b"\0")[:self.attr_size]

    def bare(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def record(self, kind, body, time, misc=USER, tid=PID, pid=PID, cpu=0):
        return self.bare(kind, body + self.pack("iiQI4xQ", pid, tid, time, cpu, 1), misc)

    def sample(self, time, ip, chain=(), misc=USER, tid=PID, pid=PID, cpu=0, period=1, event=1,
               readings=(), tail=b""):
        return self.bare(SAMPLE, self.pack("QQiiQI4xQ", event, ip, pid, tid, time, cpu, period)
                         + self.words([*readings, len(chain), *chain]) + tail, misc)

    def comm(self, time, name, misc=0, tid=PID, pid=PID):
        return self.record(COMM, self.pack("ii", pid, tid) + padded(name), time, misc, tid, pid)

    def lineage(self, kind, time, pid, tid, parent):
        return self.record(kind, self.pack("iiiiQ", pid, parent, tid, parent, time), time)

    def mmap(self, time, start, size, offset, path, misc=USER, pid=PID, build_id=None):
        body = self.pack("ii3Q", pid, pid, start, size, offset)
        if build_id is None:
            return self.record(MMAP, body + padded(path), time, misc, pid, pid)
        body += self.pack("B3x20sII", len(build_id), build_id, 5, 2)
        return self.record(MMAP2, body + padded(path), time, misc | HAS_BUILD_ID, pid, pid)

    def pt_info(self, snapshots=False):
        """A tick is a nanosecond."""
        return self.bare(AUXTRACE_INFO, self.pack("I4x", 1) + self.words(
            [PT_TYPE, 0, 1, 0, 1, TSC_BIT, 0x800, 3, snapshots, 1]))

    def aux_chunk(self, position, data, cpu=0, tid=PID):
        data += bytes(-len(data) % 8)
        return self.bare(AUXTRACE, self.pack("3QIii4x", len(data), position, 0, 0, tid, cpu)) + data

    def text(self, value):
        return self.pack("I", len(padded(value))) + padded(value)

    def build_id(self, path, build_id):
        return self.bare(0, self.pack("i24s", -1, build_id) + padded(path), USER)

    def compressed(self, records, kind=COMPRESSED, size=777):
        frame = zstd_frame(b"".join(records))
        pieces = [frame[start:start + size] for start in range(0, len(frame), size)]
        return [self.bare(kind, each if kind == COMPRESSED
                          else self.pack("Q", len(each)) + each + bytes(-len(each) % 8))
                for each in pieces]

    def magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def pipe(self, records, features={}):
        attrs = [self.bare(ATTR, self.attr(*event) + self.pack("Q", number))
                 for number, event in enumerate(self.events, 1)]
        notes = [self.bare(FEATURE, self.pack("Q", bit) + body) for bit, body in features.items()]
        return b"".join([self.magic(), self.pack("Q", 16), *attrs, *notes, *records])

    def file(self, records, features={}, finished=True):
        ids = self.words(range(1, len(self.events) + 1))
        attrs = b"".join(self.attr(*event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data, start = b"".join(records), 104 + len(ids) + len(attrs)
        table, offset = b"", start + len(data) + 16 * len(features)
        notes = [features[bit] for bit in sorted(features)]
        for note in notes:
            table += self.pack("QQ", offset, len(note))
            offset += len(note)
        header = self.magic() + self.pack(
            "6Q16xQ24x", 104, self.attr_size + 16, 104 + len(ids), len(attrs), start,
            len(data) * finished, sum(1 << bit for bit in features))
        return b"".join([header, ids, attrs, data, *([table, *notes] if finished else [])])


def pt_packets(tsc, count):
    """Return a PSB with its time, and `count` TIP packets that enable and disable tracing."""
    enable, disable = b"\x71" + (0x401000).to_bytes(6, "little"), b"\x01"
    return PSB + b"\x19" + tsc.to_bytes(7, "little") + b"\x02\x23" + (enable + disable) * count


def everyday_records(writer):
    return [
        writer.mmap(0, 0xffffffff81000000, 1 << 24, 0xffffffff81000000, "[kernel.kallsyms]_text",
                    KERNEL, -1),
        writer.mmap(0, 0xffffffffc0000000, 4096, 0, "/lib/modules/m.ko", KERNEL, -1),
        writer.record(KSYMBOL, writer.pack("QIHH", 0xffffffffc1000000, 64, 1, 0) + padded("bpf_f"),
                      0, KERNEL),
        writer.comm(1000, "main", EXEC),
        writer.mmap(1010, 0x400000, 0x2000, 0, "/absent/main", build_id=b"\x11" * 20),
        writer.lineage(FORK, 1020, PID, PID + 1, PID),
        writer.record(SWITCH_CPU_WIDE, writer.pack("ii", 0, 0), 1030, OUT),
        writer.record(SWITCH, b"", 1040),
        writer.record(LOST, writer.pack("QQ", 1, 3), 1050),
        writer.sample(1070, 0xffffffffc1000008,
                      [IN_KERNEL, 0xffffffffc1000008, IN_USER, 0x400100, 0x400200], KERNEL),
        writer.sample(1060, 0x400100, tid=PID + 1, cpu=1),
        writer.lineage(EXIT, 1080, PID, PID + 1, PID),
        writer.lineage(EXIT, 1090, PID, PID, 1),
    ]


def everyday_features(writer):
    return {BUILD_IDS: writer.build_id("/absent/main", b"\x11" * 20),
            HOSTNAME: writer.text("elsewhere"), RELEASE: writer.text("6.1.0"),
            COMMAND: writer.pack("I", 2) + writer.text("perf") + writer.text("two words"),
            CLOCK: writer.pack("IIQQ", 1, 1, 1_700_000_000_000_000_000, 400)}


def pt_records(writer, snapshots):
    stream = pt_packets(1000, 5) + pt_packets(1100, 5)
    rest = stream[66 if snapshots else 99:]
    return [writer.pt_info(snapshots),
            writer.record(ITRACE_START, writer.pack("ii", PID, PID), 990),
            writer.record(AUX, writer.pack("3Q", 0, 99, 1), 1050),
            writer.aux_chunk(0, stream[:99]), writer.aux_chunk(99, rest)]


def seeds():
    for name, order in {"little": "<", "big": ">"}.items():
        writer = Writer(order, events=((1, 0), (PT_TYPE, TSC_BIT)))
        records, features = everyday_records(writer), everyday_features(writer)
        yield f"{name}-file", writer.file(records, features)
        yield f"{name}-pipe", writer.pipe(records, features)
        yield f"{name}-zstd", writer.file(writer.compressed(records))
        yield f"{name}-zstd2", writer.pipe(writer.compressed(records, COMPRESSED2))
        yield f"{name}-pt", writer.pipe(records[3:5] + pt_records(writer, False))
        yield f"{name}-snapshots", writer.pipe(pt_records(writer, True))
    yield "simple-pt", (b"meta nom_freq 12\nmeta tsc_ratio 2 100\nmeta mtc_freq 4\n"
                        b"0.0 7 1000 400000 0 8192 \t/a\n1.5 8 2000 400000 4096 2000\t/b\n\f"
                        + pt_packets(1000, 3))


if __name__ == "__main__":
    for name, seed in seeds():
        (Path(sys.argv[1]) / name).write_bytes(seed)
