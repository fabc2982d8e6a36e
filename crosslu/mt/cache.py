"""Translations kept on disk, except in prediction."""

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock

from crosslu.utils.cache import cache_folder, may_keep_text
from crosslu.utils.progress import task

_WAIT_SECONDS = 600


def cached_translations(
    identity: object,
    texts: Sequence[str],
    translate: Callable[[list[str]], list[str]],
    batches: Callable[[list[str]], list[list[str]]],
) -> dict[str, str]:
    """Return the translation of each distinct text, and ask ``translate`` only for new ones.

    ``identity`` is JSON that tells the engine, its settings and the language pair. Workers that
    want the same translations take turns, and each batch is kept as soon as it is done. An empty
    answer is not kept, so that the next run asks again.
    """
    with ExitStack() as stack:
        store = _Store(identity, stack)
        found = store.look_up(texts)
        if len(found) == len(texts):
            return found
        store.lock()
        found |= store.look_up([text for text in texts if text not in found])
        missing = [text for text in texts if text not in found]
        with task("Translating", len(missing)) as advance:
            for batch in batches(missing):
                done = dict(zip(batch, translate(batch), strict=True))
                store.keep(done)
                found |= done
                advance(len(batch))
    return found


class _Store:
    """One engine's file for one pair. It is empty where it may not be used, or once it fails."""

    def __init__(self, identity: object, stack: ExitStack) -> None:
        self.stack = stack
        self.database: sqlite3.Connection | None = None
        if not may_keep_text():
            return
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        self.path = cache_folder("translations") / f"{name}.sqlite"
        with self._going_on():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            self.database = stack.enter_context(
                closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS))
            )
            self.database.execute(
                "CREATE TABLE IF NOT EXISTS translations (key BLOB PRIMARY KEY, text TEXT) "
                "WITHOUT ROWID"
            )

    def lock(self) -> None:
        if self.database:
            with self._going_on():
                self.stack.enter_context(FileLock(self.path.with_suffix(".lock"), mode=0o600))

    def look_up(self, texts: Sequence[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        if self.database:
            with self._going_on():
                for first in range(0, len(texts), 500):
                    text_of = {_key(text): text for text in texts[first : first + 500]}
                    keys = ",".join("?" * len(text_of))
                    query = f"SELECT key, text FROM translations WHERE key IN ({keys})"
                    rows = self.database.execute(query, list(text_of))
                    found.update({text_of[key]: text for key, text in rows if text})
        return found

    def keep(self, translations: Mapping[str, str]) -> None:
        if self.database:
            with self._going_on(), self.database:
                rows = [(_key(text), result) for text, result in translations.items() if result]
                self.database.executemany("REPLACE INTO translations VALUES (?, ?)", rows)

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            self.database = None
            warnings.warn(
                f"Going on without the translation cache {self.path}: {error}. Free some space, "
                "delete that file, or set CROSSLU_CACHE to a folder that you can write to.",
                stacklevel=1,
            )


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
