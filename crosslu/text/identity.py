"""When two texts are the same, and how a copy names the text that it was made from."""

import hashlib
import re
import unicodedata
from collections.abc import Hashable, Iterable

import regex

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.text.decoration import PICTURE
from crosslu.text.normaliser import normal_form

_ORIGIN = "from-"
_PLAIN = re.compile(r"[a-z ]*+")
_RAISED = regex.compile(r"\p{No}+")
_SPELLINGS = str.maketrans("ı−–", "i--")
_MEANINGFUL = regex.compile(
    r"(?V1)[[\p{L}\p{M}\p{S}#%&@*§‰]--[`´\p{VS}]]++"
    r"|(?:(?<![\p{LC}\d.])(?:-\.?|\.))?\d++(?:\s*+[.,:/\-٫]\s*+\d++)*+"
)
_DOTTED_I = "i\u0307"


def content_of(row: Utterance | Iterable[object]) -> str:
    """Return what makes two rows the same text, be they strings, tokens or utterances.

    Case, spacing, Unicode form and punctuation do not count. Symbols such as ``$``, ``+`` and
    ``%`` do, and so do the signs and separators of numbers.

    Examples
    --------
    >>> content_of("Wake me up!") == content_of(["wake", "me", "up"])
    True
    >>> len({content_of(text) for text in ["3.5", "35", "3 5", "-35", "35%"]})
    5
    """
    text = _joined(row.tokens if isinstance(row, Utterance) else row)
    if not text.isascii():
        # Unicode's compatible form would spell 10² as 102, and ´ as an accent on a space.
        text = unicodedata.normalize("NFKC", _RAISED.sub(r"^\g<0>", text.replace("´", "'")))
        text = text.casefold().replace(_DOTTED_I, "i").translate(_SPELLINGS)
    if _PLAIN.fullmatch(text := text.lower()):
        return text.replace(" ", "")
    content = ""
    for part in _MEANINGFUL.findall(text):
        content += " " * (content[-1:].isdecimal() and part[0].isdecimal()) + "".join(part.split())
    return content or "".join(text.split())


def _joined(tokens: Iterable[object]) -> str:
    return tokens if isinstance(tokens, str) else " ".join(map(str, tokens))


def origin_of(row: Utterance | Iterable[object]) -> str:
    """Return the group of a text's copies. It is the same for the text as a model sees it."""
    text = row.located()[0] if isinstance(row, Utterance) else _joined(row)
    letters = "".join(filter(str.isalnum, content_of(PICTURE.sub(" ", normal_form(text)))))
    digest = hashlib.blake2b(letters.encode(), digest_size=8)
    return _ORIGIN + digest.hexdigest()


def is_origin(group: Hashable) -> bool:
    """Tell whether a group names the text that its rows were made from."""
    return isinstance(group, str) and group.startswith(_ORIGIN)


def group_of_copies(utterance: Utterance, frame: Frame) -> Hashable:
    """Return the group that ties a row's copies to it, also when they are in another file."""
    return origin_of(utterance) if frame.group is None else frame.group
