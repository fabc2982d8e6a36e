"""Run the manual's examples, and write each one's output into the "text" block that follows it.

python pipelines/outputs.py [PAGE ...]
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(r"(```python\n(.*?)```\n)(\n```text\n.*?```\n)?", re.S)


def with_outputs(page: str) -> str:
    """Return a page with fresh outputs. Its examples share their names."""
    names: dict[str, Any] = {}

    def run(example: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example[2], names)
        return example[1] + f"\n```text\n{printed.getvalue()}```\n" * bool(example[3])

    return EXAMPLE.sub(run, page)


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("data").symlink_to(ROOT / "data")
        for path in pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
            if "```\n\n```text" in (text := path.read_text("utf-8")):
                path.write_text(with_outputs(text), "utf-8")
