"""``crosslu train``."""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import shared
from crosslu.core.errors import InputError


class Model(StrEnum):
    """The kinds of model."""

    crf = "crf"
    blstm = "blstm"


def train(
    corpora: Annotated[
        list[Path], Argument(metavar="CORPUS...", help="Labelled files or folders.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    lang: shared.Lang = None,
    model: Annotated[Model, Option(help="A feature CRF, or a BLSTM-CRF.")] = Model.crf,
    search: Annotated[bool, Option("--search", help="Cross-validate the regularisation.")] = False,
    to: Annotated[list[str] | None, Option(help="A language to port the model to.")] = None,
    translator: Annotated[str, Option(help="apertium, or a file of translations.")] = "apertium",
    vectors: Annotated[Path | None, Option(help="Word vectors, for --model blstm.")] = None,
    seed: Annotated[int, Option(help="For --model blstm.")] = 0,
    as_json: shared.AsJson = False,
    split: shared.Split = None,
    format: shared.Format = "auto",
    encoding: shared.Encoding = "utf-8",
    columns: shared.Columns = None,
    errors: shared.Errors = "raise",
) -> None:
    """Train a model, and port it to other languages if asked.

    Example: crosslu train train.conll --lang en --to es -o model.crosslu
    """
    from crosslu.recipes import describe, make_model

    shared.refuse_to_overwrite(output, [*corpora, Path(translator), *filter(None, [vectors])])
    if output.is_dir():
        raise InputError(f"{output} is a folder: give the model file's name.")
    parts = [shared.read(path, lang, split, format, encoding, columns, errors) for path in corpora]
    X, y = [u for part in parts for u in part.X], [frame for part in parts for frame in part.y]
    languages = [code for given in to or () for code in given.split(",")]
    if languages and not any(u.lang for u in X):
        raise InputError("The corpus states no language: add --lang, as in --lang en.")
    estimator = make_model(
        model, search=search, to=languages, translator=translator, vectors=vectors, seed=seed
    )
    start = time.perf_counter()
    estimator.fit(X, y)
    seconds = round(time.perf_counter() - start, 2)
    crosslu.save(estimator, output)
    summary = {
        "output": str(output),
        "utterances": len(X),
        **describe(estimator),
        "seconds": seconds,
    }
    print(shared.json_line(summary) if as_json else shared.as_lines(summary))
