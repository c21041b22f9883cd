"""scripts/install-packages, against stand-ins for the package tools."""
import shutil

import pytest

from harness import ROOT, run


@pytest.fixture
def machine(tmp_path):
    """A PATH on which all that the build needs is present. Its apt-get only keeps a log."""
    scripts = {
        "dpkg-query": '[[ " $ABSENT " != *" $4 "* ]] && echo installed',
        "apt-get": f'echo "$*" >>{tmp_path}/log; exit "${{APT_STATUS:-0}}"',
        "sudo": 'exec "$@"',
        **dict.fromkeys(["clang", "meson", "ninja", "pkg-config", "scdoc"], ""),
    }
    for name, body in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    return tmp_path


def install(machine, status=0, **env):
    return run([ROOT / "scripts/install-packages", "build"], status=status,
               env={"PATH": str(machine), "WEFT_NO_INSTALL": "", **env})


def test_apt_is_left_alone_when_nothing_is_missing(machine):
    assert install(machine).stdout == ""
    assert not (machine / "log").exists()


def test_only_what_is_missing_is_installed(machine):
    (machine / "ninja").unlink()
    install(machine, ABSENT="libdw-dev")
    update, installing = (machine / "log").read_text().splitlines()
    assert update.endswith(" update")
    assert set(installing.split("--no-install-recommends")[1].split()) == {"libdw-dev",
                                                                           "ninja-build"}


def test_a_failed_install_names_the_remedy(machine):
    result = install(machine, status=1, ABSENT="libdw-dev", APT_STATUS="100")
    assert "apt-get install libdw-dev" in result.stderr


def test_other_distributions_are_told_the_names(machine):
    (machine / "apt-get").unlink()
    assert install(machine, ABSENT="libdw-dev").stderr.endswith("packages: libdw-dev\n")
