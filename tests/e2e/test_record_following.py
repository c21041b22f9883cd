"""Forks, execs, libraries and namespaces."""
import os
import shutil

import pytest

from harness import need, need_root, need_tool, run
from programs import build, of_type, snippet

PLUGIN = "__attribute__((noinline)) int plugged(int x) { return x + 1; }"


def changes(weft):
    return [(event["what"], event["pid"]) for event in of_type(weft.events(), "process")]


def test_a_script_and_its_programs_are_followed(weft):
    program = build(weft, "small")
    script = weft.folder / "script"
    script.write_text(f"#!/bin/sh\nfor i in 1 2 3; do {program} & done; wait; exec env {program}\n")
    script.chmod(0o755)
    weft.record(script)
    assert weft.calls()["small_work"] == 40
    assert weft.info()["gaps"] == []


def test_fork_exec_and_exit_are_events(weft):
    result = weft.record(snippet(weft, """
        int main(int argc, char **argv) {
            pid_t child = fork();
            if (!child) execl(argv[1], argv[1], NULL);
            printf("%d %d", getpid(), child);
            return wait(NULL) != child;
        }"""), build(weft, "small"))
    parent, child = map(int, result.stdout.split())
    assert changes(weft) == [("exec", parent), ("fork", child), ("exec", child), ("exit", child),
                             ("exit", parent)]


def test_weft_waits_for_an_orphan_and_follows_its_exec(weft):
    weft.record("sh", "-c", f"(sleep 0.2; exec {build(weft, 'small')}) & exit 4", status=4)
    assert weft.calls()["small_work"] == 10


def test_a_failed_exec_leaves_the_program_free(weft):
    result = weft.record(snippet(weft, """
        int main(void) {
            for (int i = 0; i < 50; i++) {
                if (execl("/no/such", "x", NULL) != -1 || errno != ENOENT) return 1;
                work();
            }
            char command[64];
            sprintf(command, "grep TracerPid /proc/%d/status", getpid());
            return system(command);
        }"""))
    assert result.stdout.split() == ["TracerPid:", "0"]
    assert weft.calls()["work"] == 50
    assert weft.info()["gaps"] == []


@pytest.mark.parametrize("call", [
    "execv(path, args)",
    "fexecve(open(path, O_RDONLY), args, environ)",
    "syscall(SYS_execve, path, args, environ)",
])
def test_an_exec_from_a_second_thread_is_followed(weft, call):
    weft.record(snippet(weft, f"""
        #include <sys/syscall.h>
        static void *run(void *path) {{ char *args[] = {{ path, 0 }}; {call}; exit(1); }}
        int main(int argc, char **argv) {{
            pthread_t thread;
            pthread_create(&thread, 0, run, argv[1]);
            for (;;) work();
        }}"""), build(weft, "small"))
    assert weft.calls()["small_work"] == 10
    assert weft.info()["gaps"] == []


@pytest.mark.parametrize("flags", ["CLONE_VM | CLONE_VFORK", "CLONE_VM", "CLONE_VM | CLONE_SETTLS"])
def test_a_child_that_shares_memory_has_its_own_calls(weft, flags):
    weft.record(snippet(weft, f"""
        static char stack[65536] __attribute__((aligned(16)));
        static volatile long in_child;
        TRACED void child_work(void) {{ in_child++; }}
        static int child(void *unused) {{ for (int i = 0; i < 20000; i++) child_work(); return 0; }}
        int main(void) {{
            clone(child, stack + sizeof(stack), {flags} | SIGCHLD, 0, 0, pthread_self());
            for (int i = 0; i < 30000; i++) work();
            return wait(NULL) < 0;
        }}"""))
    parent, child = (str(thread["tid"]) for thread in weft.info()["thread_list"])
    assert weft.calls("--tid", parent) == {"main": 1, "work": 30000}
    assert weft.calls("--tid", child) == {"child": 1, "child_work": 20000}


def test_a_cancelled_threads_calls_end_before_its_destructors_run(weft):
    weft.record(snippet(weft, """
        static pthread_key_t key;
        TRACED void destructor(void *value) { calls++; }
        TRACED void leave(void) { pthread_exit(0); }
        static void *run(void *value) { pthread_setspecific(key, value); leave(); abort(); }
        int main(void) {
            pthread_t thread;
            pthread_key_create(&key, destructor);
            pthread_create(&thread, 0, run, &key);
            return pthread_join(thread, 0);
        }"""), options=["-N", "main"])
    assert [(event["name"], event["how"]) for event in of_type(weft.events(), "exit")] == [
        ("leave", "unwound"), ("run", "unwound"), ("destructor", "return")]


def test_zombies_give_their_rings_back(weft):
    weft.record(snippet(weft, """
        int main(void) {
            for (int i = 0; i < 2500; i++) {
                siginfo_t ended;
                pid_t child = fork();
                if (!child) { work(); _exit(0); }
                waitid(P_PID, child, &ended, WEXITED | WNOWAIT);
            }
        }"""))
    assert weft.calls()["work"] == 2500


def test_a_library_with_sleds_is_traced_from_its_constructor(weft):
    library = weft.compile(PLUGIN + "static volatile int x;"
                           "__attribute__((constructor)) void early(void) { x = plugged(x); }",
                           flags=["-shared", "-fPIC"], name="libplug.so")
    weft.record(snippet(weft, "int plugged(int); int main(void) { return plugged(-1); }",
                        flags=[library]))
    assert weft.calls() == {"main": 1, "early": 1, "plugged": 2}


@pytest.mark.parametrize("before", [
    "",
    "if (fork()) return wait(NULL) < 0;",
    "mmap(0, 8L << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);",
], ids=["plain", "forked", "far"])
def test_a_library_loaded_again_and_again_leaks_nothing(unprivileged_weft, before):
    weft = unprivileged_weft
    library = weft.compile(PLUGIN + "char large[64 << 20];", flags=["-shared", "-fPIC"],
                           name="plug.so")
    result = weft.record(snippet(weft, f"""
        #include <dlfcn.h>
        #include <sys/mman.h>
        static void print_size(void) {{
            long pages; FILE *file = fopen("/proc/self/statm", "r");
            fscanf(file, "%ld", &pages); fclose(file); printf("%ld\\n", pages);
        }}
        int main(int argc, char **argv) {{
            {before}
            for (int i = 0; i < 40; i++) {{
                void *handle = dlopen(argv[1], RTLD_NOW);
                ((int (*)(int))dlsym(handle, "plugged"))(i);
                dlclose(handle);
                print_size();
            }}
        }}"""), library)
    sizes = result.stdout.split()
    assert sizes[2] == sizes[-1]
    assert weft.calls()["plugged"] == 40


def test_a_pid_namespace_is_followed(weft):
    need(run(["unshare", "-Urpf", "true"], status=None).returncode == 0,
         "user namespaces are not allowed", installable=False)
    program = build(weft, "crowd")
    weft.record("unshare", "-Urpf", "sh", "-c", f"{program} 2 3 10; {program} 2 3 10")
    assert weft.calls()["step"] == 120
    info = weft.info()
    assert info["gaps"] == []
    assert len({thread["tid"] for thread in info["thread_list"]}) == 16


def test_a_program_that_drops_privileges_is_followed(unprivileged_weft, weft):
    need_root()
    program = build(unprivileged_weft, "small")
    weft.record("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", program)
    assert weft.calls()["small_work"] == 10


@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["directly", "by exec"])
def test_a_set_uid_program_keeps_its_rights(unprivileged_weft, wrapper):
    need_root()
    weft = unprivileged_weft
    need(not os.statvfs(weft.folder).f_flag & os.ST_NOSUID, "the folder is nosuid", False)
    program = shutil.copy(shutil.which("id"), weft.folder)
    os.chown(program, 1, 1)
    os.chmod(program, 0o4755)
    assert weft.record(*wrapper, program, "-u").stdout == "1\n"
    assert "set-uid" in weft.info()["gaps"][0]["reason"]


def test_a_debugger_works_under_weft(weft):
    need_tool("strace")
    result = weft.record("strace", "-e", "trace=exit_group", build(weft, "small"))
    assert "exit_group(0)" in result.stderr
    assert "debugger or tracer" in weft.info()["gaps"][0]["reason"]


def test_a_program_that_may_open_nothing_is_followed(weft):
    weft.record("prlimit", "--nofile=3", build(weft, "small", flags=["-static"]))
    assert weft.calls()["small_work"] == 10
