"""A parse or an error for each text, so that one bad text costs one answer."""

import re
from collections.abc import Sequence
from datetime import datetime

from crosslu.core.errors import CrossluError
from crosslu.core.parse import Parse
from crosslu.core.protocols import Model
from crosslu.tagger.inference import parse

Outcome = Parse | CrossluError

# The row of a text that was parsed alone would mean nothing to the caller.
_ROW = re.compile(r"^(?:\w+, row 0:|Row 0) ")


def parse_each(
    model: Model,
    texts: Sequence[str],
    lang: str | None = None,
    accept: float = 0.95,
    now: datetime | None = None,
) -> list[Outcome]:
    """Parse texts as one batch, and halve a batch that fails until each fault stands alone."""
    try:
        return [*parse(model, texts, lang, now=now, accept=accept)] if texts else []
    except CrossluError as error:
        if len(texts) == 1:
            return [type(error)(_ROW.sub("", str(error)))]
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    return [outcome for half in halves for outcome in parse_each(model, half, lang, accept, now)]
