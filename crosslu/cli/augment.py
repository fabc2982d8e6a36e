"""``crosslu augment``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import crosslu
from crosslu.cli import shared
from crosslu.core.errors import InputError
from crosslu.core.files import read_text, replacing, user_path


def augment(
    corpus: shared.CorpusPath,
    output: Annotated[Path, Option("--output", "-o", help="The corpus to write.")],
    lang: shared.Lang = None,
    to: Annotated[list[str] | None, Option(help="Translate into this language.")] = None,
    pivot: Annotated[list[str] | None, Option(help="Translate into this and back.")] = None,
    speech: Annotated[bool, Option("--speech", help="Add a recogniser's errors.")] = False,
    heard: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="SAID HEARD", help="Line-parallel files to learn those errors from."),
    ] = None,
    variants: Annotated[int, Option(min=1, help="New rows for each utterance.")] = 1,
    protect: Annotated[list[str] | None, Option(help="A slot whose values stay.")] = None,
    translator: shared.Translator = "auto",
    mt_model: shared.MtModel = None,
    mt_url: shared.MtUrl = None,
    output_as: Annotated[
        str, Option("--as", help="The format to write; by default the suffix tells.")
    ] = "auto",
    report: Annotated[Path | None, Option(help="By default OUTPUT.report.json.")] = None,
    seed: Annotated[int, Option(min=0, help="For the variants and the errors.")] = 0,
    allow_loss: shared.AllowLoss = False,
    as_json: shared.AsJson = False,
    split: shared.Split = None,
    format: shared.Format = "auto",
    encoding: shared.Encoding = "utf-8",
    columns: shared.Columns = None,
    errors: shared.Errors = "raise",
) -> None:
    """Write translated, round-tripped or misheard copies of a corpus, and a report.

    Example: crosslu augment train.conll --lang en --to es -o es.jsonl
    """
    from crosslu.io.writing import output_format
    from crosslu.recipes import make_translator

    codes = shared.split_commas(to or pivot)
    if sum(map(bool, [to, pivot, speech or heard])) != 1 or not (codes or speech or heard):
        raise InputError("Give one of --to, --pivot and --speech.")
    report = report or Path(f"{output}.report.json")
    if user_path(report).resolve() == user_path(output).resolve():
        raise InputError("--report and --output name the same file.")
    for path in (output, report):
        shared.refuse_to_overwrite(path, [corpus, Path(translator), *(heard or ())])
        shared.check_writable(path)
    written = output_format(output, output_as)
    data = shared.read(corpus, lang, split, format, encoding, columns, errors)
    source = shared.source_language(data.X, codes, lang)
    options: dict[str, Any] = {"source": source, "n_variants": variants, "random_state": seed}
    augmenter: Any
    if codes:
        mt = make_translator(translator, source, codes, mt_model, mt_url)
        kind = crosslu.Translate if to else crosslu.RoundTrip
        augmenter = kind(mt, codes, protect=shared.split_commas(protect), **options)
    elif protect or mt_model or mt_url or translator != "auto":
        raise InputError("--protect and the translator are for --to and --pivot.")
    else:
        augmenter = crosslu.SpeechNoise(**options)
        if heard:
            texts = (read_text(path, encoding).removesuffix("\n") for path in heard)
            augmenter.fit(*(text.split("\n") for text in texts))
    new = augmenter.augment(data.X, data.y)
    if not new.X:
        raise InputError(f"No rows are left to write: {new.report}.")
    rows = [crosslu.Utterance(u.tokens, u.lang, columns=u.columns) for u in new.X]
    crosslu.save_corpus(output, rows, new.y, written, allow_loss=allow_loss)
    summary = {"output": str(output), **new.report.to_dict()}
    with replacing(report) as file:
        file.write(shared.json_line(summary | {"source": new.source.tolist()}).encode() + b"\n")
    plain = f"Wrote {len(rows):,} utterances to {output}, and {report}: {new.report}."
    print(shared.json_line(summary) if as_json else plain)
