import shutil
import signal

import pytest

pytest.register_assert_rewrite("function_cases", "harness", "probing", "syscall_cases")

from guests import GUESTS  # noqa: E402
from harness import WEFT, Weft, ordinary_user, public_folder  # noqa: E402

# A job in the background, or under nohup, would pass on ignored signals to every program.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    """Debian's 6.1 has no kprobe.multi, so there is no such test."""
    items[:] = [item for item in items if "[6.1-kprobe-multi" not in item.name]


def pytest_terminal_summary(terminalreporter):
    for line in GUESTS.summary():
        terminalreporter.write_line(line)


@pytest.fixture
def weft(tmp_path):
    """weft, running in the test's own folder."""
    return Weft(tmp_path)


@pytest.fixture(scope="module")
def module_weft(tmp_path_factory):
    """weft in a folder that a module's tests share, so that they can record once."""
    return Weft(tmp_path_factory.mktemp("module"))


@pytest.fixture
def unprivileged_weft():
    """A copy of weft, running without root."""
    with public_folder() as folder:
        yield Weft(folder, shutil.copy(WEFT, folder), **ordinary_user())
