"""The Debian package of the last commit installs, and runs the README's examples.

It is installed over copies of the system's folders that only these tests see.
"""
import re
import shlex
import signal
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest

from attaching import eventually
from harness import ROOT, TIMEOUT_S, Weft, need, need_root, need_tool, public_folder, run

EXAMPLES = [line.partition("  #")[0].strip()
            for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
            for line in block.splitlines() if re.match("(sudo )?weft ", line)]

QUICK_BUILD = {"MAKEFLAGS": "", "WEFT_NO_INSTALL": "1", "DEB_BUILD_OPTIONS": "noopt",
               "DEB_CFLAGS_STRIP": "-g"}

OVERLAY = """
    set -e
    mount -t tmpfs none "$1"
    for folder in usr etc var; do
        mkdir "$1/$folder" "$1/$folder.work"
        mount -t overlay none -o "lowerdir=/$folder,upperdir=$1/$folder,workdir=$1/$folder.work" \
            "/$folder"
    done
    mount -t tmpfs none "$2"
    echo ready
    read -r
"""


class Machine:
    """A mount namespace in which the checkout is hidden."""

    def __init__(self, pid, folder):
        self.folder = folder
        self.enter = ["nsenter", f"--target={pid}", "--mount", f"--wdns={folder}", "env", "-i",
                      "PATH=/usr/sbin:/usr/bin", "BROWSER=true", "bash", "-c"]

    def __call__(self, line, **options):
        return run([*self.enter, line], **options)

    @contextmanager
    def running(self, line):
        with subprocess.Popen([*self.enter, f"exec {line}"], stdout=subprocess.PIPE,
                              text=True) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGTERM)
                process.wait(TIMEOUT_S)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    need((ROOT / ".git").exists(), "needs a git checkout", installable=False)
    need_tool("dh")
    clone = tmp_path_factory.mktemp("package") / "clone"
    run(["git", "clone", "--quiet", ROOT.as_uri(), clone])
    run(["make", "-C", clone, "deb"], env=QUICK_BUILD, timeout=900)
    [made] = clone.glob("weft_*.deb")
    return made


@pytest.fixture(scope="module")
def machine(package, tmp_path_factory):
    need_root()
    holding = ["unshare", "--mount", "bash", "-c", OVERLAY, "-", tmp_path_factory.mktemp("upper"),
               ROOT]
    with public_folder() as folder, subprocess.Popen(
            holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/") as holder:
        need(holder.stdout.readline(), "cannot mount an overlay", installable=False)
        inside = Machine(holder.pid, folder)
        run(["cp", package, folder])
        inside("apt install --yes ./weft_*.deb", timeout=300)
        for name in ("program", "server"):
            Weft(folder).compile(ROOT / "bench/workloads/requests.c", "gcc", name=name)
        yield inside


def test_it_depends_on_the_library_that_the_viewer_loads(package):
    assert "libmicrohttpd12" in run(["dpkg-deb", "--field", package, "Depends"]).stdout


def test_it_holds_the_manual_the_headers_and_the_completions(machine):
    files = machine("dpkg --listfiles weft").stdout.split()
    wanted = ["/usr/bin/weft", "/usr/share/bash-completion/completions/weft",
              "/usr/share/zsh/vendor-completions/_weft",
              "/usr/share/fish/vendor_completions.d/weft.fish",
              *(f"/usr/share/man/man1/{page.stem}.gz" for page in ROOT.glob("docs/man/*.scd")),
              *(f"/usr/share/doc/weft/docs/{page.name}" for page in ROOT.glob("docs/*.md")),
              *(f"/usr/include/weft/{header.name}" for header in ROOT.glob("include/weft/*"))]
    assert [path for path in wanted if path not in files] == []


def run_on_a_live_process(machine, line):
    if line.startswith("weft ctl"):
        with machine.running("weft record -o live.weft ./server 100000") as recorder:
            eventually(lambda: machine(f"weft ctl {recorder.pid} status",
                                       status=None).returncode == 0)
            return machine(line.replace("PID", str(recorder.pid)))
    with machine.running("./server 100000") as server:
        eventually(lambda: open(f"/proc/{server.pid}/comm").read() == "server\n")
        return machine(re.sub(r"-d \S+", "-d 300ms", line).replace("PID", str(server.pid)))


def run_viewer(machine, line):
    with machine.running(f"{line} --no-open") as server:
        page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            server.stdout.readline().strip(), timeout=TIMEOUT_S)
        assert b"<canvas" in page.read()
    assert server.returncode == 0


# Wide kernel probes are for guests, which have their own tests of this line.
@pytest.mark.parametrize("line", [line for line in EXAMPLES if " -k " not in line])
def test_an_example_of_the_readme_runs(machine, line):
    line = line.removeprefix("sudo ")
    words = shlex.split(line)
    if words[1] not in ("record", "trace", "ctl"):
        machine("test -e old.weft || weft record -o old.weft ./server 200; "
                "for name in trace new; do cp old.weft $name.weft; done")
    if "perf.data" in words:
        machine(f"{need_tool('perf')} record -N -o perf.data -e cpu-clock:u ./program 200")
    if "PID" in words:
        run_on_a_live_process(machine, line)
    elif words[1] == "view":
        run_viewer(machine, line)
    elif "pt" in words:
        result = machine(line, status=None)
        assert result.returncode == 0 or "Intel PT" in result.stderr
    else:
        machine(line)
