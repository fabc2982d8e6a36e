"""Progress on standard error, when the caller asks for it: bars on a terminal, or else lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from time import monotonic

Advance = Callable[..., None]
_Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_FIRST_LINE, _NEXT_LINE = 2.0, 15.0  # Seconds of silence before a step's first line, and its next.
_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Show how far each long step inside the block has come, on standard error.

    A terminal gets a bar. Anything else, such as a log, gets a line about four times a minute.

    Parameters
    ----------
    enabled : bool, default=True
        With ``False``, the block shows nothing of its own.

    Returns
    -------
    context manager
        For a ``with`` statement.

    See Also
    --------
    compare : One of the long steps, like fitting and translating.

    Examples
    --------
    >>> import crosslu as cl
    >>> with cl.show_progress():
    ...     model = cl.JointTagger().fit(["to oslo"], [["O", "B-city"]])
    """
    if not (enabled and _display.get() is None and sys.stderr):
        yield
        return
    with _bars() if sys.stderr.isatty() else _lines() as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Advance]:
    """Announce a long step, and yield ``advance(steps=1, note="")`` to report on it."""
    display = _display.get()
    if display is None:
        yield lambda steps=1, note="": None
        return
    with display(description, total) as advance:
        yield advance


@contextmanager
def _bars() -> Iterator[_Display]:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    @contextmanager
    def display(description: str, total: int | None) -> Iterator[Advance]:
        bar = bars.add_task(description, total=total, note="")
        try:
            yield lambda steps=1, note="": bars.update(bar, advance=steps, note=note)
        finally:
            bars.remove_task(bar)

    with bars:
        yield display


@contextmanager
def _lines() -> Iterator[_Display]:
    start = last = monotonic()
    named: set[str] = set()

    @contextmanager
    def display(description: str, total: int | None) -> Iterator[Advance]:
        done = 0

        def advance(steps: int = 1, note: str = "") -> None:
            nonlocal done, last
            done, now = done + steps, monotonic()
            if now - last >= (_NEXT_LINE if description in named else _FIRST_LINE):
                last = now
                named.add(description)
                minutes, seconds = divmod(int(now - start), 60)
                count = f"{done:,}" + (f" of {total:,}" if total else "")
                line = f"[{minutes}:{seconds:02}] {description}: {count}"
                print(line + (f" ({note})" if note else ""), file=sys.stderr, flush=True)

        yield advance

    yield display
