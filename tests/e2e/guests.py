'''One boot of each guest kernel, which the tests of all files share.

A step prepares a folder on the host, and returns a bash script to run in it as the guest's root:

    @guest_step()
    def hello(weft, kernel):
        weft.compile("int main(void) { return 0; }", "gcc")
        return "$WEFT record ./program"

That makes a fixture, and a test that takes it runs once for each kernel:

    def test_hello(hello):
        assert hello.status == 0
        assert hello.calls() == {"main": 1}

The first such test runs the steps of all the selected ones, with the kernels side by side. The
other tests wait meanwhile: a guest keeps a core busy, and its clock runs on when it has none.
'''
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Callable

import pytest

from harness import ROOT, WEFT, Weft, need_tool, run

KERNELS = ("6.1", "6.12")
BOOT_TIMEOUT_S = 180

# Each step has a control group, so that nothing it started outlives it.
DRIVER = """
mount -t cgroup2 none /sys/fs/cgroup || exit
step() {
    group=/sys/fs/cgroup/${1##*/}
    cd "$1" && mkdir $group && : >step.output || exit
    SECONDS=0
    (echo 0 >$group/cgroup.procs && exec timeout -k 5 $2 bash step.sh) >step.output 2>&1
    ending="$? $SECONDS"
    echo 1 >$group/cgroup.kill
    timeout 20 sh -c "until grep -q 'populated 0' $group/cgroup.events; do sleep 0.1; done"
    echo $ending >step.ending
}
"""


@dataclass(frozen=True)
class Step:
    prepare: Callable
    kernel: str
    timeout_s: int
    last: bool

    @property
    def name(self):
        return f"{self.prepare.__module__.removeprefix('test_')}.{self.prepare.__name__}"


class Outcome(Weft):
    """What a step left: weft in its folder, and its script's `output` and exit `status`."""

    def __init__(self, folder, step):
        super().__init__(folder)
        self.step = step
        self.kernel = step.kernel
        self.output = ""
        self.status = self.seconds = self.problem = None

    def text(self, name):
        return (self.folder / name).read_text(errors="backslashreplace")

    def prepare(self):
        self.folder.mkdir()
        try:
            (self.folder / "step.sh").write_text(self.step.prepare(Weft(self.folder), self.kernel))
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as problem:
            self.problem = problem

    def collect(self):
        """Read what the guest wrote. Return whether the step began."""
        if not (self.folder / "step.output").exists():
            return False
        self.output = self.text("step.output")
        ending = self.text("step.ending") if (self.folder / "step.ending").exists() else ""
        if ending:
            self.status, self.seconds = map(int, ending.split())
            if self.seconds >= self.step.timeout_s:
                self.fail(f"did not end in {self.step.timeout_s} s")
        return True

    def fail(self, what):
        message = f"{self.step.name} on {self.kernel} {what}\n{self.output}"
        self.problem = pytest.fail.Exception(message, pytrace=False)


def boot(folder, outcomes):
    """Run steps in one guest. Return those left over by one that ended the guest."""
    limit = BOOT_TIMEOUT_S + sum(outcome.step.timeout_s for outcome in outcomes)
    calls = [shlex.join(["step", str(outcome.folder), str(outcome.step.timeout_s)])
             for outcome in outcomes]
    script = "\n".join([f"export WEFT={shlex.quote(str(WEFT))}", DRIVER, *calls])
    guest = run([ROOT / "scripts/guest-run", "bash", "-c", script], cwd=folder, status=None,
                timeout=None, errors="backslashreplace",
                env={"GUEST_KERNEL": outcomes[0].kernel, "GUEST_RW": str(folder),
                     "GUEST_TIMEOUT": str(limit), "GUEST_CONSOLE": "1"})
    (folder / "console").write_text(guest.stderr)
    unreached = [outcome for outcome in outcomes if not outcome.collect()]
    no_progress = unreached == outcomes
    for outcome in outcomes:
        if outcome.status is None and (no_progress or outcome not in unreached):
            outcome.fail(f"lost its guest:\n{guest.stderr[-6000:]}")
    return [] if no_progress else unreached


class Guests:
    """The steps that the selected tests take, run at the first demand."""

    def __init__(self):
        self.outcomes = {}
        self.seconds = {}

    def outcome(self, step, session, tmp_path_factory):
        need_tool("qemu-system-x86_64")
        if step not in self.outcomes:
            self.run_all(selected_steps(session), tmp_path_factory)
        return self.outcomes[step]

    def run_all(self, steps, tmp_path_factory):
        folders = {kernel: tmp_path_factory.mktemp(f"guest-{kernel}-")
                   for kernel in {step.kernel for step in steps}}
        for step in sorted(steps, key=lambda step: (step.last, step.name)):
            self.outcomes[step] = Outcome(folders[step.kernel] / step.name, step)
            self.outcomes[step].prepare()
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.run_on, folders.keys(), folders.values()))

    def run_on(self, kernel, folder):
        start = time.monotonic()
        pending = [outcome for outcome in self.on(kernel) if not outcome.problem]
        while pending:
            pending = boot(folder, pending)
        self.seconds[kernel] = time.monotonic() - start

    def on(self, kernel):
        return [outcome for outcome in self.outcomes.values() if outcome.kernel == kernel]

    def summary(self):
        """Yield a line for each kernel, on where its time went."""
        for kernel, seconds in sorted(self.seconds.items()):
            steps = [f"{outcome.step.name} {outcome.seconds}" for outcome in self.on(kernel)
                     if outcome.seconds is not None]
            yield f"guest {kernel} took {seconds:.0f} s: {', '.join(steps)}"


GUESTS = Guests()


def selected_steps(session):
    return {value for item in session.items if hasattr(item, "callspec")
            for value in item.callspec.params.values() if isinstance(value, Step)}


def guest_step(kernels=KERNELS, timeout_s=180, last=False):
    """Make a fixture of a function from (weft, kernel) to a script; see the head of this file.

    A step that changes the guest for good must be `last`. Those run in the order of their names.
    A step that is skipped, fails to prepare, hangs or crashes the guest affects only its own tests.
    """
    def decorate(prepare):
        @pytest.fixture(scope="module", name=prepare.__name__, ids=lambda step: step.kernel,
                        params=[Step(prepare, kernel, timeout_s, last) for kernel in kernels])
        def fixture(request, tmp_path_factory):
            outcome = GUESTS.outcome(request.param, request.session, tmp_path_factory)
            if outcome.problem:
                raise outcome.problem
            print(f"in {outcome.folder}:\n{outcome.output}")
            return outcome
        return fixture
    return decorate
