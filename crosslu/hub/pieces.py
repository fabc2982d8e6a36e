"""Words as the pieces of a pretrained encoder, in windows that it can read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from crosslu.core.errors import InputError
from crosslu.hub.pretrained import Pretrained
from crosslu.persist.registry import register

_MOST_PIECES = 512


class Window(NamedTuple):
    """An encoder's input, and the run of its outputs that counts."""

    pieces: list[int]
    first: int
    stop: int


@register("Pieces")
@dataclass(frozen=True, eq=False)
class Pieces:
    """A tokenizer in full, so that a saved model needs no download.

    Attributes
    ----------
    tokenizer : str
        As JSON.
    opening, closing, unknown : int
        The special pieces.
    size, most_per_word : int
        The most pieces in one input, and of one word.
    """

    tokenizer: str
    opening: int
    closing: int
    unknown: int
    size: int
    most_per_word: int = 24

    @classmethod
    def of(cls, model: Pretrained) -> "Pieces":
        """Return those of a model of BERT's kind."""
        tokenizer, config = model.shared("AutoTokenizer"), model.shared("AutoConfig")
        special = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id
        if None in special or not hasattr(tokenizer, "backend_tokenizer"):
            raise InputError(f"{model.name} is no encoder of BERT's kind: use one such as XLM-R.")
        size = min(_MOST_PIECES, config.max_position_embeddings - 2 * (config.model_type != "bert"))
        return cls(tokenizer.backend_tokenizer.to_str(), *special, size)

    def split(self, sentences: Sequence[Sequence[str]]) -> list[list[list[int]]]:
        """Return the pieces of each word of each sentence: at least one, and not very many."""
        words = list(dict.fromkeys(chain.from_iterable(sentences)))
        # Some tokenizers tell the start of a word by the space before it.
        texts = [f" {w[: 8 * self.most_per_word].encode(errors='replace').decode()}" for w in words]
        encodings = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        found = {
            word: encoding.ids[: self.most_per_word] or [self.unknown]
            for word, encoding in zip(words, encodings, strict=True)
        }
        return [[found[word] for word in sentence] for sentence in sentences]

    def windows(self, words: list[list[int]]) -> list[Window]:
        """Return inputs whose counted outputs are those of all the pieces, in order.

        A long sentence is read in overlapping windows, each piece with context on both sides.
        """
        pieces, room = list(chain.from_iterable(words)), self.size - 2
        if len(pieces) <= room:
            return [Window([self.opening, *pieces, self.closing], 1, 1 + len(pieces))]
        margin, windows = room // 8, []
        for first in range(0, len(pieces), room - 2 * margin):
            start, stop = max(0, first - margin), min(len(pieces), first + room - 2 * margin)
            inputs = [self.opening, *pieces[start : stop + margin], self.closing]
            windows.append(Window(inputs, 1 + first - start, 1 + stop - start))
        return windows

    @cached_property
    def _backend(self) -> Any:
        from tokenizers import Tokenizer

        backend = Tokenizer.from_str(self.tokenizer)
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # A user's "[SEP]" is text.
        return backend

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_backend"}
