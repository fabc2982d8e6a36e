import os
import shutil
import subprocess
import sys
from pathlib import Path

import crosslu


def test_kernels_run_where_no_folder_can_be_written(tmp_path):
    """A file stands in the place of each cache folder, which stops even the superuser."""
    package = shutil.copytree(
        Path(crosslu.__file__).parent,
        tmp_path / "crosslu",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for path in package.rglob("__init__.py"):
        (path.parent / "__pycache__").touch()
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "CROSSLU_CACHE"], str(package / "__pycache__")
    )
    code = "import crosslu as cl; print(cl.__file__, cl.StringAligner().align([['a']], [['a']]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert printed == f"{package / '__init__.py'} [[(0, 0)]]\n"
    assert not list(tmp_path.rglob("*.nbi"))
