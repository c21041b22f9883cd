"""The programs in tests/programs, which the recorder's tests share."""
import re

from harness import ROOT, run

PRELUDE = f"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "{ROOT}/tests/cases/case.h"
static volatile long calls;
TRACED void work(void) {{ calls++; }}
"""


def build(weft, name, kind="xray", flags=()):
    return weft.compile(ROOT / "tests/programs" / f"{name}.c", kind, flags, name=name)


def snippet(weft, text, kind="xray", **options):
    """Compile `text` after the usual headers and a function `work`."""
    return weft.compile(PRELUDE + text, kind, **options)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def build_id(file):
    return re.search(r"Build ID: (\w+)", run(["readelf", "--notes", file]).stdout)[1]


def split_debug_file(program, debug_file):
    """Move the program's symbols and DWARF to `debug_file`, and return that."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", program, debug_file])
    run(["strip", program])
    return debug_file
