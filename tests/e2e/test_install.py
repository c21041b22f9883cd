"""An installed weft needs neither its source tree nor root. These test the last commit."""
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from bench.xray_library import xray_flags
from harness import ROOT, Weft, need, need_tool, ordinary_user, public_folder, run

# The outer make's variables and job slots must not reach the inner one.
MAKE = {"env": {"MAKEFLAGS": "", "WEFT_NO_INSTALL": "1"}, "timeout": 600}
QUICK_BUILD = "MESON_OPTIONS=-Doptimization=0 -Ddebug=false"
COMPLETIONS = {"bash": "bash-completion/completions/weft", "zsh": "zsh/vendor-completions/_weft",
               "fish": "fish/vendor_completions.d/weft.fish"}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """The sources as `make dist` packs them."""
    need((ROOT / ".git").exists(), "needs a git checkout", installable=False)
    scratch = tmp_path_factory.mktemp("sources")
    run([need_tool("git"), "clone", "--quiet", ROOT.as_uri(), scratch / "clone"])
    run(["make", "-C", scratch / "clone", "dist"], **MAKE)
    [tarball] = scratch.glob("clone/build/weft-*.tar.gz")
    run(["tar", "-xf", tarball, "-C", scratch])
    return scratch / tarball.name.removesuffix(".tar.gz")


@contextmanager
def hidden(folder):
    elsewhere = folder.rename(folder.with_name("hidden"))
    try:
        yield
    finally:
        elsewhere.rename(folder)


def assert_xray_library_works(weft, prefix):
    [package] = prefix.rglob("pkgconfig/weft-xray.pc")
    flags = xray_flags(package.parent, "--cflags", "--libs", f"--define-variable=prefix={prefix}")
    program = weft.compile(ROOT / "tests/programs/xray/counter.c", "xray",
                           ["-include", "weft/xray.h", *flags], name="counter")
    assert run([program]).stdout == "status 1 entries 20\n"
    assert "weft_xray_entry" in run(["nm", program]).stdout


@pytest.mark.parametrize("place", ["PREFIX={}/opt", "PREFIX=/opt DESTDIR={}"])
def test_installed_weft_records_and_reports(tree, place):
    with public_folder() as name, ExitStack() as stack:
        prefix = Path(name, "opt")
        run(["make", "-C", tree, "install", *place.format(name).split(), QUICK_BUILD], **MAKE)
        stack.enter_context(hidden(tree))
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
