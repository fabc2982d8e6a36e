"""Features from a window of words around each token (He et al. 2013)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, check_number
from crosslu.core.utterance import Utterance
from crosslu.features.base import FeatureStep, column_values
from crosslu.features.gazetteers import Gazetteers
from crosslu.features.patterns import Patterns
from crosslu.features.token_features import TokenFeatures
from crosslu.features.vocabulary import Columns, Template
from crosslu.features.word_vectors import WordVectors
from crosslu.hub.frozen import EncoderChoice, FrozenEncoder, chosen_encoder
from crosslu.persist.registry import register
from crosslu.utils.consent import Connecting

_MAX_WINDOW = 32
# How far beyond the window the "rich" preset reads on each side, and the value of those words.
_CONTEXT = {"left": (-1, 8, 0.5), "right": (1, 4, 0.25)}
_NEAR = 3  # The words just before, in any order.
_AFFIXES = [f"{side}{n}" for side in ("prefix", "suffix") for n in (1, 2, 3, 4)]


@register("WindowFeatures")
class WindowFeatures(Connecting, FeatureStep):
    """Word n-grams in a window of ``2 * window + 1`` words, and more.

    Parameters
    ----------
    window : int, default=2
        Words on each side of the token, up to 32.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest n-grams. Each place in the window has features of its own.
    preset : {"rich", "lexical"}, default="rich"
        "lexical" is the n-grams alone. "rich" adds a bias, affixes, the shape and case of words,
        and the words further to the left and to the right, which count for less.
    columns : sequence of str, default=()
        Names in ``Utterance.columns``. Each gives n-grams in the window as the words do.
    gazetteers : mapping of str to phrases, optional
        Lists of names, as strings or token lists. Tokens in and next to a match get a feature.
    conditions : sequence of str, default=()
        Columns with one value for the whole utterance, such as the "intent" that ``JointTagger``
        provides. Each gives a feature alone, with the word, and with the word before.
    fold_case, fold_digits : bool, default=True
        Whether words are read without case, and with every digit as 0.
    patterns : mapping of str to regular expressions, optional
        Matched in the text. Tokens in and next to a match get a feature.
    encoder : bool, str or path, optional
        A frozen encoder, as for ``JointTagger``. Each token gets its vector from the middle layer.

    See Also
    --------
    CRF : Learns from these features.
    TemplateFeatures : The features of a CRF++ template.

    Examples
    --------
    >>> features = WindowFeatures(window=1, preset="lexical").fit_transform([["Gate", "12"]])
    >>> list(list(features)[0][1])
    ['w[-1]=gate', 'w[0]=00', 'w[1]=_B+1', 'w[-1]|w[0]=gate|00', 'w[0]|w[1]=00|_B+1']
    """

    gazetteers_: Gazetteers
    patterns_: Patterns
    vectors_: WordVectors | None

    def __init__(
        self,
        window: int = 2,
        ngram_range: tuple[int, int] = (1, 2),
        preset: str = "rich",
        columns: Sequence[str] = (),
        gazetteers: Mapping[str, Iterable[str | Sequence[str]]] | None = None,
        conditions: Sequence[str] = (),
        fold_case: bool = True,
        fold_digits: bool = True,
        patterns: Mapping[str, str | Iterable[str]] | None = None,
        encoder: EncoderChoice = None,
    ) -> None:
        self.window = window
        self.ngram_range = ngram_range
        self.preset = preset
        self.columns = columns
        self.gazetteers = gazetteers
        self.conditions = conditions
        self.fold_case = fold_case
        self.fold_digits = fold_digits
        self.patterns = patterns
        self.encoder = encoder

    def _learn(self, utterances: Sequence[Utterance]) -> TokenFeatures:
        choice = chosen_encoder(self.encoder, utterances)
        encoder = None if choice is None else FrozenEncoder.of(choice, self._may_connect)
        features, self.vectors_ = super()._learn(utterances), None
        if encoder is None:
            return features
        words = encoder.words([u.tokens for u in utterances])
        self.vectors_ = WordVectors.learn(self.vocabulary_, encoder, words)
        return self.vectors_.added_to(features, words)

    def _extract(self, utterances: Sequence[Utterance]) -> TokenFeatures:
        features, vectors = super()._extract(utterances), self.vectors_
        if vectors is None:
            return features
        return vectors.added_to(features, vectors.encoder.words([u.tokens for u in utterances]))

    def _prepare(self, utterances: Sequence[Utterance]) -> list[Template]:
        self._check_parameters()
        self.columns_ = list(dict.fromkeys([*self.columns, *self.conditions]))
        self.gazetteers_ = Gazetteers.of(self.gazetteers or {}, self.splitter_)
        self.patterns_ = Patterns.of(self.patterns or {})
        listed = chain.from_iterable(chain.from_iterable(self.gazetteers_.phrases.values()))
        self.speller_ = self.speller_.knowing(listed, 1)
        word = "token" + ".fold_case" * self.fold_case + ".fold_digits" * self.fold_digits
        templates = list(self._ngrams("w", word))
        if self.preset == "rich":
            templates = [t._replace(value=_value_of(t)) for t in templates]
            templates += self._rich(word)
        for name in dict.fromkeys(self.columns):
            templates += self._ngrams(f"<{name}>", f"column:{name}")
        for name in dict.fromkeys(self.conditions):
            cell = f"<{name}>", f"column:{name}", 0
            templates += [_at(cell), _at(cell, ("w", word, 0)), _at(cell, ("w", word, -1))]
        for name in self.gazetteers_.phrases:
            templates += [_at((f"in {name}", f"list:{name}", s), padded=False) for s in (-1, 0, 1)]
        for name in self.patterns_.sources:
            view = f"matches {name}", f"pattern:{name}"
            templates += [_at((*view, shift), padded=False) for shift in (-1, 0, 1)]
        return templates

    def _columns(self, utterances: Sequence[Utterance]) -> Columns:
        columns = {f"column:{name}": column_values(utterances, name) for name in self.columns_}
        if self.gazetteers_.phrases:
            columns |= {f"list:{k}": v for k, v in self.gazetteers_.mark(utterances).items()}
        if self.patterns_.sources:
            columns |= {f"pattern:{k}": v for k, v in self.patterns_.mark(utterances).items()}
        return columns

    def _ngrams(self, name: str, view: str) -> Iterator[Template]:
        shortest, longest = self.ngram_range
        for n in range(shortest, min(longest, 2 * self.window + 1) + 1):
            for first in range(-self.window, self.window - n + 2):
                yield _at(*[(name, view, shift) for shift in range(first, first + n)])

    def _rich(self, word: str) -> Iterator[Template]:
        yield Template("bias", ())
        for affix in (*_AFFIXES, "length"):
            yield _at((affix, f"{word}.{affix}", 0))
        for shift in (-1, 0, 1):
            yield _at(("shape", "token.shape", shift))
            yield _at(("case", "token.case", shift), padded=False)
        shape = "shape", "token.shape", 0
        yield from (_at(("w", word, -1), shape), _at(shape, ("w", word, 1)))
        for distance in range(1, _NEAR + 1):
            yield Template("near={}", ((word, -distance),), False, 0.5)
        for side, (sign, reach, value) in _CONTEXT.items():
            for distance in range(self.window + 1, self.window + reach + 1):
                yield Template(f"{side}={{}}", ((word, sign * distance),), False, value)

    def _check_parameters(self) -> None:
        check_number("window", self.window, 0, _MAX_WINDOW, whole=True)
        check_choice("preset", self.preset, ("rich", "lexical"))
        if not isinstance(self.ngram_range, (tuple, list)) or len(self.ngram_range) != 2:
            raise InputError(
                f"ngram_range must be a pair such as (1, 2), got {self.ngram_range!r}."
            )
        shortest, longest = self.ngram_range
        check_number("ngram_range[0]", shortest, 1, 2 * self.window + 1, whole=True)
        check_number("ngram_range[1]", longest, shortest, whole=True)
        for name, value in (("columns", self.columns), ("conditions", self.conditions)):
            if isinstance(value, str) or value is None:
                raise InputError(f"{name} must be a list of names, as in [{value or 'pos'!r}].")


def _value_of(ngram: Template) -> float:
    """In the rich preset, trust the word itself most, and what lies past its neighbours least."""
    reach = max(abs(shift) for _, shift in ngram.cells)
    return 2.0 if reach == 0 else 1.0 if reach == 1 else 0.5


def _at(*cells: tuple[str, str, int], padded: bool = True) -> Template:
    """Return the template that joins cells, each given as (name, view, shift)."""
    label = "|".join(f"{name}[{shift}]" for name, _, shift in cells)
    pattern = label.replace("{", "{{").replace("}", "}}") + "=" + "|".join(["{}"] * len(cells))
    return Template(pattern, tuple((view, shift) for _, view, shift in cells), padded)
