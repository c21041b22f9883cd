"""The simulated CPU, and how its tracing is set up."""
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

# A Skylake at 1.2 GHz that runs at 2.9, with a crystal of 24 MHz. An instruction takes one cycle.
NOMINAL_RATIO = 12
CORE_RATIO = 29
TSC_TICKS, CRYSTAL_TICKS = 100, 2
FAMILY, MODEL, STEPPING = 6, 78, 3
USER_CR3 = 0x1234000


def option(default: int, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Options:
    """The defaults are those of `perf record -e intel_pt//u`, run by root on a Skylake."""

    return_compression: bool = option(True, "a return to its caller is one TNT bit")
    psb_bytes: int = option(16384, "the distance between PSB packets")
    compress_after_psb: bool = option(True, "a PSB's FUP leaves out an upper half that is 0")
    deferred_tips: bool = option(False, "TIP packets wait for a TNT packet to fill")
    long_tnt: bool = option(False, "TNT packets hold up to 47 bits")
    tsc: bool = option(True, "TSC packets")
    mtc: bool = option(True, "MTC and TMA packets")
    cyc: bool = option(False, "CYC packets")
    mtc_period: int = option(3, "an MTC comes every 2^N ticks of the crystal")
    pad: bool = option(True, "PAD packets at seeded places")
    pip: bool = option(False, "PIP packets in a user-mode stream; the kernel's always has them")
    overflow_every: int = option(0, "mean cycles between overflows; 0 for none")
    interrupt_every: int = option(0, "mean instructions between simulated interrupts; 0 for none")
    cpus: int = option(4, "a stream for each of these CPUs; 0 for one for each thread")
    migrate_every: int = option(0, "mean cycles before a thread changes its CPU; 0 for never")
    cpu_wide_switches: bool = option(True, "switch records as root gets them")
    piece_bytes: int = option(65536, "the usual size of AUXTRACE records, a multiple of 8")
    split_packets: bool = option(False, "those records may end inside a packet, unlike perf's")
    first_tsc: int = option(0xbc4cbe0000, "the TSC at the start")
    keep_addresses: bool = option(True, "write the truth, 8 bytes for each instruction")
    seed: int = option(1, "decides all that is seeded")

    def __post_init__(self) -> None:
        if self.piece_bytes <= 0 or self.piece_bytes % 8:
            raise ValueError("piece_bytes must be a positive multiple of 8")
        if self.psb_bytes < 128:
            raise ValueError("psb_bytes must be at least 128")

    def plugin_argument(self, plugin: Path, folder: Path, kernel: bool = False) -> str:
        """Return the value of QEMU's option -plugin."""
        settings: dict[str, object] = {"file": plugin, "folder": folder}
        settings.update({each.name: int(getattr(self, each.name)) for each in fields(self)},
                        kernel=int(kernel), nominal_ratio=NOMINAL_RATIO, core_ratio=CORE_RATIO,
                        tsc_per_crystal=TSC_TICKS // CRYSTAL_TICKS)
        return ",".join(f"{name}={str(value).replace(',', ',,')}"
                        for name, value in settings.items())


@dataclass(frozen=True)
class Timing:
    """What it takes to turn packets into TSC values, and those into perf's nanoseconds."""

    mtc_period: int
    tsc_ticks: int = TSC_TICKS
    crystal_ticks: int = CRYSTAL_TICKS
    nominal_ratio: int = NOMINAL_RATIO
    shift: int = 31
    multiplier: int = 1789569706
    zero: int = 2**64 - 32694350959

    def nanoseconds(self, tsc: int) -> int:
        return (self.zero + (tsc * self.multiplier >> self.shift)) % 2**64
