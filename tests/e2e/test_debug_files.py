"""Names and source lines of stripped files: debug files, MiniDebugInfo and debuginfod."""
import http.server
import lzma
import os
import pty
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import TIMEOUT_S, need, need_tool, run
from programs import build_id, split_debug_file

SOURCE = """\
#include "shared.h"
__attribute__((noinline)) static int hidden(struct shared *s) { return s->first + s->last; }
int main(int argc, char **argv) { struct shared s = { argc, -argc }; return hidden(&s); }
"""


def compile_program(weft, name="program", flags=()):
    (weft.folder / "shared.h").write_text("struct shared { int first, last; long more[4]; };\n")
    return weft.compile(SOURCE, "xray", ["-O0", "-gdwarf-4", "-Wl,--build-id", *flags], name=name)


@pytest.fixture
def stripped(weft):
    """A stripped program, and its debug file, which nothing links to it."""
    program = compile_program(weft)
    return program, split_debug_file(program, weft.folder / "elsewhere")


def listed(weft, program, *options, **run_options):
    """Return whether the static function has its name, and what weft said about names."""
    result = weft("list", *options, program, **run_options)
    said = [line for line in result.stderr.splitlines() if "debug" in line.lower()]
    return "hidden" in result.stdout.split(), "\n".join(said)


def place_of(weft, name):
    row, = (row for row in weft.report() if row["name"] == name)
    return row["file"] and Path(row["file"]).name, row["line"]


def add_mini_debug_info(program, packed):
    section = program.with_suffix(".xz")
    section.write_bytes(packed)
    run(["objcopy", f"--add-section=.gnu_debugdata={section}", program])


def test_mini_debug_info_names_functions(weft, stripped):
    program, debug_file = stripped
    assert listed(weft, program) == (False, "")
    run(["objcopy", "--strip-debug", debug_file])
    add_mini_debug_info(program, lzma.compress(debug_file.read_bytes()))
    assert listed(weft, program) == (True, "")
    weft.record(program)
    assert weft.calls()["hidden"] == 1


@pytest.mark.parametrize("spoil, cause", [
    (lambda data: lzma.compress(data)[:-40], "damaged"),
    (lambda data: data, "damaged"),
    (lambda data: lzma.compress(b""), "no 64-bit ELF"),
    (lambda data: lzma.compress(data[1:]), "no 64-bit ELF"),
    (lambda data: lzma.compress(data + bytes(128 << 20), preset=0), "limit of 128 MiB"),
], ids=["cut", "not xz", "empty", "not ELF", "huge"])
def test_bad_mini_debug_info_is_ignored_aloud(weft, stripped, spoil, cause):
    program, debug_file = stripped
    add_mini_debug_info(program, spoil(debug_file.read_bytes()))
    named, said = listed(weft, program)
    assert not named and "MiniDebugInfo" in said and cause in said


def test_the_c_library_is_named_by_its_installed_debug_file(weft):
    program = weft.compile("#include <stdlib.h>\nint main(void) { return !malloc(1); }", "gcc",
                           ["-O0"])
    libc_id = build_id(re.search(r"libc\.so\.6 => (\S+)", run(["ldd", program]).stdout)[1])
    need(Path(f"/usr/lib/debug/.build-id/{libc_id[:2]}/{libc_id[2:]}.debug").exists(),
         "libc6-dbg is not installed")
    weft.record(program, options=["-F", "*@libc"])
    file, line = place_of(weft, "_int_malloc")
    assert file == "malloc.c" and line > 1000
    assert not [name for name in weft.calls() if "+0x" in name]


def share_with_dwz(weft, link):
    """Return a program whose DWARF keeps its strings in the file `common`, known as `link`."""
    programs = [compile_program(weft, name) for name in ("program", "twin")]
    run([need_tool("dwz"), "-m", "common", "-M", link, *programs], cwd=weft.folder)
    assert b"hidden" in (weft.folder / "common").read_bytes()
    return programs[0]


def full_place_of(weft, name):
    return [(row["file"], row["line"]) for row in weft.report() if row["name"] == name]


@pytest.mark.parametrize("separate", [False, True])
def test_dwz_shared_file_is_found_from_the_file_that_names_it(weft, separate):
    program = share_with_dwz(weft, "../common" if separate else "common")
    if separate:
        debug_file = split_debug_file(program, weft.folder / ".debug/program.debug")
        run(["objcopy", f"--add-gnu-debuglink={debug_file}", program])
    weft.record(program)
    with_shared = full_place_of(weft, "hidden")
    assert with_shared == [(str(weft.folder / "program.c"), 2)]
    (weft.folder / "common").unlink()
    weft.record(program)
    assert weft.calls()["hidden"] == 1


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_gives_names_and_no_wrong_line(weft, version):
    program = compile_program(weft, flags=["-gsplit-dwarf", f"-gdwarf-{version}"])
    assert list(weft.folder.glob("*.dwo"))
    weft.record(program)
    assert place_of(weft, "hidden") == (None, None)


class Server(http.server.ThreadingHTTPServer):
    """A debuginfod on the loopback address, and an environment in which it is the only one."""

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked = {}, []
        self.pause_s = 0  # in the middle of a file
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}", "no_proxy": "*",
                    "DEBUGINFOD_CACHE_PATH": str(cache)}

    def offer(self, file, contents):
        self.files[build_id(file)] = contents.read_bytes()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = re.fullmatch(r"/buildid/(\w+)/debuginfo", self.path)[1]
        self.server.asked.append(wanted)
        self.server.may_answer.wait(TIMEOUT_S)
        body = self.server.files.get(wanted, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:len(body) // 2])
        time.sleep(self.server.pause_s)
        self.wfile.write(body[len(body) // 2:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path):
    need("libdebuginfod.so.1" in run(["/sbin/ldconfig", "-p"]).stdout, "needs libdebuginfod")
    with Server(tmp_path / "cache") as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.may_answer.set()
        running.shutdown()


def test_debuginfod_gives_names_and_lines_and_is_asked_once(weft, stripped, server):
    program, debug_file = stripped
    server.offer(program, debug_file)
    weft.record(program, env=server.env)
    assert place_of(weft, "hidden") == ("program.c", 2)
    assert listed(weft, program, env=server.env) == (True, "")
    assert server.asked == [build_id(program)]


def test_debuginfod_gives_the_file_that_dwz_shares(weft, server):
    program = share_with_dwz(weft, "/nowhere/common")
    server.offer(program, split_debug_file(program, weft.folder / "elsewhere"))
    server.offer(weft.folder / "common", weft.folder / "common")
    weft.record(program, env=server.env)
    assert full_place_of(weft, "hidden") == [(str(weft.folder / "program.c"), 2)]
    assert server.asked == [build_id(program), build_id(weft.folder / "common")]


def test_debuginfod_is_not_asked_about_a_file_with_nothing_chosen(weft, stripped, server):
    weft.record(stripped[0], options=["-F", "*@libnothing"], env=server.env)
    assert server.asked == []


def test_a_file_that_debuginfod_lacks_is_no_news(weft, stripped, server):
    assert listed(weft, stripped[0], env=server.env) == (False, "")
    assert len(server.asked) == 1


def test_another_builds_file_from_debuginfod_is_refused(weft, stripped, server):
    server.offer(stripped[0], compile_program(weft, "other", ["-Wl,--build-id=0x1234"]))
    named, said = listed(weft, stripped[0], env=server.env)
    assert not named and "build id" in said


def test_a_silent_debuginfod_is_given_up_for_the_whole_run(weft, stripped, server):
    server.may_answer.clear()
    said = weft.record("sh", "-c", f"{stripped[0]}; echo $?", env=server.env)
    assert said.stdout == "0\n" and said.stderr.count("DEBUGINFOD_TIMEOUT") == 1
    assert len(server.asked) == 1 and weft.info()["complete"]


def test_ctrl_c_ends_a_download(weft, stripped, server):
    server.may_answer.clear()
    recorder = weft.start("record", stripped[0], env={**os.environ, **server.env}, text=True,
                          stderr=subprocess.PIPE, start_new_session=True)
    while not server.asked:
        assert recorder.poll() is None
        time.sleep(0.01)
    os.killpg(recorder.pid, signal.SIGINT)
    assert "debuginfod: interrupted" in recorder.communicate(timeout=TIMEOUT_S)[1]


def test_a_long_download_shows_progress_on_a_terminal(weft, stripped, server):
    server.offer(*stripped)
    server.pause_s = 1.2
    screen, terminal = pty.openpty()
    weft("list", stripped[0], env={**server.env, "TERM": "xterm"}, stderr=terminal)
    os.close(terminal)
    assert re.search(rb"Fetching the debug file of program \d+%", os.read(screen, 4096))
    os.close(screen)


def test_libdebuginfod_is_loaded_only_when_wanted_and_missed_once(weft, stripped, server):
    assert "debuginfod" not in weft("list", stripped[0], env={"LD_DEBUG": "files"}).stderr
    (weft.folder / "libdebuginfod.so.1").write_text("not a library")
    twin = shutil.copy(stripped[0], weft.folder / "twin")
    said = weft.record("sh", "-c", f"{stripped[0]}; {twin}",
                       env={**server.env, "LD_LIBRARY_PATH": str(weft.folder)}).stderr
    assert said.count("libdebuginfod.so.1 cannot be loaded") == 1
    assert server.asked == []
