"""What the package imports is declared and public, and none of it in a circle."""

import ast
import configparser
import graphlib
import re
import sys
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]


@cache
def imports():
    """Return the dotted names that each module imports, also inside functions."""
    found = {}
    for path in ROOT.glob("crosslu/**/*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        found[module] = {
            ".".join(filter(None, [getattr(node, "module", None), alias.name]))
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, (ast.Import, ast.ImportFrom))
            for alias in node.names
        }
    return found


def foreign():
    return {name for names in imports().values() for name in names if name[:7] != "crosslu"}


def spelling(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]*", requirement)[0].lower())


def test_every_imported_library_is_declared():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lines = setup["options"]["install_requires"] + setup["options.extras_require"]["all"]
    # Triton comes with a CUDA build of torch, in the one version that suits it.
    declared = set(map(spelling, lines.splitlines())) | {"triton"}
    makers = packages_distributions()
    libraries = {name.partition(".")[0] for name in foreign()} - sys.stdlib_module_names
    undeclared = [n for n in libraries if declared.isdisjoint(map(spelling, makers.get(n, [n])))]
    assert undeclared == []


def test_nothing_private_is_imported():
    assert [name for name in foreign() if re.search(r"(^|\.)_(?!_)", name)] == []


def test_no_modules_import_each_other():
    def module_of(name):
        return name if name in imports() else name.rpartition(".")[0]

    graph = {module: set(map(module_of, names)) for module, names in imports().items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= imports().keys()
