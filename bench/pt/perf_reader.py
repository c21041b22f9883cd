"""Takes the Intel PT streams, and their settings, out of a little-endian perf.data or its pipe."""
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.pt import perf_data as perf
from bench.pt.options import Timing

HEADER_ATTR, HEADER_TRACING_DATA = 64, 66
PIPE_HEADER_SIZE = 16


@dataclass(frozen=True)
class AuxStream:
    path: Path  # of its pieces end to end, each with the padding that perf gave it
    cpu: int
    tid: int
    timing: Timing


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each kind and body. A file's attributes come as a pipe's do."""
    header_size, attr_size, attrs, attrs_size, offset, size = struct.unpack_from("<6Q", data, 8)
    if header_size == PIPE_HEADER_SIZE:
        offset, size = header_size, len(data) - header_size
    else:
        for start in range(attrs, attrs + attrs_size, attr_size):
            yield HEADER_ATTR, data[start:start + attr_size]
    end = offset + size
    while offset < end:
        kind, _, size = struct.unpack_from("<IHH", data, offset)
        if size < 8:
            raise ValueError(f"the record at {offset} has a size of {size}")
        if kind in (perf.AUXTRACE, HEADER_TRACING_DATA):
            size += struct.unpack_from("<Q" if kind == perf.AUXTRACE else "<I", data, offset + 8)[0]
        yield kind, data[offset + 8:offset + size]
        offset += size


def timing_of(info: bytes, configs: dict[int, int]) -> Timing:
    words = struct.unpack_from("<16Q", info, 8)
    pmu, shift, multiplier, zero = words[:4]
    period_bits, tsc_ticks, crystal_ticks, _, nominal_ratio = words[11:]
    period = (configs[pmu] & period_bits) // (period_bits & -period_bits)
    return Timing(period, tsc_ticks, crystal_ticks, nominal_ratio, shift, multiplier, zero)


def extract_streams(perf_data: Path, folder: Path) -> list[AuxStream]:
    """Write each stream to a file in `folder`. They are in the order of perf's queues."""
    configs: dict[int, int] = {}
    owners: dict[int, tuple[int, int]] = {}
    pieces: dict[int, list[bytes]] = {}
    info = b""
    for kind, body in records(perf_data.read_bytes()):
        if kind == HEADER_ATTR:
            pmu, config = struct.unpack_from("<I4xQ", body)
            configs[pmu] = config
        elif kind == perf.AUXTRACE_INFO:
            info = body
        elif kind == perf.AUXTRACE:
            queue, tid, cpu = struct.unpack_from("<Iii", body, 24)
            owners[queue] = cpu, tid
            pieces.setdefault(queue, []).append(body[40:])
    for queue, parts in pieces.items():
        (folder / f"aux.{queue}").write_bytes(b"".join(parts))
    return [AuxStream(folder / f"aux.{queue}", *owners[queue], timing_of(info, configs))
            for queue in sorted(pieces)]
