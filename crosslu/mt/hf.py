"""Neural translation on this machine, with models from the Hugging Face Hub."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from crosslu.core.errors import InputError, TranslationError
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_choice, check_number
from crosslu.hub.pretrained import Pretrained
from crosslu.mt.base import CachedTranslator, check_direction, check_texts
from crosslu.mt.hf_engines import (
    Pieces,
    Search,
    suits_ctranslate2,
    with_ctranslate2,
    with_transformers,
)
from crosslu.mt.hf_families import OTHER_WAYS, Direction, direction
from crosslu.mt.marks import in_case_of, unmark
from crosslu.mt.opus_models import Choice, default_models
from crosslu.persist.registry import register
from crosslu.text.folding import plain
from crosslu.utils.consent import Connecting
from crosslu.utils.optional import is_installed, require

_REVISION = 1  # Of what this module does to the text; part of the cache's key.
_MOST_PIECES = 512
_PIECES_AT_ONCE = 1024
_UNKNOWN = "<unk>"


@register("HFTranslator")
class HFTranslator(Connecting, CachedTranslator):
    """Translates with a Marian (Opus-MT), NLLB, M2M100 or T5 model, downloaded at first use.

    These models learned from written sentences, so each text gets a capital and a full stop,
    which are taken off its translation again. A letter that the model cannot write comes out as
    ``<unk>``, and the augmenters drop such rows.

    Parameters
    ----------
    model : str or path, optional
        A name on the hub or a folder, in which ``{source}`` and ``{target}`` stand for the
        language codes. By default the Opus-MT model for each direction or, where there is none,
        ``facebook/m2m100_418M``. NLLB's licence allows no commercial use.
    beam_size : int, default=2
        The translations that the search keeps at each step.
    engine : {"auto", "ctranslate2", "transformers"}, default="auto"
        "auto" is CTranslate2 in 8-bit integers where that runs. The converted model is cached.
    device : str, default="auto"
        "cpu", "cuda" or "cuda:1". "auto" is a CUDA GPU if there is one.

    See Also
    --------
    ApertiumTranslator : Faster and rule-based, for fewer languages.
    make_ported : Builds a model for another language on a translator.

    Examples
    --------
    >>> import crosslu as cl
    >>> t5 = cl.HFTranslator("google-t5/t5-small")
    >>> t5.translate(["the house is red"], "en", "de")  # doctest: +SKIP
    ['das haus ist rot']
    """

    ranks_translations = True
    _batch_size = 256

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        beam_size: int = 2,
        engine: str = "auto",
        device: str = "auto",
    ) -> None:
        self.model = model
        self.beam_size = beam_size
        self.engine = engine
        self.device = device

    def translate_n_best(
        self, texts: Sequence[str], source: str, target: str, n: int
    ) -> list[list[str]]:
        """Return ``n`` translations of each text: that of ``translate``, then the next best."""
        check_number("n", n, 1, 64, whole=True)
        texts = [" ".join(text.split()) for text in check_texts(texts)]
        pair = check_direction(source, target)

        def run(batch: list[str]) -> list[str]:
            return [json.dumps(ranked) for ranked in self._search(batch, *pair, n)]

        found = self._cached(list(filter(None, dict.fromkeys(texts))), *pair, run, "best", n)
        results = []
        for text, best in zip(texts, self.translate(texts, *pair), strict=True):
            others = [other for other in json.loads(found.get(text, "[]")) if other != best]
            results.append([best, *others, *[best] * n][:n])
        return results

    def _identity(self, source: str, target: str) -> Any:
        check_number("beam_size", self.beam_size, 1, 64, whole=True)
        model, _ = self._find(source, target)
        return _REVISION, model.name, model.version, int(self.beam_size), self._is_quantised()

    def _batches(self, texts: list[str]) -> list[list[str]]:
        return super()._batches(sorted(texts, key=len))

    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        return [best for best, *_ in self._search(texts, source, target, 1)]

    def _is_quantised(self) -> bool:
        check_choice("engine", self.engine, ("auto", "ctranslate2", "transformers"))
        if self.engine == "ctranslate2":
            require("ctranslate2", "engine='ctranslate2'")
        return self.engine != "transformers" and is_installed("ctranslate2")

    def _find(self, source: str, target: str) -> tuple[Pretrained, str]:
        """Return the model, and its own code for the target."""
        if self.model is None:
            return _default(source, target)
        name = str(self.model)
        for side, code in (("{source}", source), ("{target}", target)):
            name = name.replace(side, base_language(code))
        return _first_found([Choice(name, target)], source, target, self._may_connect)

    def _search(self, texts: list[str], source: str, target: str, n: int) -> list[list[str]]:
        model, target = self._find(source, target)
        config, tokenizer = model.shared("AutoConfig"), model.shared("AutoTokenizer")
        way = direction(model.name, config, tokenizer, source, target)
        most = min(_MOST_PIECES, getattr(config, "max_position_embeddings", _MOST_PIECES))
        inputs = [_encode(tokenizer, way, text, most) for text in texts]
        # The longest output allowed depends on a text alone, so its batch does not matter.
        rows_of = defaultdict(list)
        for row, pieces in enumerate(inputs):
            rows_of[min(most - 4, 16 + 3 * (len(pieces) + -len(pieces) % 8))].append(row)
        is_quick = self._is_quantised() and (
            self.engine != "auto" or suits_ctranslate2(model, self.device)
        )
        engine = with_ctranslate2 if is_quick else with_transformers
        found: dict[int, list[Pieces]] = {}
        for limit, rows in rows_of.items():
            # Where a search ran on to the limit, it is repeated with loops forbidden.
            for no_repeat in (0, 2):
                search = Search(way.forced, max(n, self.beam_size), n, limit, no_repeat)
                size = max(1, 3 * _PIECES_AT_ONCE // limit)
                for some in (rows[k : k + size] for k in range(0, len(rows), size)):
                    outputs = engine(model, self.device, [inputs[row] for row in some], search)
                    found.update(zip(some, outputs, strict=True))
                rows = [row for row in rows if len(found[row][0]) >= limit]
        return [[_decode(tokenizer, p, text) for p in found[row]] for row, text in enumerate(texts)]


@lru_cache(maxsize=256)  # Or each call would ask the hub again for a model that it lacks.
def _default(source: str, target: str) -> tuple[Pretrained, str]:
    return _first_found(default_models(source, target), source, target, True)


def _first_found(
    choices: list[Choice], source: str, target: str, may_download: bool
) -> tuple[Pretrained, str]:
    require("transformers", "HFTranslator")
    for name, own in choices:
        try:
            return Pretrained.find(name, "HFTranslator", may_download), own
        except InputError as error:
            fault = error
    raise TranslationError(f"No model from {source} to {target}. {fault} {OTHER_WAYS}")


def _encode(tokenizer: Any, way: Direction, text: str, most: int) -> Pieces:
    sentence = text[:1].upper() + text[1:] + "." * text[-1:].isalnum()
    sentence = sentence.encode(errors="replace").decode()
    # A letter that the model lacks is better read without its accent than not at all.
    for letter in {c for c in sentence if not c.isascii() and plain(c).isascii()}:
        if tokenizer.unk_token_id in tokenizer.convert_tokens_to_ids(tokenizer.tokenize(letter)):
            bare = plain(letter)
            sentence = sentence.replace(letter, bare.upper() if letter.isupper() else bare)
    words = tokenizer.tokenize(way.prompt + sentence, split_special_tokens=True, verbose=False)
    pieces = [*way.first_pieces, *words, tokenizer.eos_token]
    if len(pieces) > most:
        raise InputError(
            f"The text {text!r:.40}... has {len(pieces):,} word pieces, and the model takes up to "
            f"{most}: split it into sentences."
        )
    return pieces


def _decode(tokenizer: Any, pieces: Pieces, original: str) -> str:
    unwanted = set(tokenizer.all_special_tokens) - {tokenizer.unk_token}
    kept = [_UNKNOWN if p == tokenizer.unk_token else p for p in pieces if p not in unwanted]
    text = " ".join("".join(kept).replace("▁", " ").split())
    if text[-1:] in ("?", "!"):  # What opens it is an inverted mark.
        text = text.removeprefix(_UNKNOWN).lstrip()
    if original[-1:].isalnum():
        text = text.rstrip(".。 ")
    return unmark(in_case_of(original, ((text, ()),)))
