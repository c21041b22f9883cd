"""`weft trace` and strace see the same calls in the same order, with equal paths and results."""
import re
import sys

import pytest

from harness import ROOT, need_root, need_tool, run
from live_lines import calls, trace

TAKE_A_PATH = set("""access chdir creat execve faccessat faccessat2 fchmodat fchownat getcwd lstat
    mkdir mkdirat newfstatat open openat readlink readlinkat stat statfs statx unlink unlinkat
    """.split())
TAKE_TWO_PATHS = set("link linkat rename renameat renameat2 symlink symlinkat".split())
GIVE_AN_ID = set("clone clone3 getpid getppid gettid set_tid_address vfork wait4".split())
SAME_EVERY_TIME = {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "GIT_OPTIONAL_LOCKS": "0",
                   "GIT_CONFIG_GLOBAL": "/dev/null"}


def essence(text):
    """Return the name, the paths and the result of a call in either tool's words."""
    name, arguments, result, error = re.fullmatch(r"(\w+)\((.*)\) += (\S+) ?(E[A-Z]+)?.*",
                                                  text).groups()
    count = 2 if name in TAKE_TWO_PATHS else name in TAKE_A_PATH
    paths = re.findall(r'"((?:[^"\\]|\\.)*)"', arguments)[:count]
    if error or result == "?":
        return name, paths, error or result
    number = int(result, 8 if re.fullmatch(r"0\d+", result) else 0)
    return name, paths, number > 0 if name in GIVE_AN_ID else number


def assert_agreement(weft, *command, between=lambda: None):
    """Return what the processes called, in the order of their births."""
    need_root()
    # Without random addresses, even the results of mmap agree.
    command = [need_tool("setarch"), "-R", *command]
    logs = weft.folder / "strace"
    logs.mkdir()
    run([need_tool("strace"), "-ff", "-o", logs / "pid", *command], cwd=weft.folder,
        env=SAME_EVERY_TIME)
    theirs = [[essence(text) for text in log.read_text().splitlines() if text[0] not in "+-"]
              for log in sorted(logs.iterdir(), key=lambda log: int(log.suffix[1:]))]
    between()
    lines = calls(trace(weft, *command, env=SAME_EVERY_TIME))
    ours = [[essence(line.text) for line in lines if line.tid == tid]
            for tid in sorted({line.tid for line in lines})]
    assert len(ours) == len(theirs)
    for our_calls, their_calls in zip(ours, theirs):
        # Only the first exec runs with random addresses, up to its own exec.
        start = max(i for i, call in enumerate(their_calls) if i == 0 or call[0] == "personality")
        assert [call[:2] for call in our_calls] == [call[:2] for call in their_calls]
        assert our_calls[start:] == their_calls[start:]
    return ours


@pytest.fixture
def tree(weft):
    folder = weft.folder / "tree"
    for number in range(20):
        path = folder / f"part{number % 3}" / f"file {number}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("words\n" * 100 * number)
    (folder / "link").symlink_to("part0")
    return folder


def test_tar_packing(weft, tree):
    tar, = assert_agreement(weft, need_tool("tar"), "cf", "tree.tar", "tree")
    assert sum(name == "openat" and paths[0].startswith("file ") for name, paths, _ in tar) >= 19


def test_tar_unpacking(weft, tree):
    def remove_tree():
        run(["rm", "-r", tree])

    run([need_tool("tar"), "cf", "tree.tar", "tree"], cwd=weft.folder)
    remove_tree()
    tar, = assert_agreement(weft, "tar", "xf", "tree.tar", between=remove_tree)
    assert ("symlinkat", ["part0", "tree/link"], 0) in tar


@pytest.mark.parametrize("arguments", [["status"], ["log", "--stat"]])
def test_git(weft, tree, arguments):
    git = [need_tool("git"), "-C", tree, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for step in ["init"], ["add", "."], ["commit", "-m", "Start"]:
        run([*git, *step], env=SAME_EVERY_TIME)
    process, = assert_agreement(weft, *git, *arguments)
    assert ("chdir", [str(tree)], 0) in process


def test_python(weft, tree):
    script = "import json, os; print(json.dumps(list(os.walk('tree'))))"
    (tree / "walk.py").write_text(script)
    python, = assert_agreement(weft, sys.executable, "tree/walk.py")
    assert ("openat", ["tree/part2"], 3) in python


def test_a_loopback_client_and_server(weft):
    program = weft.compile(ROOT / "tests/programs/loopback.c", "gcc")
    server, client = assert_agreement(weft, program)
    assert ("sendmsg", [], 4) in server and ("connect", [], 0) in client
    text = (weft.folder / "lines").read_text()
    port, = set(re.findall(r"getsockname\(.*127\.0\.0\.1\D+(\d+)", text))
    assert re.search(rf"connect\(.*127\.0\.0\.1\D+{port}\b", text)
    assert re.search(r'recvfrom\(.*"ping"', text) and re.search(r'sendmsg\(.*"pong"', text)
