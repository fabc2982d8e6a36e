"""Pretrained word vectors from text files."""

import gzip
import os
import zlib
from collections.abc import Callable, Collection, Iterator
from itertools import chain

import numpy as np

from crosslu.core.errors import InputError
from crosslu.utils.files import user_path

_LONGEST_LINE = 1 << 20
_WANTED = "wanted a word and then its numbers, as in GloVe, fastText (.vec) or word2vec text files"


def read_vectors(
    path: str | os.PathLike[str],
    key_of: Callable[[str], str],
    wanted: Collection[str],
    n_others: int,
) -> dict[str, np.ndarray]:
    """Stream a file, gzipped if it ends in .gz, and return vectors by key.

    It keeps the ``wanted`` keys and the first ``n_others`` others. Of words with one key, the
    first counts: these files begin with the most frequent.
    """
    vectors: dict[str, np.ndarray] = {}
    for number, line, size in _entries(path):
        key = key_of(line.partition(b" ")[0].decode(errors="replace"))
        if key in vectors or not (key in wanted or n_others > 0):
            continue
        word, *numbers = line.rsplit(b" ", size)
        try:
            with np.errstate(over="ignore"):
                vector = np.array(numbers, np.float32)
        except ValueError:
            vector = np.array([np.nan])
        if not np.isfinite(vector).all():
            raise InputError(f"{path}, line {number}: {_WANTED}; got {line[:60]!r}.")
        if b" " not in word:
            vectors[key] = vector
            n_others -= key not in wanted
        elif _is_number(word.rpartition(b" ")[2]):
            raise InputError(
                f"{path}, line {number}: more than the {size} numbers of earlier lines."
            )
    if not vectors.keys() & wanted:
        raise InputError(f"{path} has no vector for any training word: is it of this language?")
    return vectors


def _entries(path: str | os.PathLike[str]) -> Iterator[tuple[int, bytes, int]]:
    """Yield each line with its number and the size of a vector, once it has enough fields."""
    try:
        with (gzip.open if str(path).endswith(".gz") else open)(user_path(path), "rb") as file:
            raw = enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1)
            lines = (
                (n, line.rstrip().replace(b"\t", b" ")) for n, line in raw if not line.isspace()
            )
            number, first = next(lines, (1, b""))
            fields = first.removeprefix(b"\xef\xbb\xbf").split(b" ")
            if len(fields) == 2 and all(field.isdigit() for field in fields):
                promised, size, count = int(fields[0]), int(fields[1]), 0
            else:
                promised, size, count = 0, len(fields) - 1, 0
                lines = chain([(number, b" ".join(fields))], lines)  # type: ignore[assignment]
            for number, line in lines:
                if not 0 < size <= line.count(b" "):
                    raise InputError(
                        f"{path}, line {number}: {line.count(b' ')} numbers, not {size}; {_WANTED}."
                    )
                count += 1
                yield number, line, size
            if count < promised:
                raise InputError(f"{path} is cut short: it has {count} of {promised} vectors.")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read the vectors in {path}: {error}.") from None


def _is_number(text: bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
