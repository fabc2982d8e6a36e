"""Translations kept on disk."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from filelock import FileLock

from crosslu.core.errors import TranslationError
from crosslu.utils.cache import cache_folder
from crosslu.utils.progress import task

_WAIT_SECONDS = 600


def cached_translations(
    identity: Any,
    texts: Sequence[str],
    translate: Callable[[list[str]], list[str]],
    batches: Callable[[list[str]], list[list[str]]],
) -> dict[str, str]:
    """Return the translation of each distinct text, and ask ``translate`` only for new ones.

    ``identity`` is JSON that tells the engine, its settings and the language pair. Workers that
    want the same translations take turns, and each batch is kept as soon as it is done.
    """
    with _open(identity) as (database, lock):
        found = _look_up(database, texts)
        if len(found) == len(texts):
            return found
        with lock:
            found |= _look_up(database, [text for text in texts if text not in found])
            missing = [text for text in texts if text not in found]
            with task("Translating", len(missing)) as advance:
                for batch in batches(missing):
                    done = dict(zip(batch, translate(batch), strict=True))
                    with database:
                        rows = [(_key(text), result) for text, result in done.items()]
                        database.executemany("REPLACE INTO translations VALUES (?, ?)", rows)
                    found |= done
                    advance(len(batch))
    return found


@contextmanager
def _open(identity: Any) -> Iterator[tuple[sqlite3.Connection, FileLock]]:
    folder = cache_folder("translations")
    path = folder / f"{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]}.sqlite"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        raise TranslationError(
            f"Cannot keep translations in {folder}: {error.strerror}. "
            "Set CROSSLU_CACHE to a folder that you can write to."
        ) from None
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS translations (key BLOB PRIMARY KEY, text TEXT) "
                "WITHOUT ROWID"
            )
            yield database, FileLock(path.with_suffix(".lock"), mode=0o600)
    except sqlite3.Error as error:
        raise TranslationError(
            f"The translation cache {path} failed: {error}. Free some space, or delete that file."
        ) from None


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _look_up(database: sqlite3.Connection, texts: Sequence[str]) -> dict[str, str]:
    found = {}
    for first in range(0, len(texts), 500):
        text_of = {_key(text): text for text in texts[first : first + 500]}
        query = f"SELECT key, text FROM translations WHERE key IN ({','.join('?' * len(text_of))})"
        found.update({text_of[key]: text for key, text in database.execute(query, list(text_of))})
    return found
