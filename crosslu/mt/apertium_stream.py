"""Running an Apertium mode so that no sentence affects another.

A mode is a shell pipeline. In null-flush mode its programs treat each NUL-ended sentence apart,
with one exception: when the tagger meets a word whose set of readings it was not trained on, it
changes how it tags unknown words from then on. So it is started afresh after each such sentence.
"""

import atexit
import os
import re
import subprocess
from itertools import pairwise
from pathlib import Path
from threading import Lock

from crosslu.core.errors import TranslationError
from crosslu.mt.apertium_programs import STARTING, Programs

_SPECIAL = re.compile(r"[\\\[\]{}^$/@<>]")
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_ESCAPED = re.compile(r"\\(.)|\[\[[\d; /]+\]\]|[\[\]]")
_TAGGER, _UPSET = "apertium-tagger -z -g ", b"ambiguity class"
_running: dict[Path, Mode] = {}


def escape(text: str) -> str:
    """Return text as Apertium's stream format spells it."""
    return _SPECIAL.sub(r"\\\g<0>", _UNSAFE.sub(" ", text))


def unescape(stream: str) -> str:
    """Do the reverse of ``escape``."""
    return _ESCAPED.sub(r"\1", stream)


class Mode:
    """One direction of an installed language pair, whose programs keep running."""

    def __init__(self, path: Path, programs: Path, version: object) -> None:
        self.version, self._lock = version, Lock()
        environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}",
            "LC_ALL": "C.UTF-8",
        }
        try:
            command = ["apertium-wblank-mode", "-z", str(path)]
            with STARTING:
                pipeline = subprocess.check_output(command, env=environment, text=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise TranslationError(f"Apertium 3.8 or later is needed: {error}") from None
        first, *rest = (stage.strip() for stage in pipeline.split(" | "))
        k = next((k for k, stage in enumerate(rest) if stage.startswith(_TAGGER)), len(rest))
        tagger = rest[k : k + 1]
        watcher = [stage.replace(" -g ", " -d -g ", 1) + " 2>&1" for stage in tagger]
        self.parts = [
            Programs(path.stem, stages, environment)
            for stages in ([first], rest[:k], watcher, tagger, rest[k + 1 :])
        ]

    @classmethod
    def running(cls, path: Path, programs: Path, version: object) -> Mode:
        """Return this process's one instance of a mode, or a new one if its files have changed."""
        mode = _running.get(path)
        if mode is not None and mode.version != version:
            _running.pop(path, mode).stop()
        return _running.get(path) or _running.setdefault(path, cls(path, programs, version))

    def analyse(self, sentences: list[str]) -> list[str]:
        """Return what the dictionary knows of each word; an unknown one has a ``*``."""
        with self._lock:
            return [s.decode() for s in self.parts[0].run([s.encode() for s in sentences])]

    def translate(self, sentences: list[str]) -> list[str]:
        """Run the whole mode, without marks on unknown words."""
        analyser, before, watcher, tagger, after = self.parts
        with self._lock:
            streams = before.run(analyser.run([sentence.encode() for sentence in sentences]))
            streams = after.run(_tag(streams, watcher, tagger) if tagger.stages else streams)
        return [stream.decode(errors="replace") for stream in streams]

    def stop(self) -> None:
        """End the programs, once they are idle."""
        with self._lock:
            for part in self.parts:
                part.stop()


def _tag(streams: list[bytes], watcher: Programs, tagger: Programs) -> list[bytes]:
    ends = [row + 1 for row, output in enumerate(watcher.run(streams)) if _UPSET in output]
    tagged = []
    try:
        for first, stop in pairwise([0, *ends]):
            tagged += tagger.run(streams[first:stop])
            tagger.start()
    except BaseException:
        tagger.stop()
        raise
    return tagged + tagger.run(streams[len(tagged) :])


def _let_go() -> None:
    while _running:
        for part in _running.popitem()[1].parts:
            part.let_go()


atexit.register(_let_go)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=STARTING.acquire, after_in_parent=STARTING.release, after_in_child=STARTING.release
    )
    os.register_at_fork(after_in_child=_let_go)
