import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

SHARED_MEMORY = 99 * 1024  # What the smallest supported GPU gives one block.


@pytest.mark.slow
def test_the_kernels_compile():
    pytest.importorskip("triton")
    program = Path(__file__).with_name("compile_kernels.py")
    cases = ["80,2,9", "80,300,512", "90,20,121"]  # Compute capability, rows and tags.
    output = subprocess.check_output(
        [sys.executable, program, *cases], env=os.environ | {"TRITON_INTERPRET": "0"}, text=True
    )
    rows = [line.split() for line in output.splitlines()]
    counts = Counter(name for name, _, _ in rows)
    assert counts.keys() == {"prepare", "sweep", "token_gradients", "table_gradients", "viterbi"}
    assert min(counts.values()) >= len(cases)
    assert all(int(size) > 0 and int(shared) <= SHARED_MEMORY for _, size, shared in rows)
