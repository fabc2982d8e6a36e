"""Rule-based translation with an installed Apertium."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

import regex

from crosslu.core.errors import TranslationError
from crosslu.core.languages import base_language
from crosslu.mt.apertium_stream import Mode, escape, unescape
from crosslu.mt.base import MarkingTranslator
from crosslu.mt.marks import Marked, Piece, in_case_of, tidy, unmark
from crosslu.persist.registry import register

_REVISION = 2  # Of what this module does to the text; part of the cache's key.
_WORD = regex.compile(r"(?<![\w'’])\p{Ll}[\p{L}\p{M}]*")
_PASSED_ON = re.compile(r"(\S{200,}|~+)")
_NAME_TAG = "<np>"
_BOUND = re.compile(r"\[\[([\d; ]+)\]\](.*?)\[\[/\]\]")  # Markup that follows its words.


@register("ApertiumTranslator")
class ApertiumTranslator(MarkingTranslator):
    """Translates offline with Apertium, which must be installed with the language pair.

    Lower-case input gives lower-case output, and unknown words pass through unmarked. It carries
    slot markers.

    Parameters
    ----------
    capitalise : bool, default=True
        Apertium knows "Monday" and "I" but not "monday" and "i", as transcripts have them. This
        gives such words their capital before translating. Names are left, and so stay as they are.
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
        words = shlex.split(_find_mode(source, target).read_text())
        files = [(w, os.stat(w).st_size, os.stat(w).st_mtime) for w in words if os.path.isabs(w)]
        return _REVISION, bool(self.capitalise), words, files

    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        return list(map(unmark, self._run_marked([((t, ()),) for t in texts], source, target)))

    def _run_marked(self, texts: list[Marked], source: str, target: str) -> list[Marked]:
        mode = Mode(_find_mode(source, target), _program().parent)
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
    """Return the installed directions, without their regional variants."""
    data = os.environ.get("APERTIUM_DATADIR") or _program().parents[1] / "share" / "apertium"
    found = {}
    for path in sorted(Path(data, "modes").glob("*.mode")):
        if match := re.fullmatch(r"([a-z]{2,3})-([a-z]{2,3})", path.stem):
            found[base_language(match[1]), base_language(match[2])] = path
    return found


def _find_mode(source: str, target: str) -> Path:
    modes = _modes()
    pair = base_language(source), base_language(target)
    if pair not in modes:
        installed = ", ".join(f"{first} to {second}" for first, second in modes) or "none"
        raise TranslationError(
            f"Apertium has no pair from {source} to {target} (installed: {installed}). Look for "
            "one with: apt-cache search apertium, or use another translator."
        )
    return modes[pair]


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
    """Escape a piece. Very long words slow Apertium and it drops tildes, so these become blanks."""
    text, slots = piece
    parts = _PASSED_ON.split(text)
    stream = "".join([f"[{escape(p)}]" if k % 2 else escape(p) for k, p in enumerate(parts)])
    return f"[[{';'.join(map(str, slots))}]]{stream}[[/]]" if slots else stream


def _restored(output: str, original: str) -> Marked:
    parts = ["", *_BOUND.split(re.sub(r"\.?\[\]\s*$", "", output))]
    pieces: list[Piece] = [(unescape(parts[1]), ())]
    for numbers, inside, after in zip(parts[2::3], parts[3::3], parts[4::3], strict=True):
        slots = tuple(sorted(set(map(int, numbers.replace(";", " ").split()))))
        pieces += [(unescape(inside), slots), (unescape(after), ())]
    return in_case_of(original, tidy(pieces))
