"""``crosslu augment``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import crosslu
from crosslu.cli import flags
from crosslu.core.errors import InputError
from crosslu.utils.files import read_text, replacing, user_path


@flags.reads_corpora
def augment(
    corpus: flags.CorpusPath,
    output: Annotated[Path, Option("--output", "-o", help="The corpus to write.")],
    lang: flags.Lang = None,
    to: Annotated[list[str] | None, Option(help="Translate into this language.")] = None,
    pivot: Annotated[list[str] | None, Option(help="Translate into this and back.")] = None,
    speech: Annotated[bool, Option("--speech", help="Add a recogniser's errors.")] = False,
    heard: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="SAID HEARD", help="Line-parallel files to learn those errors from."),
    ] = None,
    variants: Annotated[int, Option(min=1, help="New rows for each utterance.")] = 1,
    protect: flags.Protect = None,
    translator: flags.Translator = "auto",
    mt_model: flags.MtModel = None,
    mt_url: flags.MtUrl = None,
    glossary: flags.Glossary = None,
    output_as: Annotated[
        str, Option("--as", help="The format to write; by default the suffix tells.")
    ] = "auto",
    report: Annotated[Path | None, Option(help="By default OUTPUT.report.json.")] = None,
    seed: Annotated[int, Option(min=0, help="For the variants and the errors.")] = 0,
    allow_loss: flags.AllowLoss = False,
    as_json: flags.AsJson = False,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Write translated, round-tripped or misheard copies of a corpus, and a report.

    Example: crosslu augment train.conll --lang en --to es -o es.jsonl
    """
    from crosslu.cli.recipes import make_translator
    from crosslu.corpora.catalog import FORMATS
    from crosslu.corpora.writer import output_format

    codes = flags.split_commas(to or pivot)
    if sum(map(bool, [to, pivot, speech or heard])) != 1 or not (codes or speech or heard):
        raise InputError("Give one of --to, --pivot and --speech.")
    report = report or Path(f"{output}.report.json")
    if user_path(report).resolve() == user_path(output).resolve():
        raise InputError("--report and --output name the same file.")
    for path in (output, report):
        flags.refuse_to_overwrite(
            path, [corpus, Path(translator), *filter(None, [glossary, *(heard or ())])]
        )
        flags.check_writable(path)
    written = output_format(output, output_as)
    if not FORMATS[written].has_groups:
        raise InputError(
            f"The {written} format cannot say which row a copy comes from, so a split could test "
            "on copies of its training rows: write another, such as .jsonl or .conll."
        )
    data = flags.read(corpus, lang, reading)
    source = flags.source_language(data.X, codes, lang)
    options: dict[str, Any] = {"source": source, "n_variants": variants, "random_state": seed}
    augmenter: Any
    if translator == "none" and to and not (protect or mt_model or mt_url):
        augmenter = crosslu.CodeSwitch(codes, glossary=glossary, **options)
    elif translator == "none":
        raise InputError("--translator none goes with --to, and without --protect or --mt-model.")
    elif codes:
        mt = make_translator(translator, source, codes, mt_model, mt_url)
        kind = crosslu.Translate if to else crosslu.RoundTrip
        augmenter = kind(
            mt, codes, glossary=glossary, protect=flags.split_commas(protect), **options
        )
    elif protect or glossary or mt_model or mt_url or translator != "auto":
        raise InputError("--protect, --glossary and the translator are for --to and --pivot.")
    else:
        augmenter = crosslu.SpeechNoise(**options)
        if heard:
            texts = (read_text(path, reading.encoding).removesuffix("\n") for path in heard)
            augmenter.fit(*(text.split("\n") for text in texts))
    if to and translator != "none":
        augmenter.set_params(names=[name for some in data.gazetteers.values() for name in some])
    new = augmenter.augment(data.X, data.y)
    if not new.X:
        raise InputError(f"No rows are left to write: {new.report}.")
    rows = [crosslu.Utterance(u.tokens, u.lang, columns=u.columns) for u in new.X]
    crosslu.save_corpus(output, rows, new.y, written, allow_loss=allow_loss)
    summary = {"output": str(output), **new.report.to_dict()}
    with replacing(report) as file:
        file.write(flags.json_line(summary | {"source": new.source.tolist()}).encode() + b"\n")
    plain = f"Wrote {len(rows):,} utterances to {output}, and {report}: {new.report}."
    print(flags.json_line(summary) if as_json else plain)
