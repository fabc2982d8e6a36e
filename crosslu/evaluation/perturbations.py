"""A test set as people might type it, with the same labels."""

import random
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from crosslu.core.frame import Frame
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.tags import OUTSIDE
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames, check_scheme
from crosslu.text.folding import without_accents
from crosslu.text.inputs import split_as_labelled
from crosslu.text.normaliser import lower, upper
from crosslu.text.speller import is_word, with_tokens

Row = tuple[Utterance, Frame]
Perturbation = Callable[[Utterance, Frame, random.Random], Row]

_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
_SPACES = ["  ", "\t", "\u00a0", "\u3000"]
_QUOTES = ['""', "“”", "«»", "''"]
_SHORTEST_MISTYPED = 4


def _each_token(change: Callable[[str, str | None], str]) -> Perturbation:
    def perturb(utterance: Utterance, frame: Frame, rng: random.Random) -> Row:
        tokens = {k: change(token, utterance.lang) for k, token in enumerate(utterance.tokens)}
        return with_tokens(utterance, tokens), frame

    return perturb


def _invisible(utterance: Utterance, frame: Frame, rng: random.Random) -> Row:
    words = ((k, token, len(token) // 2) for k, token in enumerate(utterance.tokens))
    changes = {k: word[:n] + rng.choice(_INVISIBLE) + word[n:] for k, word, n in words if n}
    return with_tokens(utterance, changes), frame


def _spacing(utterance: Utterance, frame: Frame, rng: random.Random) -> Row:
    text, offsets = utterance.located()
    parts = [rng.choice(_SPACES) if character == " " else character for character in f" {text} "]
    starts = [0]
    for part in parts:
        starts.append(starts[-1] + len(part))
    moved = [(starts[a + 1], starts[b + 1]) for a, b in offsets]
    tokens = ["".join(parts[a + 1 : b + 1]) for a, b in offsets]
    return replace(utterance, tokens=tokens, text="".join(parts), offsets=moved), frame


def _around(
    pairs: Sequence[Sequence[str]], utterance: Utterance, frame: Frame, rng: random.Random
) -> Row:
    """Add tokens outside every slot, one before the text and one after it."""
    (before, after), (text, offsets) = rng.choice(pairs), utterance.located()
    size, n_before = len(before) + len(text), int(bool(before))
    places = [(0, len(before))] * n_before + [
        (a + len(before), b + len(before)) for a, b in offsets
    ]
    places.append((size + len(after) - len(after.lstrip()), size + len(after)))
    columns = {k: [""] * n_before + [*v, ""] for k, v in (utterance.columns or {}).items()}
    tokens = [*[before] * n_before, *utterance.tokens, after.lstrip()]
    tags = [*[OUTSIDE] * n_before, *frame.tags, OUTSIDE]
    return Utterance(tokens, utterance.lang, before + text + after, places, columns), replace(
        frame, tags=tags
    )


def _typo(utterance: Utterance, frame: Frame, rng: random.Random) -> Row:
    """Drop, swap, change or add one letter of a longer word."""
    tokens = utterance.tokens
    places = [k for k, t in enumerate(tokens) if len(t) >= _SHORTEST_MISTYPED and is_word(t)]
    if not places:
        return utterance, frame
    word = tokens[place := rng.choice(places)]
    k = rng.randrange(len(word) - 1)
    letter = rng.choice(lower("".join(map(tokens.__getitem__, places))))
    new = rng.choice(
        [word[k + 1], word[k + 1] + word[k], letter + word[k + 1], letter + word[k : k + 2]]
    )
    return with_tokens(utterance, {place: word[:k] + new + word[k + 2 :]}), frame


PERTURBATIONS: dict[str, Perturbation] = {
    "decomposed": _each_token(lambda token, _: unicodedata.normalize("NFD", token)),
    "full width": _each_token(lambda token, _: token.translate(_WIDE)),
    "invisible": _invisible,
    "spacing": _spacing,
    "emoji": partial(_around, [("", " 🙂"), ("", "👍🏽"), ("👋", " ❤️")]),
    "emoticon": partial(_around, [("", " :)"), ("", " :-("), ("", " :D"), ("", " <3")]),
    "quotes": partial(_around, _QUOTES),
    "closing mark": partial(_around, [("", mark) for mark in ("!", "?", ".", "...", "!!", "。")]),
    "capitals": _each_token(upper),
    "lower case": _each_token(lower),
    "title case": _each_token(lambda t, lang: upper(t[:1], lang) + lower(t[1:], lang)),
    "no accents": _each_token(lambda token, _: without_accents(token)),
    "typo": _typo,
}


def perturbed(X: Texts, y: Annotations) -> dict[str, tuple[list[Utterance], list[Frame]]]:
    """Return a test set under each change that alters it. The same set gives the same results."""
    frames = as_frames(y)
    rows = list(zip(split_as_labelled(X, frames), frames, strict=True))
    has_spans, sets = check_scheme(frames, any_tags=True), {}
    for name, perturb in PERTURBATIONS.items():
        if has_spans or not isinstance(perturb, partial):  # Added marks need the tag "O".
            rng = random.Random(name)
            changed = [perturb(utterance, frame, rng) for utterance, frame in rows]
            if any(
                u.located()[0] != old.located()[0]
                for (u, _), (old, _) in zip(changed, rows, strict=True)
            ):
                sets[name] = [u for u, _ in changed], [f for _, f in changed]
    return sets
