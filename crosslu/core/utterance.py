"""The input of every model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_TOKENS
from crosslu.core.parameters import is_listlike


@dataclass(frozen=True, slots=True)
class Utterance:
    """The tokens of one sentence, with what else is known about them.

    Parameters
    ----------
    tokens : sequence of str
        Kept as a tuple.
    lang : str, optional
        A language code such as ``es`` or ``es-ES``.
    text : str, optional
        The text that the tokens came from.
    offsets : sequence of (int, int), optional
        Where each token starts and ends in ``text``.
    columns : mapping of str to sequence of str, optional
        Further per-token inputs by name, such as parts of speech.

    See Also
    --------
    tokenize : Makes one from a text.
    Frame : The labels of an utterance.

    Examples
    --------
    >>> Utterance(["wake", "me"], lang="en").tokens
    ('wake', 'me')
    """

    tokens: Sequence[str]
    lang: str | None = None
    text: str | None = None
    offsets: Sequence[tuple[int, int]] | None = None
    columns: Mapping[str, Sequence[str]] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tokens", _strings(self.tokens, "token"))
        if len(self.tokens) > MAX_TOKENS:
            raise InputError(
                f"an utterance has {len(self.tokens):,} tokens, and the limit is "
                f"{MAX_TOKENS:,}: split it into sentences"
            )
        if self.lang is not None and not (isinstance(self.lang, str) and self.lang):
            raise InputError(f"lang must be a code such as 'es', or None; got {self.lang!r}")
        if self.offsets is not None:
            object.__setattr__(self, "offsets", self._checked_offsets(self.offsets))
        if self.columns is not None:
            columns = {name: _strings(v, f"{name!r} value") for name, v in self.columns.items()}
            for name, values in columns.items():
                self._check_count(values, f"values in column {name!r}")
            object.__setattr__(self, "columns", columns or None)

    def __len__(self) -> int:
        return len(self.tokens)

    def located(self) -> tuple[str, Sequence[tuple[int, int]]]:
        """Return a text and each token's place in it: the original, or the tokens spaced out."""
        if self.text is not None:
            offsets = self.offsets or _find(self.tokens, self.text)
            if offsets is not None:
                return self.text, offsets
        spaced, position = [], 0
        for token in self.tokens:
            spaced.append((position, position + len(token)))
            position += len(token) + 1
        return " ".join(self.tokens), spaced

    def value(self, start: int, end: int) -> str:
        """Return the text of the tokens from ``start`` up to but not including ``end``."""
        text, offsets = self.located()
        return text[offsets[start][0] : offsets[end - 1][1]]

    def _checked_offsets(self, given: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        if self.text is None:
            raise InputError("offsets point into a text: pass text= as well")
        offsets = tuple([(int(start), int(end)) for start, end in given])
        self._check_count(offsets, "offsets")
        size = len(self.text)
        for start, end in offsets:
            if not 0 <= start <= end <= size:
                raise InputError(f"offsets {start, end} lie outside a text of {size} characters")
        return offsets

    def _check_count(self, values: Sequence[object], what: str) -> None:
        if len(values) != len(self.tokens):
            raise InputError(
                f"{len(self.tokens)} tokens but {len(values)} {what}: give one per token"
            )


def with_fitting(
    utterance: Utterance,
    offsets: Sequence[tuple[int, int]] | None,
    columns: Mapping[str, Sequence[str]] | None = None,
) -> Utterance:
    """Give a new utterance offsets and columns that are known to fit, without checking them."""
    object.__setattr__(utterance, "offsets", offsets)
    object.__setattr__(utterance, "columns", columns)
    return utterance


def with_constant(utterance: Utterance, name: str, value: str) -> Utterance:
    """Return a copy that also has a column of one value. Nothing is checked again."""
    twin, assign = object.__new__(Utterance), object.__setattr__
    assign(twin, "tokens", utterance.tokens)
    assign(twin, "lang", utterance.lang)
    assign(twin, "text", utterance.text)
    columns = {**(utterance.columns or {}), name: (value,) * len(utterance.tokens)}
    return with_fitting(twin, utterance.offsets, columns)


def _strings(values: Iterable[str], what: str) -> tuple[str, ...]:
    if not is_listlike(values):
        raise InputError(f"wanted a list of {what}s, got {values!r:.60}")
    strings = tuple(values)
    try:
        "".join(strings)
    except TypeError:
        wrong = next(value for value in strings if not isinstance(value, str))
        raise InputError(f"each {what} must be a string, got {wrong!r:.60}") from None
    return strings


def _find(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return None
        end = start + len(token)
        offsets.append((start, end))
    return offsets
