"""Serves traces to the Playwright tests in tests/browser, and reports each of those as a test.

WEFT_PAGE_TESTS, a regular expression, runs only those whose names match.
"""
import json
import os
import re
from contextlib import ExitStack

import pytest

from bench import npm_tools
from bench.workload_cache import workload
from harness import ROOT, Weft, need, need_root, need_tool, run
from scripted import script
from viewing import Viewer

FOLDER = ROOT / "tests/browser"
TESTS = [name for path in sorted(FOLDER.glob("*.js"))
         for name in re.findall(r'^pageTest\("(.*?)"', path.read_text(), re.M)]
NEEDS_SYSCALLS = "slow calls name their system calls and wakers"
HTML = "<img src=x onerror=alert(1)>"
TEMPLATE = "int cache<std::pair<int, long>, std::allocator<int> >::get<char>(char const*) const"
GOLDEN = ["v1", "v1.4-kernel-calls", "v1.6-memory"]
PLANTED = (500, 1000, 1500)

SCRIPTS = {
    "small": ["""
        main( @10000 parse( @15000 lex( @20000 ) @30000 ) @35000 mark:"halfway"
        @40000 step( @41000 openat,-100,"/none",0[ @45000 ]=-2 @50000 )
        @60000 step( @90000 ) @100000 )
        thread:100/101 @12000 worker( @13000 step( @17000 ) @45000 )
    """, ("locate", "lex", "lexer.c", "7")],
    "gaps": ["main( @20000 work( @40000 ) @50000 gap:7 @70000 stall:5000 @100000 )",
             ("remark", "a remark")],
    "names": ["main( @10000 html( @40000 ) formula( @60000 ) control( @70000 ) @100000 )",
              ("name", "html", HTML, "html", "<script>alert(2)</script>.c"),
              ("name", "formula", "=1+cmd|'x'", "formula", "f.c"),
              ("name", "control", "a\x1b[2J\u202eb", "control", "c.c"),
              ("first-thread", "<b>bold</b>"), ("remark", "<i>remark</i>")],
    "crowd": ["+1 down( " * 3000 + "bottom( k:vfs_write( +4000 k) ) " + "+1 ) " * 3000 +
              "".join(f"thread:100/{tid} @1000 work( @5000 ) " for tid in range(1000, 3000))],
    "templates": ["@1 get( @100000000 get( @110000000 ) @200000000 get( @230000000 ) @654321000 )",
                  ("name", "get", TEMPLATE, "get", "map.h")],
    "waking": ["running main( @20000 blocked @50000 woken:101 @51000 running @100000 ) "
               "thread:100/101 running worker( @100000 )"],
    "damaged": ["main( " + "+10 work( +10 ) | " * 20 + ")"],
    "samples.weft": ["@10 sample:main/work @20 sample:main/rest @30 sample:main/work"],
    "empty.weft": [""],
}


def is_clear(weft):
    """Whether each planted call is the slowest of its bar, and the kernel reported its waker."""
    with Viewer(weft.trace) as viewer:
        buckets = viewer.get("histogram", function=viewer.function("request"))["buckets"]
    reachable = {bucket["slowest"]["start_ns"] for bucket in buckets if bucket["calls"]}
    calls = {call["call"]: call for call in weft.json("why", "request", "-n", 200)["slowest"]}
    return all(calls[number]["start_ns"] in reachable for number in PLANTED) and (
        "syscalls" not in weft.info()["sources"] or
        all(calls[number]["causes"][0]["woken_by"] for number in PLANTED[1:]))


def damage_a_chunk(path):
    content = bytearray(path.read_bytes())
    start = bytes(content[16:24]) + b"\2\0"
    chunks = [at for at in range(len(content)) if content.startswith(start, at)]
    content[chunks[11] - 1] ^= 0xff
    path.write_bytes(content)


@pytest.fixture(scope="module")
def requests(module_weft):
    """A busy machine may put another slow call in a planted one's bar. Then it records again."""
    for _ in range(10):
        module_weft.record(workload("requests", "gcc"), 1600)
        if is_clear(module_weft):
            break
    return module_weft


@pytest.fixture(scope="module")
def traces(requests, tmp_path_factory):
    paths = {name: script(Weft(tmp_path_factory.mktemp("page")), *words).trace
             for name, words in SCRIPTS.items()}
    paths["names"] = paths["names"].rename(paths["names"].with_name(f"{HTML}.weft"))
    damage_a_chunk(paths["damaged"])
    whole = requests.trace.read_bytes()
    cut_off = requests.folder / "cut-off.weft"
    cut_off.write_bytes(whole[:len(whole) // 2])
    kinds = [cut_off, *(ROOT / f"tests/golden/{name}.weft" for name in GOLDEN)]
    return {**paths, "requests": requests.trace, **{path.name: path for path in kinds}}


@pytest.fixture(scope="module")
def outcomes(traces):
    node = need_tool("node")
    need_tool("chromium")
    need(int(run([node, "--version"]).stdout[1:].split(".")[0]) >= 20, "needs Node 20")
    need_tool("npm")
    npm_tools.install()
    options = [f"--test-reporter={FOLDER / 'reporter.js'}",
               f"--test-name-pattern={os.environ.get('WEFT_PAGE_TESTS', '.')}"]
    with ExitStack() as viewers:
        addresses = {name: viewers.enter_context(Viewer(path)).address
                     for name, path in traces.items()}
        result = run([node, *options, FOLDER / "all.js"], status=None,
                     env={"WEFT_VIEWERS": json.dumps(addresses)}, timeout=900)
    assert result.stdout, result.stderr
    return {case["name"]: case for case in map(json.loads, result.stdout.splitlines())}


@pytest.mark.parametrize("name", TESTS)
def test_in_chromium(name, outcomes, requests):
    if name == NEEDS_SYSCALLS:
        need_root()
        need("syscalls" in requests.info()["sources"], "system calls cannot be recorded here",
             installable=False)
    need(not outcomes[name]["skipped"], "not in WEFT_PAGE_TESTS", installable=False)
    if outcomes[name]["failure"]:
        pytest.fail(outcomes[name]["failure"], pytrace=False)
