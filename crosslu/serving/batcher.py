"""The queue in which concurrent requests become one batch."""

import asyncio
import sys
import time
import traceback
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime

from starlette.exceptions import HTTPException

from crosslu.core.protocols import Model
from crosslu.tagger.outcomes import Outcome, parse_each

MAX_WAITING_TEXTS = 4_000
MAX_WAITING_CHARACTERS = 4_000_000
MAX_WAIT_SECONDS = 10
_BATCH_TEXTS = 128


@dataclass
class _Job:
    texts: list[str]
    lang: str | None
    now: datetime | None
    answer: asyncio.Future[list[Outcome]]
    deadline: float = field(default_factory=lambda: time.monotonic() + MAX_WAIT_SECONDS)


class Batcher:
    """Runs a model in one thread. What arrives during a batch is the next, so none waits idly."""

    def __init__(self, model: Model, accept: float = 0.95) -> None:
        self.model, self.accept = model, accept
        self._waiting: deque[_Job] = deque()
        self._n_texts = self._n_characters = 0
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def parse(
        self, texts: list[str], lang: str | None, now: datetime | None = None
    ) -> list[Outcome]:
        """Return the outcome of each text, or refuse all if too much is waiting."""
        size = sum(map(len, texts))
        if (
            self._n_texts + len(texts) > MAX_WAITING_TEXTS
            or self._n_characters + size > MAX_WAITING_CHARACTERS
        ):
            raise _busy()
        job = _Job(texts, lang, now, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._n_texts += len(texts)
        self._n_characters += size
        try:
            return await job.answer
        finally:
            self._n_texts -= len(texts)
            self._n_characters -= size

    async def _work(self) -> None:
        while self._waiting:
            for jobs in self._next_batches():
                results = await asyncio.wrap_future(self._thread.submit(self._run, jobs))
                for job, result in zip(jobs, results, strict=True):
                    _settle(job, result)

    def _next_batches(self) -> list[list[_Job]]:
        """Take the oldest jobs, grouped by their language and time."""
        groups: dict[tuple[str | None, str], list[_Job]] = {}
        n_texts = 0
        while self._waiting and n_texts < _BATCH_TEXTS:
            job = self._waiting.popleft()
            if job.deadline < time.monotonic():
                _settle(job, _busy())
            else:  # As text, since one instant is another day in another time zone.
                groups.setdefault((job.lang, str(job.now)), []).append(job)
                n_texts += len(job.texts)
        return list(groups.values())

    def _run(self, jobs: list[_Job]) -> list[list[Outcome] | HTTPException]:
        texts = [text for job in jobs for text in job.texts]
        try:
            outcomes = iter(parse_each(self.model, texts, jobs[0].lang, self.accept, jobs[0].now))
            return [[next(outcomes) for _ in job.texts] for job in jobs]
        except Exception as error:
            if len(jobs) > 1:
                return [result for job in jobs for result in self._run([job])]
            # Without the exception's message, which may quote the text.
            frames = "".join(traceback.format_tb(error.__traceback__))
            print(f"Error: {type(error).__name__} in the model:\n{frames}", file=sys.stderr)
            return [HTTPException(500, "The model failed on this request.")]


def _settle(job: _Job, result: list[Outcome] | HTTPException) -> None:
    if job.answer.cancelled():
        return
    if isinstance(result, HTTPException):
        job.answer.set_exception(result)
    else:
        job.answer.set_result(result)


def _busy() -> HTTPException:
    return HTTPException(503, "The server is busy: try again shortly.", {"Retry-After": "1"})
