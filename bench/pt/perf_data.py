"""Writes perf.data's file form, as perf does for Intel PT."""
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from bench.pt.options import FAMILY, MODEL, STEPPING, Options, Timing
from bench.pt.recording import Recording

MMAP, COMM, EXIT, FORK, MMAP2, AUX, ITRACE_START = 1, 3, 4, 7, 10, 11, 12
SWITCH, SWITCH_CPU_WIDE = 14, 15
FINISHED_ROUND, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 68, 70, 71, 79
MISC_KERNEL, MISC_USER, MISC_EXEC, MISC_SWITCH_OUT, MISC_BUILD_ID_SIZE = 1, 2, 8192, 8192, 32768
BUILD_IDS, ARCH, NR_CPUS, CPUID, EVENT_NAMES, PMU_MAPPINGS, AUXTRACE_INDEX = 2, 6, 7, 9, 12, 16, 18

PT_TYPE, SOFTWARE_TYPE, DUMMY_CONFIG, INTEL_PT = 6, 1, 9, 1
PT_BIT, CYC_BIT, MTC_BIT, TSC_BIT, NORETCOMP_BIT, BRANCH_BIT = 1, 2, 0x200, 0x400, 0x800, 0x2000
MTC_PERIOD_SHIFT, PSB_PERIOD_SHIFT = 14, 24
SAMPLE_TYPE = 0x10087  # IP, TID, TIME, CPU and IDENTIFIER
READ_ID = 4
FLAGS = {"disabled": 0, "inherit": 1, "exclude_kernel": 5, "exclude_hv": 6, "mmap": 8, "comm": 9,
         "enable_on_exec": 12, "task": 13, "mmap_data": 17, "sample_id_all": 18, "mmap2": 23,
         "comm_exec": 24, "context_switch": 26}
PT_ID, SIDEBAND_ID = 1, 2
HEADER_SIZE, ATTR_SIZE = 104, 128

Event = tuple[str, int, bytes]  # its name, id and attribute


@dataclass(frozen=True)
class Origin:
    """When and where a record was made."""

    tsc: int
    pid: int
    tid: int
    cpu: int


@dataclass(frozen=True)
class Record:
    kind: int
    misc: int
    body: bytes
    origin: Origin

    def packed(self, timing: Timing) -> bytes:
        origin = self.origin
        event = PT_ID if self.kind in (AUX, ITRACE_START) else SIDEBAND_ID
        return record(self.kind, self.body + struct.pack(
            "<iiQi4xQ", origin.pid, origin.tid, timing.nanoseconds(origin.tsc), origin.cpu, event),
            self.misc)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def text(value: str, alignment: int = 8) -> bytes:
    data = value.encode()
    return data + bytes(alignment - len(data) % alignment)


def counted_text(value: str) -> bytes:
    return struct.pack("<I", len(text(value, 64))) + text(value, 64)


def pt_config(options: Options) -> int:
    psb_period = max(options.psb_bytes.bit_length() - 12, 0)
    return (PT_BIT | BRANCH_BIT | CYC_BIT * options.cyc | TSC_BIT * options.tsc
            | (MTC_BIT | options.mtc_period << MTC_PERIOD_SHIFT) * options.mtc
            | NORETCOMP_BIT * (not options.return_compression) | psb_period << PSB_PERIOD_SHIFT)


def attribute(kind: int, config: int, flags: Iterable[str], fields: int = SAMPLE_TYPE) -> bytes:
    bits = sum(1 << FLAGS[name] for name in flags)
    return struct.pack("<IIQQQQQ", kind, ATTR_SIZE, config, 1, fields, READ_ID,
                       bits).ljust(ATTR_SIZE, b"\0")


def events(options: Options, kernel: bool) -> list[Event]:
    common = ["disabled", "enable_on_exec", "sample_id_all", *["inherit"] * bool(options.cpus)]
    user = ["exclude_kernel", "exclude_hv"]
    sideband = ["mmap", "mmap2", "comm", "comm_exec", "task",
                *["context_switch"] * bool(options.cpus)]
    return [("intel_pt//" if kernel else "intel_pt//u", PT_ID,
             attribute(PT_TYPE, pt_config(options), common if kernel else common + user)),
            ("dummy:u", SIDEBAND_ID,
             attribute(SOFTWARE_TYPE, DUMMY_CONFIG, common + user + sideband))]


def setup_records(options: Options, timing: Timing) -> bytes:
    switches = 0 if not options.cpus else 3 if options.cpu_wide_switches else 2
    info = [PT_TYPE, timing.shift, timing.multiplier, timing.zero, 1, TSC_BIT, NORETCOMP_BIT,
            switches, 0, bool(options.cpus), MTC_BIT, 15 << MTC_PERIOD_SHIFT, timing.tsc_ticks,
            timing.crystal_ticks, CYC_BIT, timing.nominal_ratio, 0]
    return (record(TIME_CONV, struct.pack("<3Q", timing.shift, timing.multiplier, timing.zero))
            + record(AUXTRACE_INFO, struct.pack(f"<I4x{len(info)}Q", INTEL_PT, *info)))


def build_id_record(path: str, build_id: bytes) -> bytes:
    is_kernel = path == "[kernel.kallsyms]" or ".ko" in Path(path).suffixes
    return record(0, struct.pack("<i20sB3x", -1, build_id, len(build_id)) + text(path, 64),
                  MISC_BUILD_ID_SIZE | (MISC_KERNEL if is_kernel else MISC_USER))


def event_names(described: list[Event]) -> bytes:
    return struct.pack("<II", len(described), ATTR_SIZE) + b"".join(
        attr + struct.pack("<I", 1) + counted_text(name) + struct.pack("<Q", event)
        for name, event, attr in described)


def piece_index(pieces: list[int]) -> bytes:
    return struct.pack("<Q", len(pieces)) + b"".join(struct.pack("<QQ", at, 48) for at in pieces)


def features(options: Options, kernel: bool, build_ids: Mapping[str, bytes],
             pieces: list[int]) -> dict[int, bytes]:
    return {
        BUILD_IDS: b"".join(build_id_record(*each) for each in build_ids.items()),
        ARCH: counted_text("x86_64"),
        NR_CPUS: struct.pack("<II", options.cpus or 1, options.cpus or 1),
        CPUID: counted_text(f"GenuineIntel,{FAMILY},{MODEL},{STEPPING}"),
        EVENT_NAMES: event_names(events(options, kernel)),
        PMU_MAPPINGS: (struct.pack("<II", 2, PT_TYPE) + counted_text("intel_pt")
                       + struct.pack("<I", SOFTWARE_TYPE) + counted_text("software")),
        AUXTRACE_INDEX: piece_index(pieces),
    }


def piece_record(recording: Recording, tsc: int, index: int, offset: int, size: int) -> bytes:
    stream = recording.streams[index]
    queue, tid = (index, stream.tid) if stream.cpu < 0 else (stream.cpu, recording.pid)
    with stream.path.open("rb") as file:
        file.seek(offset)
        return record(AUXTRACE, struct.pack("<QQQIii4x", size, offset, tsc, queue, tid,
                                            stream.cpu)) + file.read(size)


def feature_table(sections: dict[int, bytes], start: int) -> bytes:
    offset, table = start + 16 * len(sections), b""
    for section in sections.values():
        table += struct.pack("<QQ", offset, len(section))
        offset += len(section)
    return table + b"".join(sections.values())


def begin_file(file: BinaryIO, described: list[Event]) -> int:
    """Return where the records start."""
    ids = b"".join(struct.pack("<Q", event) for _, event, _ in described)
    attrs = b"".join(attr + struct.pack("<QQ", HEADER_SIZE + 8 * index, 8)
                     for index, (_, _, attr) in enumerate(described))
    return file.write(bytes(HEADER_SIZE) + ids + attrs)


def end_file(file: BinaryIO, described: list[Event], start: int,
             sections: dict[int, bytes]) -> None:
    end, attrs_start = file.tell(), HEADER_SIZE + 8 * len(described)
    file.write(feature_table(sections, end))
    file.seek(0)
    file.write(struct.pack("<8s6Q16xQ", b"PERFILE2", HEADER_SIZE, ATTR_SIZE + 16, attrs_start,
                           start - attrs_start, start, end - start,
                           sum(1 << number for number in sections)))


def write_perf_data(path: Path, recording: Recording, records: Iterable[Record],
                    build_ids: Mapping[str, bytes], kernel: bool = False) -> None:
    options, timing = recording.options, recording.timing
    described = events(options, kernel)
    waiting = sorted(records, key=lambda each: each.origin.tsc)[::-1]
    pieces = []
    with path.open("wb") as file:
        start = begin_file(file, described)
        file.write(setup_records(options, timing))
        for entry in recording.journal:
            if entry.kind == "piece":
                while waiting and waiting[-1].origin.tsc <= entry.tsc:
                    file.write(waiting.pop().packed(timing))
                pieces.append(file.tell())
                file.write(piece_record(recording, entry.tsc, *entry.numbers))
                file.write(record(FINISHED_ROUND, b""))
        file.writelines(each.packed(timing) for each in reversed(waiting))
        end_file(file, described, start, features(options, kernel, build_ids, pieces))
