"""Includes point the way that docs/architecture.md says."""
import re
from graphlib import TopologicalSorter
from pathlib import PurePath

from harness import ROOT

SOURCES = ROOT / "src"
INCLUDES = {(path.parent.relative_to(SOURCES), PurePath(name).parent)
            for path in SOURCES.rglob("*.[ch]")
            for name in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.M)
            if (SOURCES / name).exists()}


def test_a_layer_includes_only_those_above_it():
    layers = re.findall(r"^\| `src/(\w+)`", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert sorted(layers) == sorted(path.name for path in SOURCES.iterdir())
    assert [(user, used) for user, used in INCLUDES
            if layers.index(used.parts[0]) > layers.index(user.parts[0])] == []


def test_the_folders_inside_a_layer_make_no_circle():
    """A layer's own files hold both its interface and what drives its folders, so they stay out."""
    order = TopologicalSorter()
    for user, used in INCLUDES:
        if min(len(user.parts), len(used.parts)) > 1 and user.parts[:2] != used.parts[:2]:
            order.add(user.parts[:2], used.parts[:2])
    assert len(list(order.static_order())) > 10
