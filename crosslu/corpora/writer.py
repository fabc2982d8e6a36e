"""Saving a corpus, after checking what it would read back as."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parameters import check_choice
from crosslu.core.tags import OUTSIDE, split_tag
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames, check_labels
from crosslu.corpora.catalog import WRITERS, format_for
from crosslu.corpora.reader import CorpusWarning, read_corpus
from crosslu.corpora.source import Example, composed
from crosslu.text.inputs import split_as_labelled
from crosslu.utils.files import PathLike, replace_together, replacing, user_path


def save_corpus(
    path: PathLike, X: Any, y: Any, format: str = "auto", *, allow_loss: bool = False
) -> None:
    """Write labelled utterances. Text files are UTF-8.

    Parameters
    ----------
    path : path
        The file or folder. It is replaced whole or not at all.
    X : sequence of str, token lists or Utterance
        The utterances.
    y : sequence of tag lists or Frame
        Their labels.
    format : str, default="auto"
        Such as ``"conll"``, ``"xlsx"`` or ``"labelstudio"``. By default the suffix decides, and
        no suffix means a folder. ``"jsonl"`` holds everything.
    allow_loss : bool, default=False
        Write, with a ``CorpusWarning``, even if the format cannot hold all that the rows have.
        By default that is an error, and nothing is written.

    Returns
    -------
    None

    See Also
    --------
    load_corpus : Reads a corpus.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "train.iob")
    ...     save_corpus(path, ["to oslo"], [Frame(["O", "B-city"], "travel")])
    ...     path.read_text()
    'BOS to oslo EOS\\tO O B-city travel\\n'
    """
    target = user_path(path)
    format = output_format(target, format)
    frames = as_frames(y)
    utterances = split_as_labelled(X, frames)
    labels = check_labels(frames, list(map(len, utterances)))
    examples = list(zip(utterances, labels.frames, strict=True))
    try:
        written = WRITERS[format](examples)
        contents = {"": written} if isinstance(written, (str, bytes)) else written
        files = {name: c.encode() if isinstance(c, str) else c for name, c in contents.items()}
    except UnicodeError as error:
        raise InputError(f"The rows hold something that is not text: {error}.") from None
    if lost := _losses(examples, _read_back(files, format, "auto" if labels.scheme else "plain")):
        message = f"The {format} format cannot hold {'; '.join(lost)}."
        if not allow_loss:
            raise InputError(
                f"{message} Nothing was written: use the jsonl format, or pass allow_loss=True "
                "(--allow-loss on the command line)."
            )
        warnings.warn(message, CorpusWarning, stacklevel=2)
    if "" in files:
        with replacing(target) as file:
            file.write(files[""] or b"")
    else:
        replace_together(target, files)


def output_format(path: Path, format: str) -> str:
    """Return the format that is named, or for "auto" that of the suffix."""
    check_choice("format", format, ["auto", *WRITERS])
    return format_for(path) if format == "auto" else format


def _read_back(files: dict[str, bytes | None], format: str, scheme: str) -> list[Example]:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", CorpusWarning)
        trial = Path(folder, "corpus")
        for name, content in files.items():
            if content is not None:
                (trial / name).parent.mkdir(exist_ok=True)
                (trial / name).write_bytes(content)
        try:
            corpus = read_corpus(trial, format=format, errors="skip", scheme=scheme)
        except InputError:
            return []
    return list(zip(corpus.X, corpus.y, strict=True))


def _letters(text: str) -> str:
    return "".join(composed(text).split())


def _slots(utterance: Utterance, frame: Frame) -> Hashable:
    ends = [0, *accumulate(len(_letters(token)) for token in utterance.tokens)]
    return tuple((composed(name), ends[start], ends[end]) for name, start, end in frame.spans)


_ASPECTS: dict[str, Callable[[Utterance, Frame], Hashable]] = {
    "token boundaries": lambda u, f: tuple(map(composed, u.tokens)),
    "original spacing and text": lambda u, f: composed(u.located()[0].strip()),
    "slots": _slots,
    "unlabelled tokens or other labels": lambda u, f: tuple(
        tag for tag in f.tags if tag != OUTSIDE and not split_tag(tag)[1]
    ),
    "intents": lambda u, f: f.intent and composed(f.intent),
    "further columns": lambda u, f: frozenset((u.columns or {}).items() if u.tokens else ()),
    "weights": lambda u, f: f.weight,
    "groups": lambda u, f: None if f.group is None else str(f.group),
    "languages": lambda u, f: u.lang,
}


def _losses(before: Sequence[Example], after: Sequence[Example]) -> list[str]:
    """Describe what differs between two corpora, whatever the order of their rows."""
    # One language for the whole corpus is an argument of load_corpus.
    has_languages = len({u.lang for u, _ in before}) > 1
    rows: Sequence[int] = range(len(before))
    if len(before) == len(after):
        rows = [row for row in rows if not _is_same(*before[row], *after[row], has_languages)]
        before, after = ([side[row] for row in rows] for side in (before, after))
    old_keys, new_keys = ([_letters("".join(u.tokens)) for u, _ in e] for e in (before, after))
    unreadable = Counter(old_keys) - Counter(new_keys)
    lost = (
        [_described("the words", list(unreadable.elements()), old_keys, rows)] if unreadable else []
    )
    for name, aspect in _ASPECTS.items():
        if name == "languages" and not has_languages:
            continue
        old = Counter(zip(old_keys, (aspect(*example) for example in before), strict=True))
        new = Counter(zip(new_keys, (aspect(*example) for example in after), strict=True))
        if keys := [key for key, _ in (old - new).elements() if key not in unreadable]:
            lost.append(_described(f"the {name}", keys, old_keys, rows))
    return lost


def _is_same(u: Utterance, f: Frame, v: Utterance, g: Frame, has_languages: bool) -> bool:
    return (
        (u.tokens, u.text, u.offsets, u.columns) == (v.tokens, v.text, v.offsets, v.columns)
        and (f, f.weight, repr(f.group)) == (g, g.weight, repr(g.group))
        and (u.lang == v.lang or not has_languages)
    )


def _described(what: str, keys: list[str], all_keys: list[str], rows: Sequence[int]) -> str:
    return f"{what} of {len(keys):,} of the rows (such as row {rows[all_keys.index(keys[0])]})"
