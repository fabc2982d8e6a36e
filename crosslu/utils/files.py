"""Reading and writing files, with errors that a user can act on."""

import codecs
import io
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CHARACTERS, MAX_CORPUS_BYTES

PathLike = str | os.PathLike[str]
_OPEN_FILES = "/proc/self/fd"
_AS_NULL = "crosslu.as_null"  # No text has a null, so one can stand for bytes that do not decode.
codecs.register_error(_AS_NULL, lambda error: ("\0", cast(UnicodeDecodeError, error).end))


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
def accessing(path: object, verb: str) -> Iterator[None]:
    """Turn the operating system's refusal into our own error."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {verb} {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot {verb} {path}: {error}.") from None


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


def read_text(path: PathLike | zipfile.Path, encoding: str | None = None) -> str:
    """Return a file's text, with ``\\n`` for every line end and no byte-order mark.

    Without an ``encoding``, the user has no way to name one, and the file must be UTF-8.
    """
    with accessing(path, "read"), _decoding(path, encoding):
        file = path if isinstance(path, zipfile.Path) else user_path(path)
        if isinstance(file, Path) and file.stat().st_size > MAX_CORPUS_BYTES:
            raise InputError(
                f"{path} is larger than the limit of {MAX_CORPUS_BYTES:,} bytes: split it."
            )
        text = file.read_text(encoding=encoding or "utf-8")
    if "\0" in text:
        raise InputError(f"{path} holds null bytes, so it is {_is_not(encoding)}")
    return text.removeprefix("\ufeff")


def stream_lines(
    stream: Any, name: str, encoding: str
) -> Iterator[list[tuple[int, str | InputError]]]:
    """Yield the numbered lines of a buffered byte stream in batches, as soon as they arrive.

    A line that is too long, or not in the encoding, has an error in its place.
    """
    with _decoding(name, encoding):
        "".encode(encoding)  # Refuses a codec that is not for text.
        inner = codecs.getincrementaldecoder(encoding)(_AS_NULL)
    decoder = io.IncrementalNewlineDecoder(inner, True)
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
            yield [(k, _checked(line, encoding)) for k, line in enumerate(lines, number)]
        number += len(lines)
        rest = rest[: MAX_CHARACTERS + 1]


def _checked(line: str, encoding: str) -> str | InputError:
    if len(line) > MAX_CHARACTERS:
        return InputError(
            f"longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Put one sentence on each line."
        )
    return InputError(_is_not(encoding)) if "\0" in line else line


class _Draft:
    """The next content of a file. Where the system allows, it has no name until it is whole."""

    def __init__(self, path: PathLike) -> None:
        self.target = Path(os.path.realpath(user_path(path)))
        if self.target.exists() and not self.target.is_file():
            raise InputError(f"Cannot write {path}: it is no regular file. Give a file name.")
        folder = self.target.parent
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f".{uuid.uuid4().hex}.part"
        try:
            os.stat(_OPEN_FILES)
            self.file = os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
        except AttributeError, OSError:
            self.file = self.path.open("xb")

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def name(self) -> None:
        if not self.path.exists():
            with ExitStack() as stack:
                stack.callback(os.close, files := os.open(_OPEN_FILES, os.O_RDONLY))
                os.link(str(self.file.fileno()), self.path, src_dir_fd=files)
        self.file.close()
        if self.target.exists():
            shutil.copymode(self.target, self.path)

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing fails as the writing did.
            self.file.close()
        self.path.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of ``path`` only once it is whole and on disk."""
    with accessing(path, "write"), closing(_Draft(path)) as draft:
        yield draft.file
        draft.sync()
        draft.name()
        draft.path.replace(draft.target)


def replace_together(folder: PathLike, contents: Mapping[str, bytes | None]) -> None:
    """Replace all of some files in a folder, or none. ``None`` removes a file.

    The first file is absent while the others change, so that a mixture is never taken for whole.
    """
    with accessing(folder, "write"), ExitStack() as stack:
        drafts = {n: stack.enter_context(closing(_Draft(Path(folder, n)))) for n in contents}
        new = [drafts[name] for name, content in contents.items() if content is not None]
        for name, draft in drafts.items():
            draft.file.write(contents[name] or b"")
            draft.sync()
        for draft in new:
            draft.name()
        old = {d.target: d.path.with_suffix(".old") for d in drafts.values() if d.target.exists()}
        with ExitStack() as undo:
            for before, after in [*old.items(), *((d.path, d.target) for d in reversed(new))]:
                before.replace(after)
                undo.callback(after.rename, before)
            undo.pop_all()
        for path in old.values():
            path.unlink()
