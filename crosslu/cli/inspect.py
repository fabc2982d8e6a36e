"""``crosslu inspect``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import flags
from crosslu.utils.spreadsheets import archive_members


@flags.reads_corpora
def inspect(
    corpus: Annotated[Path, Argument(metavar="CORPUS|MODEL", help="A corpus or a model file.")],
    test: Annotated[
        Path | None, Argument(metavar="TEST", help="A test corpus to compare it with.")
    ] = None,
    test_split: Annotated[str | None, Option(help="The split of TEST, or else of CORPUS.")] = None,
    top: Annotated[int, Option(min=1, help="Features to show for each label of a model.")] = 5,
    as_json: flags.AsJson = False,
    lang: flags.Lang = None,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Show a corpus's sizes, labels, conflicts and overlap, or a model's strongest features.

    Example: crosslu inspect train.csv test.csv
    """
    if corpus.suffix == ".crosslu" or "manifest.json" in archive_members(corpus):
        _inspect_model(corpus, top, as_json)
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
