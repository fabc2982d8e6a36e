"""A shell pipeline in null-flush mode, kept running so that one sentence is answered at once."""

import os
import selectors
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from threading import Lock
from typing import IO

from crosslu.core.errors import TranslationError

STARTING = Lock()
"""A fork waits for this. It would inherit pipes half made, and hold up whoever reads them."""

_MOST_SENTENCES = 20_000  # Then the programs start afresh, since some never free their memory.
_PATIENCE = 120.0
_CHUNK = 1 << 16


class Programs:
    """Some stages of a mode. They start at first use, and again if they have died.

    One thread at a time may use them. They end when this process does, as their input closes.
    """

    def __init__(self, name: str, stages: Sequence[str], environment: Mapping[str, str]) -> None:
        self.name, self.stages, self.environment = name, stages, environment
        self._process: subprocess.Popen[bytes] | None = None
        self._n_sentences = 0

    def run(self, streams: list[bytes]) -> list[bytes]:
        """Return the output for each sentence."""
        if not (self.stages and streams):
            return streams
        if self._n_sentences >= _MOST_SENTENCES:
            self.stop()
        if self._process is not None:
            with suppress(TranslationError):  # It may have died while it was idle.
                return self._exchange(self._process, streams)
        return self._exchange(self.start(), streams)

    def start(self) -> subprocess.Popen[bytes]:
        """Start afresh. The programs load their data while the caller goes on."""
        self.stop()
        # The pipeline is the installed mode's own. Text reaches it on standard input only.
        command = ["bash", "-c", " | ".join(self.stages), "apertium", "-n", ""]
        pipe = subprocess.PIPE
        with STARTING:
            self._process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=self.environment,
                start_new_session=True,
            )
        return self._process

    def stop(self) -> None:
        """End the programs."""
        if self._process is not None:
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self.let_go()

    def let_go(self) -> None:
        """Close our ends of the pipes. That is all that a forked process may do."""
        process, self._process, self._n_sentences = self._process, None, 0
        if process is not None:
            for pipe in _pipes(process):
                pipe.close()
            process.poll()

    def _exchange(self, process: subprocess.Popen[bytes], streams: list[bytes]) -> list[bytes]:
        self._n_sentences += len(streams)
        # A numbered blank must come back in the last place, or the answers are out of step.
        seal = b"[%d]" % self._n_sentences
        try:
            output, errors = _converse(process, b"\0".join([*streams, seal, b""]))
            *outputs, rest = output.split(b"\0")
            if len(outputs) == len(streams) + 1 and outputs[-1].strip() == seal and not rest:
                return outputs[:-1]
            detail = errors.decode(errors="replace").strip()[-300:]
            raise TranslationError(
                f"Apertium's {self.name} did not give one answer for each sentence: "
                f"{detail or 'it needs version 3.8 or later.'}"
            )
        except BaseException:
            self.stop()
            raise


def _pipes(process: subprocess.Popen[bytes]) -> list[IO[bytes]]:
    return list(filter(None, [process.stdin, process.stdout, process.stderr]))


def _converse(process: subprocess.Popen[bytes], data: bytes) -> tuple[bytes, bytes]:
    """Write and read at once, until as many NULs have come back or the programs end or hang."""
    into, out, err = (pipe.fileno() for pipe in _pipes(process))
    os.set_blocking(into, False)
    unsent, awaited, read = memoryview(data), data.count(0), {out: bytearray(), err: bytearray()}
    with selectors.PollSelector() as selector:
        selector.register(into, selectors.EVENT_WRITE)
        selector.register(out, selectors.EVENT_READ)
        selector.register(err, selectors.EVENT_READ)
        while awaited > 0 and selector.get_map() and (ready := selector.select(_PATIENCE)):
            for pipe in (key.fd for key, _ in ready):
                if pipe == into:
                    is_open = False
                    with suppress(BrokenPipeError):  # The programs may yet say why they ended.
                        is_open = bool(unsent := unsent[os.write(into, unsent[:_CHUNK]) :])
                else:
                    is_open = bool(chunk := os.read(pipe, _CHUNK))
                    read[pipe] += chunk
                    awaited -= chunk.count(0) * (pipe == out)
                if not is_open:
                    selector.unregister(pipe)
    return bytes(read[out]), bytes(read[err])
