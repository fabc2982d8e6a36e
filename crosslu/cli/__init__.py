"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from crosslu import __version__
from crosslu.cli import (
    augment,
    compare,
    convert,
    demo,
    evaluate,
    fetch,
    inspect,
    predict,
    serve,
    suggest,
    train,
)
from crosslu.core.errors import CrossluError
from crosslu.utils.progress import show_progress

COMMANDS: list[Callable[..., None]] = [
    demo.demo,
    train.train,
    predict.predict,
    serve.serve,
    evaluate.evaluate,
    compare.compare,
    suggest.suggest,
    augment.augment,
    convert.convert,
    inspect.inspect,
    fetch.fetch,
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"crosslu {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Intent detection and slot filling across languages.

    \b
    Examples:
      crosslu inspect train.csv test.csv
      crosslu train train.csv --lang en --to es -o model.crosslu
      crosslu evaluate model.crosslu test.csv --lang es
      crosslu compare train.csv test.csv --lang en --to es -o report/
      echo "pon una alarma a las 7" | crosslu predict model.crosslu --lang es
    """


def _show_warning(message: Warning | str, *details: object, **more: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit: 0 if all is well, 1 for bad input, 2 for bad usage."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(), show_progress(bool(sys.stderr and sys.stderr.isatty())):
            warnings.showwarning = _show_warning
            try:
                app(arguments, prog_name="crosslu")
            finally:
                sys.stdout.flush()
    except CrossluError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
