"""Hiding capitals in training, so that a model takes them as a cue and does not depend on them."""

from zlib import crc32

from crosslu.core.utterance import Utterance
from crosslu.text.normaliser import lower
from crosslu.text.speller import with_tokens

_ONE_IN = 4


def drop_case(utterance: Utterance) -> Utterance:
    """Return one utterance in four in lower case. Their words alone decide which."""
    text = " ".join(utterance.tokens)
    if text.islower() or crc32(text.lower().encode(errors="replace")) % _ONE_IN:
        return utterance
    tokens = enumerate(utterance.tokens)
    changes = {k: new for k, old in tokens if (new := lower(old, utterance.lang)) != old}
    return with_tokens(utterance, changes) if changes else utterance
