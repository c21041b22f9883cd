"""Writes a recording as simple-pt's sptcmd leaves one."""
import shutil
from pathlib import Path

from bench.pt.options import FAMILY, MODEL, STEPPING, USER_CR3
from bench.pt.recording import Recording


def write_simple_pt(recording: Recording, prefix: Path) -> Path:
    """Write PREFIX.CPU for each stream, and return PREFIX.sideband.

    simple-pt knows processes by CR3 alone, so the recording should have `pip`.
    """
    options, timing = recording.options, recording.timing
    if not options.cpus:
        raise ValueError("simple-pt has only streams of CPUs")
    for stream in recording.streams:
        shutil.copyfile(stream.path, f"{prefix}.{stream.cpu}")
    lines = [f"meta family {FAMILY}", f"meta model {MODEL}", f"meta stepping {STEPPING}",
             f"meta tsc_ratio {timing.crystal_ticks} {timing.tsc_ticks}",
             f"meta nom_freq {timing.nominal_ratio}",
             f"meta mtc_freq {options.mtc_period + 1 if options.mtc else 0}"]
    # sptsideband.py writes the offset, alone of the last four, in decimal.
    lines += [f"{timing.nanoseconds(each.tsc) / 1e9:.6f} {recording.pid} {USER_CR3:x} "
              f"{each.address:x} {each.offset} {each.size:x}\t{each.path}"
              for each in recording.mappings if not each.path.startswith("//")]
    sideband = Path(f"{prefix}.sideband")
    sideband.write_text("".join(f"{line}\n" for line in lines))
    return sideband
