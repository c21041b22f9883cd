"""Compiles programs, runs weft on them and reads what it says."""
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from bench.builds import BUILDS

ROOT = Path(__file__).resolve().parents[2]
WEFT = Path(os.environ.get("WEFT", ROOT / "build/weft")).resolve()
TIMEOUT_S = 60
NOBODY = 65534

# No test may reach a server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)


def need(present, reason, installable=True):
    """Skip the test unless `present`. In CI, fail it if what is missing could be installed."""
    if present:
        return
    if installable and os.environ.get("CI"):
        pytest.fail(f"CI must not skip this test: {reason}")
    pytest.skip(reason)


def need_tool(name):
    """Return the path of a program, without which the test is skipped."""
    need(shutil.which(name), f"{name} is not installed")
    return shutil.which(name)


def need_root():
    need(os.geteuid() == 0, "needs root", installable=False)


def run(command, *, status=0, timeout=TIMEOUT_S, input=None, text=True, env=None, **options):
    """Run a command to its end, and check its exit status unless `status` is None.

    `env` adds to the environment. A command that hangs is killed with all its children.
    """
    command = [str(word) for word in command]
    streams = {"stdin": subprocess.DEVNULL if input is None else subprocess.PIPE,
               "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=text, env={**os.environ, **(env or {})},
                          start_new_session=True, **{**streams, **options}) as child:
        try:
            out, err = child.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            pytest.fail(f"{command} did not end in {timeout} s")
    assert status in (None, child.returncode), f"{command} exited {child.returncode}:\n{err}"
    return subprocess.CompletedProcess(command, child.returncode, out, err)


class Weft:
    """Runs weft in one folder, where `trace.weft` and compiled programs land."""

    def __init__(self, folder, path=WEFT, **run_options):
        self.folder = Path(folder)
        self.path = path
        self.trace = self.folder / "trace.weft"
        self.run_options = {"cwd": folder, **run_options}

    def __call__(self, *arguments, **options):
        """Run `weft ARGUMENTS`, with the options of `run`."""
        return run([self.path, *arguments], **{**self.run_options, **options})

    def start(self, *arguments, **options):
        """Start `weft ARGUMENTS` and return its Popen."""
        command = [str(word) for word in (self.path, *arguments)]
        return subprocess.Popen(command, **{**self.run_options, **options})

    def compile(self, source, build="xray", flags=(), name="program", cxx=False):
        """Compile a file, or source text (C unless `cxx`), and return the program's path."""
        output = self.folder / name
        output.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, str):
            text, source = source, output.with_suffix(".cpp" if cxx else ".c")
            source.write_text(text)
        command = BUILDS[build].command(cxx=source.suffix == ".cpp", shared="-shared" in flags)
        need_tool(command[0])
        run([*command, source, *flags, "-ldl", "-lm", "-o", output], cwd=self.folder)
        return output

    def compile_bpf(self, source, name="openat"):
        """Compile a file, or source text, and return the object's path."""
        output = self.folder / f"{name}.bpf.o"
        if isinstance(source, str):
            text, source = source, output.with_suffix(".c")
            source.write_text(text)
        multiarch = run(["cc", "-print-multiarch"]).stdout.strip()
        run([need_tool("clang"), "-target", "bpf", "-O2", "-g", f"-I{ROOT}/include",
             f"-I/usr/include/{multiarch}", "-c", source, "-o", output])
        return output

    def record(self, *command, options=(), **run_options):
        return self("record", *options, "--", *command, **run_options)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--format", "json").stdout)

    def info(self, *arguments):
        return self.json("info", *arguments)

    def report(self, *arguments):
        """Return the report's rows."""
        return self.json("report", *arguments)["functions"]

    def calls(self, *arguments):
        """Return how often each name was called."""
        counts = {}
        for row in self.report(*arguments):
            counts[row["name"]] = counts.get(row["name"], 0) + row["calls"]
        return counts

    def events(self, *arguments):
        lines = self("export", "--format", "jsonl", *arguments).stdout.splitlines()
        return [json.loads(line) for line in lines]


def ordinary_user():
    """Return the options of `run` that give up root, if this process has it."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def public_folder():
    """Return a temporary directory that, unlike pytest's own, the ordinary user can work in."""
    folder = tempfile.TemporaryDirectory(prefix="weft-test-")
    if os.geteuid() == 0:
        os.chown(folder.name, NOBODY, NOBODY)
    return folder
