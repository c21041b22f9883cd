"""A process's files are found as it sees them, by root and by an ordinary user."""
import os
import re
import shutil

import pytest

from harness import NOBODY, WEFT, Weft, need, need_root, ordinary_user, public_folder, run
from programs import build_id, snippet, split_debug_file

LOADER = "/lib64/ld-linux-x86-64.so.2"

# `host HOW PATH` loads a library in one of several ways, and calls its `plugin`.
HOST = r"""
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
static void *load_descriptor(int fd) {
    char path[40];
    sprintf(path, "/proc/self/fd/%d", fd);
    return dlopen(path, RTLD_NOW);
}
static void *load(const char *how, const char *path) {
    if (!strcmp(how, "dlmopen"))
        return dlopen(path, RTLD_NOW) ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW) : NULL;
    int fd = open(path, O_RDONLY), copy = memfd_create("libcopy.so", 0);
    if (!strcmp(how, "memfd"))
        return sendfile(copy, fd, NULL, 1 << 24) > 0 ? load_descriptor(copy) : NULL;
    if (!strcmp(how, "delete-first"))
        return unlink(path) ? NULL : load_descriptor(fd);
    close(fd);
    void *library = dlopen(path, RTLD_NOW);
    if (!strcmp(how, "delete-after") && unlink(path))
        return NULL;
    if (!strcmp(how, "drop-root") && setuid(65534))
        return NULL;
    return library;
}
int main(int argc, char **argv) {
    void (*plugin)(void) = dlsym(load(argv[1], argv[2]), "plugin");
    dlopen("libresolv.so.2", RTLD_NOW); // makes weft look at the mappings again
    work();
    plugin();
    return 0;
}
"""


@pytest.fixture(scope="module")
def built(module_weft):
    """The host, and two libraries that differ in the name of their inner function."""
    snippet(module_weft, HOST, flags=["-g", "-Wl,--build-id"], name="host")
    for name in ("inside", "outside"):
        module_weft.compile(f"static volatile int calls;\n"
                            f"__attribute__((noinline)) static void {name}(void) {{ calls++; }}\n"
                            f"void plugin(void) {{ {name}(); calls++; }}",
                            flags=["-g", "-shared", "-fPIC", "-Wl,--build-id"],
                            name=f"lib{name}.so")
    return module_weft.folder


@pytest.fixture(params=["root", "user"])
def weft(request, built):
    """weft as root or as an ordinary user, in a folder with copies of the programs."""
    as_root = request.param == "root"
    if as_root:
        need_root()
    with public_folder() as folder:
        weft = Weft(folder, shutil.copy(WEFT, folder), **({} if as_root else ordinary_user()))
        weft.unshare = ["unshare", "--mount", *([] if as_root else ["--map-root-user"])]
        for name in ("host", "libinside.so", "liboutside.so"):
            shutil.copy(built / name, folder)
        yield weft


only_as_root = pytest.mark.parametrize("weft", ["root"], indirect=True)
CHOICE = ["-F", "work", "-F", "*side@*", "-F", "plugin@*"]


def record_in_namespace(weft, script, ability="true"):
    able = run([*weft.unshare, "sh", "-ec", ability], status=None, **weft.run_options)
    need(able.returncode == 0, f"needs a mount namespace: {able.stderr}", installable=False)
    weft.record(*weft.unshare, "sh", "-ec", script, options=CHOICE,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})


def check_traced(weft, path=None):
    assert weft.calls() == {"work": 1, "plugin": 1, "inside": 1}
    info = weft.info()
    assert [gap for gap in info["gaps"] if "/mount ran untraced" not in gap["reason"]] == []
    assert path is None or str(path) in [module["path"] for module in info["modules"]]


def line_of_inside(weft):
    return next(row["line"] for row in weft.report() if row["name"] == "inside")


def make_root(weft):
    """Return a folder that holds /host, /libplugin.so and what they need."""
    root = weft.folder / "root"
    for path in re.findall(r"(/\S+) \(", run(["ldd", weft.folder / "host"]).stdout):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    shutil.copy(weft.folder / "host", root)
    shutil.copy(weft.folder / "libinside.so", root / "libplugin.so")
    (root / "old").mkdir()
    return root


ENTER_ROOT = {
    "chroot": "exec chroot root /host dlopen /libplugin.so",
    "pivot_root": "mount --bind root root; cd root; pivot_root . old; "
                  "exec /host dlopen /libplugin.so",
}


def debug_path(root, file):
    identity = build_id(file)
    return root / f".build-id/{identity[:2]}/{identity[2:]}.debug"


def test_a_private_mount_over_a_library(weft):
    record_in_namespace(weft, "mount --bind libinside.so liboutside.so; "
                              "./host dlopen ./liboutside.so")
    check_traced(weft, weft.folder / "liboutside.so")


@pytest.mark.parametrize("how", ENTER_ROOT)
def test_another_root_with_its_own_debug_file(weft, how):
    root = make_root(weft)
    split_debug_file(root / "libplugin.so", root / "real.debug")
    link = debug_path(root / "usr/lib/debug", root / "libplugin.so")
    link.parent.mkdir(parents=True)
    link.symlink_to("/real.debug")
    record_in_namespace(weft, ENTER_ROOT[how])
    check_traced(weft, "/libplugin.so")
    assert line_of_inside(weft) == 2


def test_a_debug_file_is_then_sought_on_the_host(weft):
    """weft's own /usr/lib/debug is a private mount here, so the machine's is left alone."""
    need(os.path.isdir("/usr/lib/debug"), "libc6-dbg is not installed")
    need(run([*weft.unshare, "true"], status=None, **weft.run_options).returncode == 0,
         "needs a mount namespace", installable=False)
    library = make_root(weft) / "libplugin.so"
    split_debug_file(library, debug_path(weft.folder / "debug", library))
    run([*weft.unshare, "sh", "-ec", 'mount --bind debug /usr/lib/debug; exec "$@"', "sh",
         weft.path, "record", *CHOICE, "/usr/sbin/chroot", "root", "/host", "dlopen",
         "/libplugin.so"], **weft.run_options)
    check_traced(weft, "/libplugin.so")
    assert line_of_inside(weft) == 2


def test_overlayfs(weft):
    mount = ("mkdir -p layers; mount -t tmpfs none layers; cd layers; mkdir low up work all; "
             "cp ../host low; cp ../liboutside.so low/libplugin.so; "
             "mount -t overlay -o lowerdir=low,upperdir=up,workdir=work none all")
    record_in_namespace(weft, f"{mount}; cp ../libinside.so all/libplugin.so; "
                              "all/host dlopen all/libplugin.so", ability=mount)
    check_traced(weft, weft.folder / "layers/all/libplugin.so")
    assert line_of_inside(weft) == 2


@pytest.mark.parametrize("how", ["delete-after", "delete-first", "memfd", "dlmopen"])
def test_other_ways_to_load_a_library(weft, how):
    weft.record("./host", how, "./libinside.so", options=CHOICE)
    check_traced(weft)
    assert line_of_inside(weft) == 2


@pytest.mark.parametrize("name", ["two words", "two\nlines", "back\\012slash", "it (deleted)"])
def test_odd_paths(weft, name):
    folder = weft.folder / name
    folder.mkdir()
    shutil.copy(weft.folder / "host", folder / f"a {name}")
    library = shutil.copy(weft.folder / "libinside.so", folder / name)
    weft.record(folder / f"a {name}", "dlopen", library, options=CHOICE)
    check_traced(weft, library)


@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"]], ids=["pie", "fixed"])
def test_a_program_started_through_the_loader_is_the_executable(weft, flags):
    program = snippet(weft, "int main(void) { work(); return 0; }", flags=flags)
    weft.record(LOADER, program, options=["-F", "*"])
    assert {row["module"] for row in weft.report()} == {"program"}
    assert weft.calls("-F", "main", "-F", "work") == {"main": 1, "work": 1}


@only_as_root
def test_a_library_stays_traced_when_the_program_can_no_longer_read_it(weft):
    (weft.folder / "libinside.so").chmod(0o600)
    weft.record("./host", "drop-root", "./libinside.so", options=CHOICE)
    check_traced(weft)
    assert line_of_inside(weft) == 2


def test_a_library_that_the_programs_user_cannot_read_is_a_gap(weft):
    program = snippet(weft, """
        #include <dlfcn.h>
        #include <sys/mman.h>
        #include <sys/stat.h>
        int main(void) {
            int fd = open("mine.so", O_RDONLY);
            void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
            if (code == MAP_FAILED || fchmod(fd, 0))
                return 1;
            dlopen("libresolv.so.2", RTLD_NOW);
            work();
            return 0;
        }""")
    user = [] if "user" in weft.run_options or os.geteuid() else ["--user", NOBODY]
    weft.record("sh", "-c", f"cp libinside.so mine.so; {program}", options=[*CHOICE, *user])
    assert weft.calls() == {"work": 1}
    gap, = weft.info()["gaps"]
    assert "mine.so: Permission denied" in gap["reason"]


@only_as_root
def test_root_reads_no_debug_file_that_the_programs_user_cannot(weft):
    library = weft.folder / "libinside.so"
    debug_file = split_debug_file(library, weft.folder / "inside.debug")
    run(["objcopy", f"--add-gnu-debuglink={debug_file}", library])
    for mode, named in [(0o644, True), (0o600, False)]:
        debug_file.chmod(mode)
        weft.record("./host", "dlopen", library, options=[*CHOICE, "--user", NOBODY])
        assert ("inside" in weft.calls()) == named
