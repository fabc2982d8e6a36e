"""``crosslu suggest``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import flags
from crosslu.core.errors import InputError
from crosslu.utils.files import user_path


def suggest(
    model: flags.ModelPath,
    texts: Annotated[
        Path, Argument(metavar="TEXTS", help="Logs: one text on each line, or a table.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="An .xlsx or .csv file, or .json for Label Studio.")
    ],
    n: Annotated[int, Option("--rows", "-n", min=1, help="How many rows to pick.")] = 200,
    lang: flags.Lang = None,
    encoding: flags.Encoding = "utf-8",
    allow_remote: flags.AllowRemote = False,
) -> None:
    """Pick the texts that are most worth labelling, and write them with the model's guesses.

    Correct the file, and give it to crosslu train as --labelled.

    Example: crosslu suggest model.crosslu logs.txt -n 200 -o todo.xlsx --lang de
    """
    from crosslu.corpora.formats.label_studio import interface_for
    from crosslu.corpora.logs import read_logs
    from crosslu.corpora.spans import example_of
    from crosslu.corpora.writer import output_format

    format = "labelstudio" if output.suffix.lower() == ".json" else output_format(output, "auto")
    if user_path(output).exists():
        raise InputError(f"{output} exists, and may hold corrections: write to another path.")
    flags.check_writable(output)
    logs, loaded = read_logs(texts, lang, encoding), crosslu.load(model, allow_remote=allow_remote)
    if lang is None:
        flags.warn_of_unstated_language(loaded)
    chosen = [" ".join(logs[row].split()) for row in crosslu.suggest(loaded, logs, n, lang)]
    if not chosen:
        raise InputError(f"{texts} has no text with words.")
    parses = crosslu.parse(loaded, chosen, lang)
    X, y = zip(*(example_of(parse, lang) for parse in parses), strict=True)
    crosslu.save_corpus(output, X, y, format)
    print(f"Wrote {len(X):,} rows with the model's guesses to {output}.", file=sys.stderr)
    if format == "labelstudio":
        print("Import them into a project with this labelling interface:", file=sys.stderr)
        intents = {name for parse in parses for name, _ in parse.intent_ranking}
        print(interface_for(loaded.classes_, intents))
