"""Traces each program in tests/cases, and compares the trace with the program's header lines."""
import time

import pytest

from function_cases import CASES, applies, check_calls, compile_case, header

TESTED_BUILDS = ["gcc", "clang", "padded", "pg", "xray"]


def record_case(weft, case, build):
    """Return how many milliseconds the recording took."""
    command = compile_case(weft, case, build)
    options = ["-F", "*", "-F", "*@plugin.so"] if header(case, "plugin") else []
    start = time.monotonic()
    assert weft.record(*command, options=options).stdout == "ok\n"
    return (time.monotonic() - start) * 1e3


@pytest.mark.parametrize("case, build", [
    pytest.param(case, build, id=f"{case.stem}-{build}")
    for build in TESTED_BUILDS for case in CASES if applies(case, build)])
def test_case(weft, case, build):
    recording_ms = record_case(weft, case, build)

    check_calls(weft, case)

    # A busy machine can stretch any call, but only by as much as it stretches the whole run.
    lasts = header(case, "lasts")
    stretch_ms = recording_ms - sum(int(low) for _, low, _ in lasts)
    for name, low, high in lasts:
        total_ms = sum(row["total_ns"] for row in weft.report() if row["name"] == name) / 1e6
        assert int(low) <= total_ms <= max(int(high), int(low) + stretch_ms)
