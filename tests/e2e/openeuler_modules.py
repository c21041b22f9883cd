"""Builds the module that stands in for openEuler's SPE driver, for the guests' kernel."""
import os
import shutil
import tempfile
from pathlib import Path

from bench.workload_cache import cached
from harness import ROOT, need_tool, run

KERNEL = "6.1"
SOURCES = ROOT / "tests/programs/openeuler"
LAYOUTS = ("2024", "2024_example", "6_6", "later_6_6", "later_6_6_unnamed")
TREE = Path(os.environ.get("GUEST_TREE")
            or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            / "weft-guest/x86_64")
TIMEOUT_S = 300


def unpacked_release():
    """Return the release that guests boot, or None before the first of them."""
    images = "\n".join(image.name for image in TREE.glob(f"boot/vmlinuz-{KERNEL}.*"))
    newest = run(["sort", "--version-sort"], input=images).stdout.split()[-1:]
    return newest[0].removeprefix("vmlinuz-") if newest else None


def read_kernel_types():
    return run([ROOT / "scripts/guest-run", "cat", "/sys/kernel/btf/vmlinux"], text=False,
               timeout=None, env={"GUEST_KERNEL": KERNEL, "GUEST_TIMEOUT": str(TIMEOUT_S)}).stdout


def unpack_headers(release, folder):
    """Return the words that run the kernel's own make."""
    common = f"linux-headers-{release.removesuffix('-amd64')}-common"
    run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", f"linux-headers-{release}",
         common, f"linux-kbuild-{KERNEL}"], cwd=folder, timeout=TIMEOUT_S)
    for package in folder.glob("*.deb"):
        run(["dpkg-deb", "-x", package, folder], timeout=TIMEOUT_S)
    return [need_tool("make"), "-f", folder / "usr/src" / common / "Makefile",
            "-C", folder / f"usr/src/linux-headers-{release}", "CC=gcc", f"-j{os.cpu_count()}"]


def build(products, release, kernel_types):
    with tempfile.TemporaryDirectory(dir=products.parent) as scratch:
        scratch = Path(scratch)
        make = unpack_headers(release, scratch)
        folder = shutil.copytree(SOURCES, scratch / "module")
        for layout in LAYOUTS:
            (folder / f"spe_{layout}.c").write_text(
                f'#define LAYOUT_{layout.upper()}\n#include "fake_spe.ko.c"\n')
        objects = " ".join(f"spe_{layout}.o" for layout in LAYOUTS)
        (folder / "Kbuild").write_text(f"obj-m := {objects}\nccflags-y := -I$(src) -Werror\n")
        run([*make, f"M={folder}", "modules"], timeout=TIMEOUT_S, env={"MAKEFLAGS": ""})
        (scratch / "types").write_bytes(kernel_types)
        products.mkdir()
        for layout in LAYOUTS:
            module = folder / f"spe_{layout}.ko"
            run(["strip", "--strip-debug", module, "-o", products / f"{layout}.bare.ko"])
            run([need_tool("pahole"), "--btf_encode", "--btf_base", scratch / "types", module])
            run(["strip", "--strip-debug", module, "-o", products / f"{layout}.btf.ko"])


def modules():
    """Return the folder of LAYOUT.btf.ko and LAYOUT.bare.ko, which load as spe_LAYOUT."""
    # The guest that tells the kernel's types also unpacks the kernel.
    kernel_types = None if unpacked_release() else read_kernel_types()
    release = unpacked_release()
    sources = [path.read_text() for path in sorted(SOURCES.iterdir()) if path.name != "firer.c"]
    return cached("openeuler-modules", [release, Path(__file__).read_text(), *sources],
                  lambda products: build(products, release, kernel_types or read_kernel_types()))
