"""``crosslu predict``."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

import crosslu
from crosslu.cli.flags import (
    Accept,
    AllowRemote,
    Encoding,
    Lang,
    ModelPath,
    json_line,
    warn_of_unstated_language,
)
from crosslu.core.errors import CrossluError
from crosslu.utils.files import accessing, stream_lines, user_path


def predict(
    model: ModelPath,
    file: Annotated[
        Path, Argument(metavar="FILE", help="One text per line; - is standard input.")
    ] = Path("-"),
    lang: Lang = None,
    accept: Accept = 0.95,
    encoding: Encoding = "utf-8",
    allow_remote: AllowRemote = False,
) -> None:
    """Print the parse of each input line as one line of JSON.

    A bad line gets an error in its place, and the exit code is then 1.

    Example: crosslu predict model.crosslu texts.txt --lang es
    """
    from crosslu.tagger.outcomes import parse_each

    with ExitStack() as stack:
        stream, name = sys.stdin.buffer, "Standard input"
        if file != Path("-"):
            with accessing(file, "read"):
                stream, name = stack.enter_context(user_path(file).open("rb")), str(file)
        loaded = crosslu.load(model, allow_remote=allow_remote)
        if lang is None:
            warn_of_unstated_language(loaded)
        crosslu.parse(loaded, [""], lang, accept=accept)  # A wrong option is no line's fault.
        has_failed = False
        for batch in stream_lines(stream, name, encoding):
            parses = iter(
                parse_each(loaded, [t for _, t in batch if isinstance(t, str)], lang, accept)
            )
            answers = []
            for number, line in batch:
                outcome = next(parses) if isinstance(line, str) else line
                if isinstance(outcome, CrossluError):
                    has_failed = True
                    print(f"Error: {name}, line {number}: {outcome}", file=sys.stderr)
                    answers.append({"line": number, "error": str(outcome)})
                else:
                    answers.append(outcome.to_dict())
            print("\n".join(map(json_line, answers)), flush=True)
    if has_failed:
        raise Exit(1)
