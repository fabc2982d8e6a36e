"""Loading libraries and kernels before a timed fit, so that the first model seems no slower."""

from contextlib import suppress
from functools import cache

import crosslu as cl
from crosslu.core.protocols import Model
from crosslu.tagger.estimator import parts_of

_X = [["to", "oslo"], ["stop"]]
_TAGS = [["O", "B-city"], ["O"]]


def warm_up(model: Model) -> None:
    """Fit a tiny model from each part of crosslu that a model uses, once in a process."""
    for part in parts_of(model):
        package, _, module = type(part).__module__.partition(".")
        if package == "crosslu":
            _warm_up(module.partition(".")[0])


@cache
def _warm_up(name: str) -> None:
    y = [cl.Frame(tags, tokens[0]) for tokens, tags in zip(_X, _TAGS, strict=True)]
    with suppress(Exception):  # The real fit will tell what is wrong.
        if name in ("crf", "intents"):
            cl.JointTagger().fit(_X, y).predict(_X)
        elif name == "neural":
            cl.BLSTMCRF(hidden_size=2, max_epochs=1, device="cpu").fit(_X, y).predict(_X)
        elif name in ("augment", "transfer"):
            cl.LexicalAligner().fit(_X, _X)
