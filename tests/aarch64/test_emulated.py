"""The aarch64 build under qemu-user: it reads as the x86-64 one does, and says what it lacks."""
import json

import pytest

from bench.pt.options import Options
from bench.pt.user import generate
from cross import ARM_WEFT, check_read_alike
from harness import ROOT, need, need_tool, run

SHARED = ROOT.parent / "shared"
NOT_YET = "patching functions is not supported on aarch64 yet"
RECORDINGS = ["perf", "pt", "memory"]

PT_SOURCE = """
__attribute__((noipa)) int leaf(int number) { return number * 3; }
int main(void)
{
    volatile int sum = 0;
    for (int i = 0; i < 500; i++)
        sum += leaf(i);
    return 0;
}
"""


@pytest.mark.parametrize("trace", sorted((ROOT / "tests/golden").glob("*.weft")),
                         ids=lambda trace: trace.stem)
def test_golden_traces_read_alike(weft, arm_weft, trace):
    check_read_alike(weft, arm_weft, trace)


def test_a_recording_of_x86_64_reads_alike(weft, arm_weft):
    weft.record("ls", "-l", ROOT / "tests", options=["-F", "*@libc", "--args", "*alloc@libc"])
    check_read_alike(weft, arm_weft, weft.trace)
    check_read_alike(weft, arm_weft, weft.trace, [["why", "malloc"]])


def test_intel_pt_is_decoded_alike(weft, arm_weft):
    need_tool("qemu-x86_64")
    program = weft.compile(PT_SOURCE, "gcc", ["-static"])
    recording = generate([program], weft.folder / "run", Options())
    weft("import", recording.perf_data, "-o", "x86.weft")
    arm_weft("import", recording.perf_data, "-o", "arm.weft")
    assert arm_weft.calls("arm.weft")["leaf"] == 500
    assert weft.events("arm.weft") == weft.events("x86.weft")


def test_the_acceptance_recordings(emulated):
    need(SHARED.is_dir(), "there is no ../shared", installable=False)
    run([SHARED / "check-recordings", emulated, *RECORDINGS], timeout=600)


@pytest.mark.parametrize("command", ["record", "trace"])
@pytest.mark.parametrize("options", [["--sources", "functions"], ["--sources", "+functions"],
                                     ["-F", "main"], ["--args", "main"], ["--budget", "5"]],
                         ids=" ".join)
def test_asking_for_functions_is_an_error(arm_weft, command, options):
    assert NOT_YET in arm_weft(command, *options, "touch", "ran", status=125).stderr
    assert list(arm_weft.folder.iterdir()) == []


def test_there_is_no_tsc(arm_weft):
    assert "aarch64 has no TSC" in arm_weft("record", "--clock", "tsc", "true", status=125).stderr


def test_list_refuses(arm_weft):
    assert NOT_YET in arm_weft("list", ARM_WEFT, status=1).stderr


def test_doctor_says_so(arm_weft):
    checks = json.loads(arm_weft("doctor", "--format", "json", status=None).stdout)["checks"]
    assert checks[0] == {"name": "functions", "works": False, "detail": NOT_YET, "remedy": None}
    assert "fast clock" not in [check["name"] for check in checks]
