"""Traces that another CPU recorded. tests/aarch64 has the tests of that build itself."""
from harness import ROOT

# Of tests/aarch64/differences.c.
AARCH64 = ROOT / "tests/golden/v2.5-aarch64.weft"


def test_aarch64s_calls_have_their_own_names_flags_and_layouts(weft):
    text = weft("replay", AARCH64).stdout
    assert 'openat(dfd: CWD, filename: "/proc/.", flags: RDONLY|DIRECTORY|NOFOLLOW) = 4' in text
    assert "statbuf: {st_mode: REG|0640, st_size: 1234}" in text
    assert "[{events: IN, data: 0x1122334455}, {events: OUT, data: 0x66}]" in text
    rows = weft.json("report", "--by", "syscall", AARCH64)["syscalls"]
    assert [(row["calls"], row["abi"]) for row in rows if row["name"] == "write"] == [
        (100, "aarch64")]
