"""Running an Apertium mode so that no sentence affects another.

A mode is a shell pipeline. In null-flush mode its programs treat each NUL-ended sentence apart,
with one exception: when the tagger meets a word whose set of readings it was not trained on, it
changes how it tags unknown words from then on. So it is started afresh after each such sentence.
"""

import os
import re
import shlex
import subprocess
from itertools import pairwise
from pathlib import Path

from crosslu.core.errors import TranslationError

_SPECIAL = re.compile(r"[\\\[\]{}^$/@<>]")
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_ESCAPED = re.compile(r"\\(.)|\[\[[\d; /]+\]\]|[\[\]]")
_UPSET = b"ambiguity class"


def escape(text: str) -> str:
    """Return text as Apertium's stream format spells it."""
    return _SPECIAL.sub(r"\\\g<0>", _UNSAFE.sub(" ", text))


def unescape(stream: str) -> str:
    """Do the reverse of ``escape``."""
    return _ESCAPED.sub(r"\1", stream)


class Mode:
    """One direction of an installed language pair."""

    def __init__(self, path: Path, programs: Path) -> None:
        self.path = path
        self.environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}",
            "LC_ALL": "C.UTF-8",
        }
        pipeline = self._call(f"apertium-wblank-mode -z {shlex.quote(str(path))}", b"").decode()
        self.stages = [stage.strip() for stage in pipeline.split(" | ")]

    def analyse(self, sentences: list[str]) -> list[str]:
        """Return what the dictionary knows of each word; an unknown one has a ``*``."""
        return [s.decode() for s in self._run(self.stages[:1], [s.encode() for s in sentences])]

    def translate(self, sentences: list[str]) -> list[str]:
        """Run the whole mode, without marks on unknown words."""
        streams = [sentence.encode() for sentence in sentences]
        pending: list[str] = []
        for stage in self.stages:
            if stage.startswith("apertium-tagger -z -g "):
                streams, pending = self._tag(stage, self._run(pending, streams)), []
            else:
                pending.append(stage)
        return [stream.decode(errors="replace") for stream in self._run(pending, streams)]

    def _tag(self, stage: str, streams: list[bytes]) -> list[bytes]:
        noted = self._run([stage.replace(" -g ", " -d -g ", 1) + " 2>&1"], streams)
        ends = [row + 1 for row, output in enumerate(noted) if _UPSET in output]
        runs = pairwise([0, *ends, len(streams)])
        return [
            output for first, stop in runs for output in self._run([stage], streams[first:stop])
        ]

    def _run(self, stages: list[str], streams: list[bytes]) -> list[bytes]:
        if not (stages and streams):
            return streams
        outputs = self._call(" | ".join(stages), b"\0".join(streams) + b"\0").split(b"\0")
        if len(outputs) <= len(streams) or b"".join(outputs[len(streams) :]).strip():
            raise TranslationError(
                f"Apertium's {self.path.stem} did not give one answer for each sentence: "
                "it needs version 3.8 or later."
            )
        return outputs[: len(streams)]

    def _call(self, pipeline: str, data: bytes) -> bytes:
        # The pipeline is the installed mode's own. Text reaches it on standard input only.
        command = ["bash", "-o", "pipefail", "-c", pipeline, "apertium", "-n", ""]
        done = subprocess.run(command, input=data, capture_output=True, env=self.environment)
        if done.returncode:
            detail = done.stderr.decode(errors="replace").strip()[-300:]
            raise TranslationError(
                f"Apertium's {self.path.stem} failed ({done.returncode}): {detail}"
            )
        return done.stdout
