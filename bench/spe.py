"""Writes a perf.data of Arm SPE, with made-up accesses to a real program's code and data."""
import argparse
import itertools
import random
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from bench import binutils
from bench.pt import elf
from bench.pt import perf_data as perf

CPUS, THREADS, PID = 4, 7, 4000
NEOVERSE_N1, SPE_TYPE, ARM_SPE, NUMA_TOPOLOGY = 0x410fd0c0, 8, 4, 14
SPE_ID, SIDEBAND_ID = 1, 2
CONFIG = 0x3  # timestamps and physical addresses
SAMPLE_TYPE = perf.SAMPLE_TYPE | 1 << 15 | 1 << 19  # DATA_SRC and PHYS_ADDR
MISC_DATA, READ_WRITE, READ_EXECUTE, PAGE = 8192, 3, 5, 4096

# A counter of 25 MHz.
TICK_NS, TIME_SHIFT, TIME_ZERO, FIRST_TICK = 40, 21, 5_000_000, 10**9
RECORDS_A_TURN, SITES = 500, 4000

PROGRAM_BASE, HEAP, HEAP_SIZE = 0xaaaac0000000, 0xaaaad0000000, 256 << 20
STACKS, STACK_SIZE = 0xffff90000000, 8 << 20

# Data source, events and least latency; and how often each comes.
OUTCOMES = [(0, 0x016, 4), (8, 0x01e, 11), (11, 0x11e, 60), (9, 0x11e, 90), (14, 0x33e, 250)]
OUTCOME_WEIGHTS = [60, 20, 9, 3, 8]
LOAD, STORE, BRANCH, OTHER = 0x0049, 0x0149, 0x014a, 0x0048  # a header, then its payload
NON_SECURE = 1 << 63

# Neoverse pads a record to 64 bytes. The other layout has no context, so switches must tell.
PADDED = struct.Struct("<BQ5xBIHBHBHBHBQBHBQBB2xBQ")
TIGHT = struct.Struct("<BQBHBHBIHBQBHBBBQ")
NO_ACCESS = struct.Struct("<BQBHBIH2xBQ6xBQ")


@dataclass(frozen=True)
class Site:
    """An instruction, and the range that it touches. A `start` of 0 stands for its stack."""

    pc: int
    operation: int
    start: int
    size: int


@dataclass
class Truth:
    accesses: Counter[int] = field(default_factory=Counter)  # by thread id
    branches: int = 0
    others: int = 0
    address_sum: int = 0
    latency_sum: int = 0


def bias_of(program: Path) -> int:
    return 0 if loads(program)[0].address else PROGRAM_BASE


def loads(program: Path) -> list[elf.Segment]:
    return [each for each in elf.segments(program) if each.kind == elf.PT_LOAD]


def make_sites(program: Path, choose: random.Random) -> list[Site]:
    bias = bias_of(program)
    symbols = [each for each in binutils.symbols(program) if each.size >= 8]
    functions = [each for each in symbols if each.is_code]
    data = [(bias + each.address, each.size) for each in symbols if not each.is_code]
    sites = []
    for function in choose.choices(functions, k=SITES):
        block = 64 << choose.randrange(16)
        heap = HEAP + choose.randrange(0, HEAP_SIZE - block, 64), block
        [(start, size)] = choose.choices([choose.choice(data), heap, (0, 512)], [3, 5, 2])
        [operation] = choose.choices([LOAD, STORE, BRANCH, OTHER], [70, 26, 3, 1])
        sites.append(Site(bias + function.address + choose.randrange(0, function.size, 4),
                          operation, start, size))
    return sites


class Recorder:
    def __init__(self, file: BinaryIO, program: Path, seed: int) -> None:
        self.file = file
        self.program = program
        self.choose = random.Random(seed)
        self.sites = make_sites(program, self.choose)
        self.site_weights = list(itertools.accumulate(1 / rank for rank in range(10, SITES + 10)))
        self.ticks = FIRST_TICK
        self.positions = [0] * CPUS
        self.pieces: list[int] = []
        self.truth = Truth()

    def put(self, kind: int, body: bytes, misc: int = perf.MISC_USER, tid: int = PID,
            cpu: int = 0) -> None:
        event = SPE_ID if kind == perf.AUX else SIDEBAND_ID
        self.file.write(perf.record(kind, body + struct.pack(
            "<iiQi4xQ", PID, tid, TIME_ZERO + self.ticks * TICK_NS, cpu, event), misc))

    def map(self, start: int, size: int, offset: int, path: str, is_code: bool = False) -> None:
        self.put(perf.MMAP2,
                 struct.pack("<ii3Q24xII", PID, PID, start, size + -size % PAGE, offset,
                             READ_EXECUTE if is_code else READ_WRITE, 2) + perf.text(path),
                 perf.MISC_USER | (0 if is_code else MISC_DATA))

    def start_program(self) -> None:
        self.file.write(perf.record(perf.TIME_CONV, struct.pack(
            "<3Q", TIME_SHIFT, TICK_NS << TIME_SHIFT, TIME_ZERO)))
        self.file.write(perf.record(perf.AUXTRACE_INFO,
                                    struct.pack("<I4xQQ", ARM_SPE, SPE_TYPE, 1)))
        self.put(perf.COMM, struct.pack("<ii", PID, PID) + perf.text(self.program.name[:15]),
                 perf.MISC_EXEC)
        for segment in loads(self.program):
            skew = segment.address % PAGE
            self.map(bias_of(self.program) + segment.address - skew, segment.size + skew,
                     segment.offset - skew, str(self.program), bool(segment.flags & elf.PF_X))
        self.map(HEAP, HEAP_SIZE, 0, "[heap]")
        for number in range(THREADS):
            self.map(STACKS + 2 * number * STACK_SIZE, STACK_SIZE, 0,
                     "//anon" if number else "[stack]")
            if number:
                self.put(perf.FORK, struct.pack("<iiiiQ", PID, PID, PID + number, PID, 0), 0)

    def access(self, site: Site, cpu: int, tid: int, ticks: int,
               outcome: tuple[int, int, int]) -> bytes:
        source, events, least = outcome
        start = site.start or STACKS + (2 * (tid - PID) + 1) * STACK_SIZE - PAGE
        address = start + (int(self.choose.random() * site.size) & ~7)
        latency = least + int(self.choose.random() * least)
        self.truth.accesses[tid] += 1
        self.truth.address_sum += address
        self.truth.latency_sum += latency
        if cpu % 2:
            return TIGHT.pack(0xb0, site.pc | NON_SECURE, 0x99, 3, 0x98, latency, 0x62, events,
                              site.operation, 0xb2, address, 0x9a, 1, 0x43, source, 0x71, ticks)
        return PADDED.pack(0xb0, site.pc | NON_SECURE, 0x65, tid, site.operation, 0x52, events,
                           0x99, 3, 0x98, latency, 0xb2, address, 0x9a, 1,
                           0xb3, address % 2**36 | NON_SECURE, 0x43, source, 0x71, ticks)

    def no_access(self, site: Site, ticks: int) -> bytes:
        self.truth.branches += site.operation == BRANCH
        self.truth.others += site.operation == OTHER
        return NO_ACCESS.pack(0xb0, site.pc | NON_SECURE, 0x98, 3, 0x62, 2, site.operation,
                              0xb1, site.pc + 4 | NON_SECURE, 0x71, ticks)

    def turn(self, cpu: int, tid: int, count: int) -> bytes:
        sites = self.choose.choices(self.sites, cum_weights=self.site_weights, k=count)
        outcomes = self.choose.choices(OUTCOMES, OUTCOME_WEIGHTS, k=count)
        times = sorted(self.choose.sample(range(self.ticks + 1, self.ticks + 50 * count), count))
        data = b"".join(self.access(site, cpu, tid, ticks, outcome)
                        if site.operation in (LOAD, STORE) else self.no_access(site, ticks)
                        for site, ticks, outcome in zip(sites, times, outcomes))
        return data + bytes(-len(data) % 64)

    def round(self, count: int) -> None:
        """Give each CPU a thread for one turn, and share `count` records out among them."""
        tids = self.choose.sample(range(PID, PID + THREADS), CPUS)
        for cpu, tid in enumerate(tids):
            self.put(perf.SWITCH, b"", 0, tid, cpu)
        turns = [self.turn(cpu, tid, (count + cpu) // CPUS) for cpu, tid in enumerate(tids)]
        self.ticks += 50 * RECORDS_A_TURN
        for cpu, (tid, data) in enumerate(zip(tids, turns)):
            self.put(perf.SWITCH, b"", perf.MISC_SWITCH_OUT, tid, cpu)
            self.put(perf.AUX, struct.pack("<3Q", self.positions[cpu], len(data), 0), 0, tid, cpu)
            self.pieces.append(self.file.tell())
            self.file.write(perf.record(perf.AUXTRACE, struct.pack(
                "<QQQIii4x", len(data), self.positions[cpu], self.ticks, cpu, PID, cpu)) + data)
            self.positions[cpu] += len(data)
        self.file.write(perf.record(perf.FINISHED_ROUND, b""))
        self.ticks += 100


def events() -> list[perf.Event]:
    common = ["inherit", "sample_id_all", "exclude_kernel", "exclude_hv"]
    sideband = ["mmap", "mmap2", "mmap_data", "comm", "comm_exec", "task", "context_switch"]
    return [("arm_spe_0/ts_enable=1,pa_enable=1/u", SPE_ID,
             perf.attribute(SPE_TYPE, CONFIG, common, SAMPLE_TYPE)),
            ("dummy:u", SIDEBAND_ID,
             perf.attribute(perf.SOFTWARE_TYPE, perf.DUMMY_CONFIG, common + sideband, SAMPLE_TYPE))]


def features(program: Path, pieces: list[int]) -> dict[int, bytes]:
    build_id = elf.build_id(program)
    return {
        perf.BUILD_IDS: perf.build_id_record(str(program), build_id) if build_id else b"",
        perf.ARCH: perf.counted_text("aarch64"),
        perf.NR_CPUS: struct.pack("<II", CPUS, CPUS),
        perf.CPUID: perf.counted_text(f"{NEOVERSE_N1:#018x}"),
        perf.EVENT_NAMES: perf.event_names(events()),
        NUMA_TOPOLOGY: (struct.pack("<IIQQ", 1, 0, 1 << 26, 1 << 25)
                        + perf.counted_text(f"0-{CPUS - 1}")),
        perf.AUXTRACE_INDEX: perf.piece_index(pieces),
    }


def generate(path: Path, program: Path, records: int, seed: int = 1) -> Truth:
    """`program` needs symbols, and may be for any CPU."""
    with path.open("wb") as file:
        start = perf.begin_file(file, events())
        recorder = Recorder(file, program.resolve(), seed)
        recorder.start_program()
        for done in range(0, records, CPUS * RECORDS_A_TURN):
            recorder.round(min(records - done, CPUS * RECORDS_A_TURN))
        perf.end_file(file, events(), start, features(recorder.program, recorder.pieces))
    return recorder.truth


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python3 -m bench.spe", description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("perf.data"))
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    generate(arguments.output, arguments.program, arguments.records)
