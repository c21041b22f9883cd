"""The programs in tests/cases/syscalls, each of whose `// syscall: REGEX` lines must match one of
`weft trace`."""
import re

from harness import ROOT

CASES = sorted((ROOT / "tests/cases/syscalls").iterdir())


def check_case(case, printed, lines):
    assert printed == "ok\n"
    patterns = re.findall(r"^// syscall: (.*)$", case.read_text(), re.M)
    assert patterns and [pattern for pattern in patterns
                         if not re.search(pattern, lines, re.M)] == []
