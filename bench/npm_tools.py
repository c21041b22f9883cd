"""Installs package.json's packages, which check the viewer's page and drive a browser."""
import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def install() -> None:
    """Raises CalledProcessError. npm notes in node_modules when it last installed."""
    installed, wanted = ROOT / "node_modules/.package-lock.json", ROOT / "package-lock.json"
    with open(wanted, "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=ROOT,
                           stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    install()
