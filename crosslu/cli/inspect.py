"""``crosslu inspect``."""

import zipfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import flags


def inspect(
    corpus: Annotated[Path, Argument(metavar="CORPUS|MODEL", help="A corpus or a model file.")],
    test: Annotated[
        Path | None, Argument(metavar="TEST", help="A test corpus to compare it with.")
    ] = None,
    test_split: Annotated[str | None, Option(help="The split of TEST, or else of CORPUS.")] = None,
    top: Annotated[int, Option(min=1, help="Features to show for each label of a model.")] = 5,
    as_json: flags.AsJson = False,
    lang: flags.Lang = None,
    split: flags.Split = None,
    format: flags.Format = "auto",
    encoding: flags.Encoding = "utf-8",
    columns: flags.Columns = None,
    errors: flags.Errors = "raise",
) -> None:
    """Show a corpus's sizes, labels, conflicts and overlap, or a model's strongest features.

    Example: crosslu inspect train.csv test.csv
    """
    if corpus.suffix == ".crosslu" or (zipfile.is_zipfile(corpus) and corpus.suffix != ".xlsx"):
        _inspect_model(corpus, top, as_json)
        return
    from crosslu.corpora.inspection import describe, summarise

    options = format, encoding, columns, errors
    compared = test is not None or test_split is not None
    train = flags.read(corpus, lang, split, *options, one_split=compared)
    held_out = None
    if compared:
        held_out = flags.read(test or corpus, None if test else lang, test_split, *options)
    summary = summarise(train, held_out)
    print(flags.json_line(summary) if as_json else describe(summary))


def _inspect_model(path: Path, top: int, as_json: bool) -> None:
    from crosslu.cli.summary import describe

    summary = describe(crosslu.load(path), top)
    if as_json:
        print(flags.json_line(summary))
        return
    features = summary.pop("features", {})
    print(flags.as_lines(summary))
    for label, strongest in features.items():
        print(
            f"\n{label!r}", *(f"  {weight:7.3f}  {name!r}" for name, weight in strongest), sep="\n"
        )
