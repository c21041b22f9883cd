"""Installs programs that Debian lacks from conda-forge, once, for tests and benchmarks to share."""
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft-tools"

ENVIRONMENTS = {
    "duckdb": ["duckdb-cli=1.5.1"],
    "spark": ["python=3.12", "pyspark=4.1.2"],
}


class Unavailable(Exception):
    """An environment is not there and cannot be made. The message says why."""


def create(folder: Path, packages: list[str]) -> None:
    micromamba = shutil.which("micromamba")
    if not micromamba:
        raise Unavailable(f"micromamba is not installed, so {' '.join(packages)} cannot be")
    print(f"installing {' '.join(packages)}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    result = subprocess.run([micromamba, "create", "--yes", "--prefix", str(folder),
                             "--override-channels", "--channel", "conda-forge", *packages],
                            stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode:
        raise Unavailable(f"micromamba cannot install {' '.join(packages)}:\n{result.stderr}")


def environment(name: str) -> Path:
    """Return the folder of one of ENVIRONMENTS, whose programs are in bin/, or raise Unavailable.

    An environment holds its own path, so it cannot be made elsewhere and renamed. A stamp, written
    last, tells a finished one from what an interrupted run or an older pin left.
    """
    packages = ENVIRONMENTS[name]
    folder = CACHE / name
    stamp = folder / "weft-packages"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text().split() != packages:
            create(folder, packages)
            stamp.write_text("\n".join(packages) + "\n")
    return folder


if __name__ == "__main__":
    try:
        for wanted in sys.argv[1:] or ENVIRONMENTS:
            print(environment(wanted))
    except Unavailable as reason:
        sys.exit(str(reason))
