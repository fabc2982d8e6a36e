"""``crosslu inspect``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crosslu.cli import shared


def inspect(
    corpus: shared.CorpusPath,
    test: Annotated[
        Path | None, Argument(metavar="TEST", help="A test corpus to compare it with.")
    ] = None,
    test_split: Annotated[str | None, Option(help="The split of TEST, or else of CORPUS.")] = None,
    as_json: shared.AsJson = False,
    lang: shared.Lang = None,
    split: shared.Split = None,
    format: shared.Format = "auto",
    encoding: shared.Encoding = "utf-8",
    columns: shared.Columns = None,
    errors: shared.Errors = "raise",
) -> None:
    """Show sizes, labels, conflicts and train-test overlap.

    Example: crosslu inspect train.csv test.csv
    """
    from crosslu.io.inspection import describe, summarise

    options = format, encoding, columns, errors
    compared = test is not None or test_split is not None
    train = shared.read(corpus, lang, split, *options, one_split=compared)
    held_out = None
    if compared:
        held_out = shared.read(test or corpus, None if test else lang, test_split, *options)
    summary = summarise(train, held_out)
    print(shared.json_line(summary) if as_json else describe(summary))
