import os
import subprocess
import sys
from pathlib import Path

import pytest

SHARED_MEMORY = 99 * 1024  # What the smallest supported GPU gives one block.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("capability", "batch", "n_tags"), [(80, 2, 9), (80, 300, 512), (90, 20, 121)]
)
def test_the_kernels_compile(capability, batch, n_tags):
    pytest.importorskip("triton")
    program = Path(__file__).with_name("compile_kernels.py")
    output = subprocess.check_output(
        [sys.executable, program, str(capability), str(batch), str(n_tags)],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        text=True,
    )
    rows = [line.split() for line in output.splitlines()]
    names = {name for name, _, _ in rows}
    assert names == {"prepare", "sweep", "token_gradients", "table_gradients", "viterbi"}
    assert all(int(size) > 0 and int(shared) <= SHARED_MEMORY for _, size, shared in rows)
