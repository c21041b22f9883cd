"""The tests of the aarch64 build, beside the x86-64 one. `make test-aarch64` runs them."""
import shlex

import pytest

pytest.register_assert_rewrite("cross", "harness", "probing", "syscall_cases")

from cross import ARM_WEFT, tree  # noqa: E402
from harness import Weft, need_tool  # noqa: E402


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    """A program that runs the aarch64 build under qemu-user."""
    path = tmp_path_factory.mktemp("emulated") / "weft"
    command = shlex.join([need_tool("qemu-aarch64"), "-L", str(tree()), str(ARM_WEFT)])
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture
def weft(tmp_path):
    return Weft(tmp_path)


@pytest.fixture
def arm_weft(tmp_path, emulated):
    """The aarch64 build, in the same folder as `weft`."""
    return Weft(tmp_path, emulated)
