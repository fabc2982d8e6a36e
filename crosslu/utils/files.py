"""Reading and writing files, with errors that a user can act on."""

import codecs
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CHARACTERS, MAX_CORPUS_BYTES

PathLike = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    """Return a path with the home folder in the place of ``~``."""
    return Path(os.path.expanduser(path))


def _is_not(encoding: str | None) -> str:
    if encoding is None:
        return "not UTF-8. Save it as UTF-8 text."
    return (
        f"not {encoding}. Save it as UTF-8 text, or name its encoding, as in encoding='cp1252' or "
        "encoding='utf-16' (--encoding on the command line)."
    )


@contextmanager
def accessing(path: PathLike, verb: str) -> Iterator[None]:
    """Turn the operating system's refusal into our own error."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from None


@contextmanager
def _decoding(name: object, encoding: str | None, first_line: int = 1) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
        line = first_line + before.count(b"\n")
        raise InputError(f"{name}, line {line}: {_is_not(encoding)}") from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}: name one such as 'cp1252'.") from None


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Return a file's text, with ``\\n`` for every line end and no byte-order mark.

    Without an ``encoding``, the user has no way to name one, and the file must be UTF-8.
    """
    with accessing(path, "read"), _decoding(path, encoding):
        if user_path(path).stat().st_size > MAX_CORPUS_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_CORPUS_BYTES:,} bytes: split it."
            )
        text = user_path(path).read_text(encoding or "utf-8")
    if "\0" in text:
        raise InputError(f"{path} holds null bytes, so it is {_is_not(encoding)}")
    return text.removeprefix("\ufeff")


def stream_lines(stream: Any, name: str, encoding: str) -> Iterator[list[tuple[int, str]]]:
    """Yield the numbered lines of a buffered byte stream in batches, as soon as they arrive."""
    with _decoding(name, encoding):
        "".encode(encoding)  # Refuses a codec that is not for text.
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    number, rest, more = 1, "", True
    while more:
        data = stream.read1(1 << 16)
        more = bool(data)
        with _decoding(name, encoding, number):
            text = rest + decoder.decode(data, final=not more)
        *lines, rest = (text.removeprefix("\ufeff") if number == 1 else text).split("\n")
        if rest and not more:
            lines.append(rest)
        if lines:
            yield list(enumerate(lines, number))
        number += len(lines)
        if len(rest) > MAX_CHARACTERS:
            raise InputError(
                f"{name}, line {number}: longer than the limit of {MAX_CHARACTERS:,} characters. "
                "Put one sentence on each line."
            )


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk."""
    target = Path(os.path.realpath(user_path(path)))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    with accessing(path, "write"):
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is no regular file. Give a file name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
