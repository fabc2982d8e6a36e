import json

import pytest

from crosslu.corpora.marks import write_marks
from crosslu.corpora.spans import pieces_of


@pytest.fixture
def write(tmp_path):
    """Write bytes, a text, or else a value as JSON or JSON Lines."""

    def write(name, content):
        if not isinstance(content, (str, bytes)):
            lines = name.endswith(".jsonl")
            content = (
                "\n".join(map(json.dumps, content)) if lines else json.dumps(content, indent=1)
            )
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def shown():
    """Spell each row of a corpus as "intent: text with [slot : value]"."""

    def shown(X, y):
        texts = (write_marks(pieces_of(*row)) for row in zip(X, y, strict=True))
        return [f"{f.intent}: {t}" if f.intent else t for t, f in zip(texts, y, strict=True)]

    return shown
