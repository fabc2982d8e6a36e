"""``crosslu inspect``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import flags
from crosslu.core.errors import InputError
from crosslu.utils.spreadsheets import archive_members


@flags.reads_corpora
def inspect(
    corpus: Annotated[Path, Argument(metavar="CORPUS|MODEL", help="A corpus or a model file.")],
    test: Annotated[
        Path | None, Argument(metavar="TEST", help="A test corpus to compare it with.")
    ] = None,
    test_split: Annotated[str | None, Option(help="The split of TEST, or else of CORPUS.")] = None,
    label_errors: Annotated[
        bool, Option("--label-errors", help="List the rows whose labels are probably wrong.")
    ] = False,
    top: Annotated[
        int | None,
        Option(min=1, help="How many to show: 5 features for each label, or 50 suspect rows."),
    ] = None,
    as_json: flags.AsJson = False,
    lang: flags.Lang = None,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Show a corpus's sizes, labels, conflicts and overlap, or a model's strongest features.

    Example: crosslu inspect train.csv test.csv
    """
    is_model = corpus.suffix == ".crosslu" or "manifest.json" in archive_members(corpus)
    if label_errors:
        from crosslu.cli.label_errors import show_label_errors

        if is_model or test or test_split:
            raise InputError("--label-errors takes one corpus, and no model or test set.")
        show_label_errors(flags.read(corpus, lang, reading, one_split=False), top or 50, as_json)
        return
    if is_model:
        _inspect_model(corpus, top or 5, as_json)
        return
    from crosslu.corpora.inspection import describe, summarise

    compared = test is not None or test_split is not None
    train = flags.read(corpus, lang, reading, one_split=compared)
    held_out = None
    if compared:
        reading = replace(reading, split=test_split)
        held_out = flags.read(test or corpus, None if test else lang, reading)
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
