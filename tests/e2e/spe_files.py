"""Writes Arm SPE's records, and what perf.data needs around them.

As a program, it fills a folder with seeds for fuzzing.
"""
import struct
import sys
from pathlib import Path

import perf_files as perf
from perf_files import PID

SPE_TYPE, TIME_CONV, CPU_ID = 8, 79, 9
N1, N3, HIP12 = 0x410fd0c0, 0x410fd8e0, 0x480fd060
TRUNCATED, PARTIAL, COLLISION = 1, 4, 8


def load(ticks, latency=10, context=None, source=None, pc=0x401000, address=0x600000, extra=b""):
    """It misses L1. With no `ticks`, it ends with an end packet."""
    return b"".join([
        struct.pack("<BQ", 0xb0, pc | 1 << 63),
        b"" if context is None else struct.pack("<BI", 0x65, context),
        b"\x49\x00\x42\x1e", extra, struct.pack("<BHBQ", 0x98, latency, 0xb2, address),
        b"" if source is None else bytes([0x43, source]),
        b"\x01" if ticks is None else struct.pack("<BQ", 0x71, ticks)])


class SpeWriter(perf.Writer):
    def __init__(self, order="<"):
        super().__init__(order, events=((1, 9), (SPE_TYPE, 1 | 3 << 33)))

    def clock(self, shift=0, multiplier=1, zero=0, cycles=None, mask=0):
        short = b"" if cycles is None else self.pack("QQBB6x", cycles, mask, 1, 1)
        return self.bare(TIME_CONV, self.words([shift, multiplier, zero]) + short)

    def info(self, midrs=None):
        """With `midrs`, which has one for each CPU, it is of version 2."""
        words = [SPE_TYPE, 1] if midrs is None else [2, 4, SPE_TYPE, len(midrs), *(
            word for cpu, midr in enumerate(midrs)
            for word in [0x1010101010101010, cpu, 3 + cpu, midr, SPE_TYPE, 256, *[0] * cpu])]
        return self.bare(perf.AUXTRACE_INFO, self.pack("I4x", 4) + self.words(words))

    def aux(self, time, end, flags, cpu=0):
        return self.record(perf.AUX, self.words([0, end, flags]), time, cpu=cpu)

    def switch(self, time, tid, cpu=0, out=False):
        return self.record(perf.SWITCH, b"", time, perf.OUT * out, tid, cpu=cpu)

    def recording(self, records, clock=None, midrs=None):
        return self.file([self.clock() if clock is None else clock, self.info(midrs),
                          self.comm(1000, "main", perf.EXEC),
                          self.lineage(perf.FORK, 1000, PID, PID + 1, PID), *records],
                         {CPU_ID: self.text(f"{N1:#018x}")})


def seeds():
    for name, order in {"little": "<", "big": ">"}.items():
        writer = SpeWriter(order)
        data = load(1100, context=PID, source=14) + load(1200) + load(None)
        yield f"{name}-spe", writer.recording(
            [writer.switch(1050, PID + 1), writer.aux(1300, 50, TRUNCATED | PARTIAL),
             writer.aux_chunk(0, data[:50]), writer.aux_chunk(50, data), writer.aux_chunk(9, data)],
            writer.clock(cycles=1000, mask=2**56 - 1), [N1, HIP12])
    yield "raw-spe", load(5, context=7, source=8) + load(6)


if __name__ == "__main__":
    for name, seed in seeds():
        (Path(sys.argv[1]) / name).write_bytes(seed)
