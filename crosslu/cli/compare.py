"""``crosslu compare``."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from crosslu.cli import shared
from crosslu.core.errors import InputError

_OWN_WORDS, _FOREIGN_WORDS = 0.75, 0.45  # The share of a test's words that training has.


def compare(
    files: Annotated[
        list[str],
        Argument(
            metavar="EXPERIMENT.toml | TRAIN [TEST]...",
            help="A test corpus may have its language before it, as in es=test.csv.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder of the report.")] = Path(
        "report"
    ),
    lang: Annotated[str | None, Option(help="The training language.")] = None,
    to: Annotated[str | None, Option(help="Compare the ways into this language.")] = None,
    model: Annotated[list[shared.Model] | None, Option(help="A kind of tagger to add.")] = None,
    translator: shared.Translator = "auto",
    mt_model: shared.MtModel = None,
    mt_url: shared.MtUrl = None,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to fit with.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Fits to run at once.")] = None,
    dask: shared.Dask = None,
    fresh: Annotated[bool, Option("--fresh", help="Neither reuse nor keep runs.")] = False,
    as_json: shared.AsJson = False,
) -> None:
    """Compare models, and write a report. Without a test corpus, cross-validate.

    \b
    Examples:
      crosslu compare experiment.toml -o report/
      crosslu compare train.conll es_test.conll --lang en --to es
    """
    from crosslu.core.cache import cache_folder
    from crosslu.evaluation.report import REPORT_FILES, write_report
    from crosslu.experiments import load_experiment, make_experiment

    if output.is_file():
        raise InputError(f"{output} is a file: give a folder for the report.")
    options = {"lang": lang, "mt_model": mt_model, "mt_url": mt_url}
    if files[0].lower().endswith(".toml"):
        if files[1:] or to or model or translator != "auto" or any(options.values()):
            raise InputError(f"Put the corpora, languages, translator and models in {files[0]}.")
        experiment = load_experiment(Path(files[0]))
    else:
        settings: dict[str, Any] = {key: value for key, value in options.items() if value}
        settings |= {"train": files[0], "tests": _tests(files, lang, to), "translator": translator}
        experiment = make_experiment(settings | {"models": _models(to, model or [])}, Path())
    for name in REPORT_FILES:
        shared.refuse_to_overwrite(output / name, experiment.inputs)
    shared.check_writable(output / REPORT_FILES[0])
    keep = None if fresh else cache_folder("runs")
    with shared.cluster(dask):
        result = experiment.run(n_jobs=jobs, keep=keep, **{"seeds": range(seeds)} if seeds else {})
    page = write_report(result, output)
    print(
        shared.json_line(result.to_dict() | {"report": str(page)})
        if as_json
        else f"{result}\n\nReport: {page}"
    )
    if result.failures:
        raise Exit(1)


def _models(to: str | None, kinds: list[shared.Model]) -> dict[str, dict[str, Any]]:
    if not to:
        searched = {"crf": {}, "crf, searched": {"search": True}}
        return searched | {str(kind): {"model": str(kind)} for kind in kinds if kind != "crf"}
    ported: dict[str, dict[str, Any]] = {
        "translate-test": {"translate_test": to},
        "with round trip": {"to": to, "strategy": "test"},
        "translate-train": {"to": to, "strategy": "train"},
        "vote": {"to": to, "strategy": "vote"},
    }
    others = (str(kind) for kind in kinds if kind != "crf")
    return ported | {
        f"translate-train, {k}": {"model": k, "to": to, "strategy": "train"} for k in others
    }


def _tests(files: list[str], lang: str | None, to: str | None) -> dict[str, dict[str, str]]:
    if to and not files[1:]:
        raise InputError(f"--to needs a test corpus in {to}, after the training corpus.")
    tests = {}
    for given in files[1:]:
        match = None if Path(given).exists() else re.fullmatch(r"([\w-]{2,12})=(.+)", given)
        code, path = match.groups() if match else (_language(files[0], given, lang, to), given)
        tests[path] = {"path": path} | ({"lang": code} if code else {})
    names = [Path(path).stem for path in tests]
    return dict(zip(names, tests.values(), strict=True)) if len({*names}) == len(names) else tests


def _language(train: str, test: str, lang: str | None, to: str | None) -> str | None:
    """Tell from its words whether a test corpus that states no language is in the target one."""
    from crosslu.io.reading import read_corpus

    rows = read_corpus(Path(test)).X if to else []
    if all(u.lang for u in rows):
        return None if rows else lang
    known = {token.lower() for u in read_corpus(Path(train), lang).X for token in u.tokens}
    words = [token.lower() in known for u in rows for token in u.tokens if token.isalpha()]
    share = sum(words) / max(1, len(words))
    if _FOREIGN_WORDS < share < _OWN_WORDS or (share >= _OWN_WORDS and not lang):
        raise InputError(f"{test} states no language: put one before it, as in {to}={test}.")
    code = lang if share >= _OWN_WORDS else to
    print(f"Taking {test} to be in {code}; say CODE={test} if it is not.", file=sys.stderr)
    return code
