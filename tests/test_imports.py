"""Imports point one way."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "crosslu"
MODELS = "core chain base decoding inference"
MAY_IMPORT = {
    "core": "",
    "chain": "",
    "pretrained": "core",
    "pieces": "core pretrained",
    "decoding": "core chain",
    "base": "core evaluation.metrics",
    "inference": "core base",
    "features": MODELS,
    "crf": f"{MODELS} features align.projection evaluation.scoring",
    "neural": f"{MODELS} pieces pretrained",
    "mt": "core pretrained",
    "align": "core chain pieces pretrained",
    "transfer": f"{MODELS} align mt",
    "io": "core __version__",
    "evaluation": "crosslu core base inference __version__",
    "describing": "inference",
    "recipes": "crosslu core crf",
    "experiments": "crosslu core io evaluation recipes",
    "demo": "crosslu core",
    "cli": "crosslu core io inference describing evaluation recipes experiments demo __version__",
}


def imported(path):
    """Yield what a file imports of crosslu; the package as a whole is "crosslu"."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            assert not getattr(node, "level", 0), "imports are absolute"
            for alias in node.names:
                name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                if name.partition(".")[0] == "crosslu":
                    yield name.removeprefix("crosslu.")


@pytest.mark.parametrize(
    "path",
    sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}),
    ids=lambda path: str(path.relative_to(PACKAGE)),
)
def test_a_module_imports_only_from_below(path):
    part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    allowed = tuple(f"{name}." for name in [part, *MAY_IMPORT[part].split()])
    assert [name for name in imported(path) if not f"{name}.".startswith(allowed)] == []
