"""How a program links libweft-xray."""
import os
import shlex
import subprocess
from pathlib import Path

BUILD_TREE_PACKAGES = Path(__file__).resolve().parents[1] / "build/meson-uninstalled"


def xray_flags(pkg_config_folder: Path, *options: str) -> list[str]:
    """Ask pkg-config, by default for the flags that both compile and link."""
    return shlex.split(subprocess.check_output(
        ["pkg-config", *(options or ["--cflags", "--libs"]), "weft-xray"], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(pkg_config_folder)}))
