"""Rule-based translation with an installed Apertium."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import regex

from crosslu.core.errors import WITHOUT_TRANSLATOR, TranslationError
from crosslu.core.languages import base_language
from crosslu.mt.apertium_stream import Mode, escape, unescape
from crosslu.mt.base import MarkingTranslator
from crosslu.mt.marks import Marked, Piece, in_case_of, tidy, unmark
from crosslu.persist.registry import register

_REVISION = 2  # Of what this module does to the text; part of the cache's key.
_WORD = regex.compile(r"(?<![\w'’])\p{Ll}[\p{L}\p{M}]*")
_PASSED_ON = re.compile(r"(\S{200,}|[~#]+)")
_STRAY = re.compile(r"(\\.|\[(?:\\.|[^\\\]])*\])|#")  # Some pairs leave the # of "turn# off".
_MODE = re.compile(r"([a-z]{2,3})-([a-z]{2,3}|hbs_(?:BS|HR|SR))\.mode")
_SERBO_CROATIAN = ("bs", "hr", "sh", "sr")  # Apertium reads these in Latin letters only.
_LETTERS = "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š"
_LATIN = {
    ord(case(cyrillic)): case(latin)
    for cyrillic, latin in zip("абвгдђежзијклљмнњопрстћуфхцчџш", _LETTERS.split(), strict=True)
    for case in (str.lower, str.title)
}
_words = lru_cache(maxsize=64)(shlex.split)
_NAME_TAG = "<np>"
_BOUND = re.compile(r"\[\[([\d; ]+)\]\](.*?)\[\[/\]\]")  # Markup that follows its words.


@register("ApertiumTranslator")
class ApertiumTranslator(MarkingTranslator):
    """Translates offline with Apertium, which must be installed with the language pair.

    Lower-case input gives lower-case output, and unknown words pass through unmarked. It carries
    slot markers. Apertium's programs keep running between calls, so one text takes milliseconds.

    Parameters
    ----------
    capitalise : bool, default=True
        Apertium knows "Monday" and "I" but not "monday" and "i", as transcripts have them. This
        gives such words their capital before translating. Names are left, and so stay as they are.

    See Also
    --------
    HFTranslator : Neural models, for more languages and better translations.
    make_ported : Builds a model for another language on a translator.

    Examples
    --------
    >>> import crosslu as cl
    >>> cl.ApertiumTranslator().translate(["the red house"], "en", "es")  # doctest: +SKIP
    ['la casa roja']
    """

    _batch_size = 5000

    def __init__(self, capitalise: bool = True) -> None:
        self.capitalise = capitalise

    def languages(self, target: str) -> list[str]:
        """Return the languages that the installed pairs translate into ``target`` and back."""
        modes, target = _modes(), base_language(target)
        return sorted(
            first for first, second in modes if second == target and (target, first) in modes
        )

    def _identity(self, source: str, target: str) -> Any:
        return _REVISION, bool(self.capitalise), *_version(_find_mode(source, target))

    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        return list(map(unmark, self._run_marked([((t, ()),) for t in texts], source, target)))

    def _run_marked(self, texts: list[Marked], source: str, target: str) -> list[Marked]:
        path = _find_mode(source, target)
        mode = Mode.running(path, _program().parent, _version(path))
        if base_language(source) in _SERBO_CROATIAN:
            texts = [tuple([(t.translate(_LATIN), s) for t, s in pieces]) for pieces in texts]
        sentences = _capitalised(texts, mode) if self.capitalise else texts
        # The full stop makes the tagger and the rules see the end of a sentence.
        outputs = mode.translate(["".join(map(_stream, pieces)) + " .[]" for pieces in sentences])
        return [_restored(new, unmark(old)) for new, old in zip(outputs, texts, strict=True)]


def _program() -> Path:
    program = shutil.which("apertium")
    if program is None:
        raise TranslationError(
            "Apertium is not installed. On Debian or Ubuntu, run: "
            "sudo apt-get install apertium apertium-eng-spa"
        )
    return Path(program).resolve()


def _modes() -> dict[tuple[str, str], Path]:
    """Return the installed directions. Of regional variants, only Serbo-Croatian's count."""
    data = os.environ.get("APERTIUM_DATADIR") or _program().parents[1] / "share" / "apertium"
    folder = Path(data, "modes")
    names = _directions(*sorted(os.listdir(folder))) if folder.is_dir() else {}
    return {pair: folder / name for pair, name in names.items()}


@lru_cache(maxsize=4)
def _directions(*names: str) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], str] = {}
    for name in names:  # A variant comes after its pair, and so takes its place.
        if match := _MODE.fullmatch(name):
            found |= dict.fromkeys(product(_languages_of(match[1]), _languages_of(match[2])), name)
    return found


def _languages_of(side: str) -> Sequence[str]:
    if side.startswith("hbs_"):
        return ("sr", "sh") if side == "hbs_SR" else (side[4:].lower(),)
    return _SERBO_CROATIAN if base_language(side) == "sh" else (base_language(side),)


def _find_mode(source: str, target: str) -> Path:
    modes = _modes()
    pair = base_language(source), base_language(target)
    if pair not in modes:
        installed = ", ".join(f"{first} to {second}" for first, second in modes) or "none"
        raise TranslationError(
            f"Apertium has no pair from {source} to {target} (installed: {installed}). Look for "
            f"one with: apt-cache search apertium, or use another translator. {WITHOUT_TRANSLATOR}"
        )
    if pair[1] in _SERBO_CROATIAN and "cyrl" in target:
        raise TranslationError(
            f"Apertium writes {pair[1]} in Latin letters only: ask for {pair[1]}-Latn, or use "
            f"another translator. {WITHOUT_TRANSLATOR}"
        )
    return modes[pair]


def _version(mode: Path) -> tuple[list[str], list[tuple[str, int, float]]]:
    """Return the words of a mode, and the size and time of each file that they name."""
    words = _words(mode.read_text())
    stats = [(word, os.stat(word)) for word in words if word.startswith("/")]
    return words, [(word, stat.st_size, stat.st_mtime) for word, stat in stats]


def _capitalised(texts: list[Marked], mode: Mode) -> list[Marked]:
    words = sorted(w for w in set(_WORD.findall(" ".join(map(unmark, texts)))) if len(w) < 40)
    readings = mode.analyse([f"{form} " for word in words for form in (word, word.capitalize())])
    better = {
        word: word.capitalize()
        for word, lower, upper in zip(words, readings[::2], readings[1::2], strict=True)
        if "/*" in lower and "/*" not in upper and _NAME_TAG not in upper
    }

    def mend(match: regex.Match[str]) -> str:
        return better.get(match[0], match[0])

    return [tuple([(_WORD.sub(mend, text), slots) for text, slots in pieces]) for pieces in texts]


def _stream(piece: Piece) -> str:
    """Escape a piece. Very long words, which are slow, and Apertium's ~ and # become blanks."""
    text, slots = piece
    parts = _PASSED_ON.split(text)
    stream = "".join([f"[{escape(p)}]" if k % 2 else escape(p) for k, p in enumerate(parts)])
    return f"[[{';'.join(map(str, slots))}]]{stream}[[/]]" if slots else stream


def _restored(output: str, original: str) -> Marked:
    parts = ["", *_BOUND.split(re.sub(r"\.?\[\]\s*$", "", _STRAY.sub(r"\1", output)))]
    pieces: list[Piece] = [(unescape(parts[1]), ())]
    for numbers, inside, after in zip(parts[2::3], parts[3::3], parts[4::3], strict=True):
        slots = tuple(sorted(set(map(int, numbers.replace(";", " ").split()))))
        pieces += [(unescape(inside), slots), (unescape(after), ())]
    return in_case_of(original, tidy(pieces))
