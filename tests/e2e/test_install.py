"""An installed weft needs neither its source tree nor root. These test the last commit."""
import shutil
from pathlib import Path

import pytest

from bench.xray_library import xray_flags
from harness import ROOT, Weft, need, need_tool, ordinary_user, public_folder, run

# The outer make's variables and job slots must not reach the inner one.
MAKE = {"env": {"MAKEFLAGS": "", "WEFT_NO_INSTALL": "1"}, "timeout": 600}
QUICK_BUILD = "MESON_OPTIONS=-Doptimization=0 -Ddebug=false"
COMPLETIONS = {"bash": "bash-completion/completions/weft", "zsh": "zsh/vendor-completions/_weft",
               "fish": "fish/vendor_completions.d/weft.fish"}


def clone(folder):
    need((ROOT / ".git").exists(), "needs a git checkout", installable=False)
    run([need_tool("git"), "clone", "--quiet", ROOT.as_uri(), folder / "clone"])
    return folder / "clone"


def install_from_clone(scratch, target):
    run(["make", "-C", clone(scratch), "install", f"PREFIX={target}/opt", QUICK_BUILD], **MAKE)


def install_from_tarball(scratch, target):
    """Stages with DESTDIR, as a packager does."""
    run(["make", "-C", clone(scratch), "dist"], **MAKE)
    [tarball] = scratch.glob("clone/build/weft-*.tar.gz")
    run(["tar", "-xf", tarball, "-C", scratch])
    tree = scratch / tarball.name.removesuffix(".tar.gz")
    run(["make", "-C", tree, "install", "PREFIX=/opt", f"DESTDIR={target}", QUICK_BUILD], **MAKE)


def assert_xray_library_works(weft, prefix):
    [package] = prefix.rglob("pkgconfig/weft-xray.pc")
    flags = xray_flags(package.parent, "--cflags", "--libs", f"--define-variable=prefix={prefix}")
    program = weft.compile(ROOT / "tests/programs/xray/counter.c", "xray",
                           ["-include", "weft/xray.h", *flags], name="counter")
    assert run([program]).stdout == "status 1 entries 20\n"
    assert "weft_xray_entry" in run(["nm", program]).stdout


@pytest.mark.parametrize("install", [install_from_clone, install_from_tarball])
def test_installed_weft_records_and_reports(tmp_path, install):
    with public_folder() as name:
        prefix = Path(name, "opt")
        install(tmp_path, name)
        shutil.rmtree(tmp_path)
        weft = Weft(name, prefix / "bin/weft", **ordinary_user())

        weft.record(weft.compile(ROOT / "tests/programs/small.c", "gcc"))

        assert weft.calls()["small_work"] == 10
        assert "small_work" in weft("report").stdout
        assert weft.trace.stat().st_uid != 0
        pages = {page.stem for page in (ROOT / "docs/man").glob("*.scd")}
        assert {page.name for page in (prefix / "share/man/man1").iterdir()} == pages
        headers = {header.name for header in (ROOT / "include/weft").iterdir()}
        assert {header.name for header in (prefix / "include/weft").iterdir()} == headers
        for shell, place in COMPLETIONS.items():
            assert (prefix / "share" / place).read_text() == weft("completion", shell).stdout
        assert_xray_library_works(weft, prefix)
