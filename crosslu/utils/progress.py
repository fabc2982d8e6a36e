"""Progress bars, shown on a terminal when the caller asks for them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def show_progress(enabled: bool = True) -> Iterator[None]:
    """Show a bar for each long step inside the block, if standard error is a terminal.

    Parameters
    ----------
    enabled : bool, default=True
        With ``False``, the block shows no bars of its own.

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
    if not (enabled and _display.get() is None and sys.stderr and sys.stderr.isatty()):
        yield
        return
    from rich import progress
    from rich.console import Console

    display = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    token = _display.set(display)
    try:
        with display:
            yield
    finally:
        _display.reset(token)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Announce a long step, and yield ``advance(steps=1, note="")`` to report on it."""
    display = _display.get()
    if display is None:
        yield lambda steps=1, note="": None
        return
    bar = display.add_task(description, total=total, note="")
    try:
        yield lambda steps=1, note="": display.update(bar, advance=steps, note=note)
    finally:
        display.remove_task(bar)
