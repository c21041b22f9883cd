"""Programs that were never meant to be traced do the same with everything in them traced."""
import re
from pathlib import Path

import pytest

from harness import ROOT, need, need_tool, run

EVERYTHING = ["-F", "*", "-F", "*@*"]
PYTHON = "/usr/bin/python3"
SLOW_TIMEOUT_S = 600

NODE_SCRIPT = """
const { Worker } = require('worker_threads'), crypto = require('crypto'), zlib = require('zlib');
let sum = 0;
for (let i = 0; i < 2e5; i++) sum += JSON.parse(JSON.stringify({ i })).i % 7;
const recurse = () => recurse() + 1;
try { recurse(); } catch (error) { console.log(error.name); }
const packed = zlib.gzipSync('weft'.repeat(1e4));
console.log(sum, crypto.createHash('sha256').update(zlib.gunzipSync(packed)).digest('hex'));
console.log(new Intl.NumberFormat('de').format(1234.5), /(a+)+b/.test('aaaab'));
console.log(require('child_process').execSync('echo child').toString());
const wasm = new WebAssembly.Module(Buffer.from(
  '0061736d010000000105016000017f030201000503010001070501016600000a09010700417f2802000b', 'hex'));
try { new WebAssembly.Instance(wasm).exports.f(); } catch (error) { console.log(error.message); }
new Worker('require("worker_threads").parentPort.postMessage(6 * 7)', { eval: true })
  .on('message', console.log);
"""

SCRIPTS = {
    "bash": "f() { (($1 < 2)) && echo 1 || echo $(($(f $(($1 - 1))) + 1)); }; f 20;"
            "trap 'echo trapped' USR1; kill -USR1 $$; declare -A a=([x]=1); echo ${!a[@]}",
    "perl": """perl -e 'for (1..200) { eval { die "x\\n" }; $n += length $@ }
               print $n, join(",", sort { $b <=> $a } 1..50), "\\n"; fork ? wait : exit'""",
    "git": "rm -rf r; git init -q r; cd r; seq 2000 >f; git add f; git write-tree; seq 9 3000 >f;"
           "git diff --stat; git gc -q; git grep -c 7",
    "xz": "seq 30000 >n; tar --mtime=@0 -cf - n | xz -T2 | xz -d | gzip | sha256sum",
    "awk": "seq 20000 | sort -R | sort -n --parallel=2 | sed s/1/x/ | grep -E 'x.*5' |"
           "awk '{ n += length } END { print n }'",
    "gcc": "echo 'int f(int x) { return x * 7; }' | gcc -O2 -S -xc -o - -",
}


def same_as_untraced(weft, *command):
    alone = run(command, cwd=weft.folder)
    traced = weft.record(*command, options=EVERYTHING, timeout=SLOW_TIMEOUT_S)
    assert traced.stdout == alone.stdout != ""
    info = weft.info()
    assert (info["complete"], info["gaps"]) == (True, [])
    assert {module["name"] for module in info["modules"] if module["called"]} >= {"libc.so.6"}
    return traced.stdout


@pytest.mark.parametrize("tool", SCRIPTS)
def test_debians_programs(weft, tool):
    need_tool(tool)
    same_as_untraced(weft, "bash", "-c", SCRIPTS[tool])


def test_no_exit_is_missed_where_nothing_is_thrown(weft):
    same_as_untraced(weft, "sort", ROOT / "README.md")
    assert [event["name"] for event in weft.events() if event.get("how") == "unwound"] == []


def test_the_functions_that_catch_and_jump_end_where_they_end(weft):
    program = weft.compile("""#include <csetjmp>
        #include <cstdio>
        jmp_buf landing;
        int main() {
            try { throw 1; } catch (int) { puts("caught"); }
            if (!setjmp(landing)) longjmp(landing, 1);
            for (volatile int turn = 0; turn < 1000000; turn = turn + 1) continue;
            puts("landed");
        }""", "gcc", cxx=True)
    same_as_untraced(weft, program)
    exits = {event["name"]: event for event in weft.events() if event["type"] == "exit"}
    assert exits["__cxa_begin_catch"]["how"] == "return"
    assert exits["__cxa_throw"]["how"] == "unwound"
    last_puts = [event for event in weft.events() if event.get("name") == "puts"][-2]
    assert exits["__longjmp"]["time_ns"] < last_puts["time_ns"]


def test_node(weft):
    assert same_as_untraced(weft, need_tool("node"), "-e", NODE_SCRIPT).endswith("42\n")


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust_panics_and_recovers(weft, level):
    run([need_tool("rustc"), "-C", f"opt-level={level}", ROOT / "tests/programs/recover.rs"],
        cwd=weft.folder)
    assert same_as_untraced(weft, "./recover") == "100 500 true\n"
    exits = [event["how"] for event in weft.events("-F", "recover::descend")
             if event["type"] == "exit" and event["name"] == "recover::descend"]
    assert exits == ["unwound"] * 500


def test_ocaml_catches_its_stack_overflow(weft):
    (weft.folder / "deep.ml").write_text("""let rec dive n = 1 + dive (n + 1)
        let () = try ignore (dive 0) with Stack_overflow -> print_endline "caught" """)
    run([need_tool("ocamlopt"), "deep.ml", "-o", "deep"], cwd=weft.folder)
    assert same_as_untraced(weft, "./deep") == "caught\n"


def test_ada_turns_a_fault_into_an_exception(weft):
    (weft.folder / "fault.adb").write_text("""with Ada.Text_IO; with Ada.Unchecked_Conversion;
        procedure Fault is
           type Pointer is access all Integer;
           function To_Pointer is new Ada.Unchecked_Conversion (Long_Integer, Pointer);
           function Load (From : Pointer) return Integer is (From.all);
           pragma Machine_Attribute (Load, "noipa");
        begin
           Ada.Text_IO.Put_Line (Integer'Image (Load (To_Pointer (8))));
        exception
           when others => Ada.Text_IO.Put_Line ("caught");
        end Fault;""")
    run([need_tool("gnatmake"), "-O2", "-gnatp", "fault.adb"], cwd=weft.folder)
    assert same_as_untraced(weft, "./fault") == "caught\n"


def test_cxx_throws_from_a_fault(weft):
    program = weft.compile("""#include <csignal>
        #include <cstdio>
        __attribute__((noipa)) int load(int *from) { return *from; }
        int main(int, char **argv) {
            struct sigaction action = {};
            action.sa_handler = [](int) { throw 1; };
            action.sa_flags = SA_NODEFER;
            sigaction(SIGSEGV, &action, nullptr);
            try { return **(volatile char **)argv[1]; } catch (int) { puts("here"); }
            try { return load(nullptr); } catch (int) { puts("beneath"); }
        }""", "gcc", ["-fnon-call-exceptions"], cxx=True)
    assert same_as_untraced(weft, program) == "here\nbeneath\n"


def test_go_runs_on_while_its_c_is_traced(weft):
    (weft.folder / "mixed.go").write_text("""package main
        // #include <stdio.h>
        // __attribute__((noinline)) int twice(int x) { __asm__ volatile(""); return 2 * x; }
        import "C"
        func dive(left int) int { if left == 0 { return int(C.twice(21)) }; return dive(left - 1) }
        func main() { done := make(chan int)
            for i := 0; i < 20; i++ { go func(depth int) { done <- dive(depth) }(i * 500) }
            for i := 0; i < 20; i++ { if <-done != 42 { return } }
            C.puts(C.CString("ok")); C.fflush(nil) }""")
    run([need_tool("go"), "build", "mixed.go"], cwd=weft.folder, timeout=SLOW_TIMEOUT_S)
    same_as_untraced(weft, "./mixed")
    assert weft.calls()["twice"] == 20


def test_pythons_own_tests(weft):
    need(list(Path("/usr/lib").glob("python3*/test/test_struct.py")),
         "Python's test suite is not installed")
    command = [PYTHON, "-m", "test", "-v", "test_struct", "test_generators", "test_exceptions",
               "test_thread", "test_fork1", "test_re", "test_cmath", "test_mmap", "test_posix"]

    def outcomes(result):
        return re.findall(r" \.\.\. (ok|skipped|FAIL|ERROR)", result.stdout)

    alone = outcomes(run(command, cwd=weft.folder, status=None, timeout=SLOW_TIMEOUT_S))
    traced = weft.record(*command, options=EVERYTHING, status=None, timeout=SLOW_TIMEOUT_S)
    assert outcomes(traced) == alone
    assert alone.count("ok") > 400
    assert weft.info()["lost"] == 0
