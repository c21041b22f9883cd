"""Runs the unit tests in each build directory named, then pytest, and adds up the results."""
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# Left alone, UBSan prints its finding and lets the test pass.
SANITIZER_OPTIONS = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def run_suite(command: list[str], junit_report: Path) -> Counter[str]:
    """Count a suite's outcomes. A runner that fails or runs nothing counts as one failure."""
    junit_report.unlink(missing_ok=True)
    status = subprocess.run(command, env={**os.environ, **SANITIZER_OPTIONS}).returncode
    cases = ElementTree.parse(junit_report).iter("testcase") if junit_report.exists() else ()
    counts = Counter(outcome(case) for case in cases)
    if status or not counts:
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main(builds: list[Path]) -> int:
    counts: Counter[str] = Counter()
    for build in builds:
        counts += run_suite(["meson", "test", "-C", str(build), "--print-errorlogs"],
                            build / "meson-logs/testlog.junit.xml")
    report = builds[0] / "pytest.junit.xml"
    counts += run_suite([sys.executable, "-m", "pytest", "-q", f"--junitxml={report}"], report)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
