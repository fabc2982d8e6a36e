"""``crosslu predict``."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument

import crosslu
from crosslu.cli.flags import (
    AllowRemote,
    Encoding,
    Lang,
    ModelPath,
    json_line,
    warn_of_unstated_language,
)
from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_TOKENS
from crosslu.utils.files import accessing, stream_lines, user_path


def predict(
    model: ModelPath,
    file: Annotated[
        Path, Argument(metavar="FILE", help="One text per line; - is standard input.")
    ] = Path("-"),
    lang: Lang = None,
    encoding: Encoding = "utf-8",
    allow_remote: AllowRemote = False,
) -> None:
    """Print the parse of each input line as one line of JSON.

    Example: crosslu predict model.crosslu texts.txt --lang es
    """
    from crosslu.tagger.inference import splitter_of

    with ExitStack() as stack:
        stream, name = sys.stdin.buffer, "Standard input"
        if file != Path("-"):
            with accessing(file, "read"):
                stream, name = stack.enter_context(user_path(file).open("rb")), str(file)
        loaded = crosslu.load(model, allow_remote=allow_remote)
        splitter = splitter_of(loaded)
        if lang is None:
            warn_of_unstated_language(loaded)
        for batch in stream_lines(stream, name, encoding):
            for number, line in batch:
                try:
                    if len(line) > MAX_TOKENS:
                        splitter.offsets(line)
                except InputError as error:
                    raise InputError(f"{name}, line {number}: {error}.") from None
            parses = crosslu.parse(loaded, [line for _, line in batch], lang)
            print("\n".join(json_line(parse.to_dict()) for parse in parses), flush=True)
