"""Where the aarch64 build is, and how its answers are set against those of the x86-64 one."""
import functools
from pathlib import Path

from harness import ROOT, run

ARM_WEFT = ROOT / "build-aarch64/weft"

READINGS = [
    ["info", "--format", "json"],
    ["replay"],
    ["report", "--format", "json"],
    ["report", "--by", "syscall"],
    *(["export", "--format", name, "-o", "-"]
      for name in ["jsonl", "chrome", "folded", "perfetto", "pprof"]),
]


@functools.cache
def tree():
    return Path(run([ROOT / "scripts/arm64-tree"], timeout=600).stdout.strip())


def check_read_alike(weft, arm_weft, trace, readings=READINGS):
    for reading in readings:
        ours, theirs = (each(*reading, trace, text=False, status=None) for each in (weft, arm_weft))
        assert (theirs.returncode, theirs.stdout, theirs.stderr) == (
            ours.returncode, ours.stdout, ours.stderr), reading
        assert ours.returncode or ours.stdout
    assert weft.events(trace)
