"""Words as the pieces of a pretrained encoder, in windows that it can read."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

from crosslu.core.errors import InputError
from crosslu.hub.pretrained import Pretrained
from crosslu.persist.registry import register
from crosslu.text.atoms import join_tokens
from crosslu.text.folding import without_accents

_MOST_PIECES = 512
_UNKNOWN = ("[UNK]", "<unk>")
_LONGEST_RUN = 80  # Characters. WordPiece gives up on a word of more than 100.


class Window(NamedTuple):
    """An encoder's input, and the run of its outputs that counts."""

    pieces: list[int]
    first: int
    stop: int


class Spelling(NamedTuple):
    """A sentence's pieces, and the run of them that each word has. Words may share a piece."""

    pieces: list[int]
    runs: list[range]


@register("Pieces", 2, lambda state, _: state | {"may_drop_accents": False})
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
    may_drop_accents : bool
        Spell a word without its accents if that saves two pieces. "recuérdame" then begins with
        the piece "recuerda", and not with "rec".
    """

    tokenizer: str
    opening: int
    closing: int
    unknown: int
    size: int
    most_per_word: int = 24
    may_drop_accents: bool = False

    @classmethod
    def of(cls, model: Pretrained, may_drop_accents: bool = False) -> Pieces:
        """Return those of a model of BERT's kind."""
        text = model.text("tokenizer.json")
        if text is None:
            made = getattr(model.shared("AutoTokenizer"), "backend_tokenizer", None)
            text = made.to_str() if made else "{}"
        config = json.loads(model.text("config.json") or "{}")
        try:
            backend = _parsed(text)
            opening, closing = backend.encode("").ids
            (unknown, *_) = (k for k in map(backend.token_to_id, _UNKNOWN) if k is not None)
            size = config["max_position_embeddings"] - 2 * (config["model_type"] != "bert")
        except Exception:  # The tokenizer raises no narrower kind.
            raise InputError(
                f"{model.name} is no encoder of BERT's kind: use one such as XLM-R."
            ) from None
        parts = backend.to_str(), opening, closing, unknown, min(_MOST_PIECES, size)
        pieces = cls(*parts, may_drop_accents=may_drop_accents)
        vars(pieces)["_backend"] = backend
        return pieces

    def split(self, sentences: Sequence[Sequence[str]]) -> list[list[list[int]]]:
        """Return the pieces of each word of each sentence: at least one, and not very many."""
        words = list(dict.fromkeys(chain.from_iterable(sentences)))
        bare = {word: without_accents(word) for word in words if self.may_drop_accents}
        words = list(dict.fromkeys([*words, *bare.values()]))
        texts = [self._text([word]) for word in words]
        encodings = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        found = {
            word: encoding.ids[: self.most_per_word] or [self.unknown]
            for word, encoding in zip(words, encodings, strict=True)
        }
        found |= {w: found[b] for w, b in bare.items() if len(found[b]) + 2 <= len(found[w])}
        return [[found[word] for word in sentence] for sentence in sentences]

    def spell(self, sentences: Sequence[Sequence[str]], as_written: bool = True) -> list[Spelling]:
        """Return each sentence's pieces. ``as_written`` puts no space where a script has none."""
        parts = [list(_unspaced(s)) if as_written else [(w,) for w in s] for s in sentences]
        distinct = dict.fromkeys(chain.from_iterable(parts))
        found = {part: self._spell_joined(part) for part in distinct if len(part) > 1}
        rest = [part for part in distinct if not found.get(part)]
        found |= {p: _in_a_row(words) for p, words in zip(rest, self.split(rest), strict=True)}
        spellings = []
        for sentence in parts:
            pieces: list[int] = []
            runs = []
            for own, places in filter(None, map(found.get, sentence)):
                runs += [range(len(pieces) + r.start, len(pieces) + r.stop) for r in places]
                pieces += own
            spellings.append(Spelling(pieces, runs))
        return spellings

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

    def _text(self, words: Sequence[str]) -> str:
        # Some tokenizers tell the start of a word by the space before it.
        return " " + "".join(words)[: 8 * self.most_per_word].encode(errors="replace").decode()

    def _spell_joined(self, words: Sequence[str]) -> Spelling | None:
        """Give up where one unknown character may have hidden the words around it."""
        encoding = self._backend.encode(self._text(words), add_special_tokens=False)
        starts, ends = [a for a, _ in encoding.offsets], [b for _, b in encoding.offsets]
        edges = pairwise(accumulate(map(len, words), initial=1))
        runs = [range(bisect_right(ends, a), bisect_left(starts, b)) for a, b in edges]
        is_whole = all(runs) and self.unknown not in encoding.ids
        return Spelling(encoding.ids, runs) if is_whole else None

    @cached_property
    def _backend(self) -> Any:
        return _parsed(self.tokenizer)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_backend"}


def _parsed(tokenizer: str) -> Any:
    from tokenizers import Tokenizer

    backend = Tokenizer.from_str(tokenizer)
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = True  # A user's "[SEP]" is text.
    return backend


def _unspaced(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield the runs of words that are written with no space between them."""
    first = size = 0
    for place, (word, following) in enumerate(pairwise(words), 1):
        size += len(word)
        if size + len(following) > _LONGEST_RUN or " " in join_tokens([word[-3:], following[:1]]):
            yield tuple(words[first:place])
            first, size = place, 0
    if words:
        yield tuple(words[first:])


def _in_a_row(words: list[list[int]]) -> Spelling:
    edges = pairwise(accumulate(map(len, words), initial=0))
    return Spelling(list(chain.from_iterable(words)), [range(*edge) for edge in edges])
