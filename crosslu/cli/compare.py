"""``crosslu compare``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import crosslu
from crosslu.cli import flags
from crosslu.core.errors import InputError

_FOR_PORTING = ("translator", "mt_model", "mt_url", "glossary", "protect")


@flags.reads_corpora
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
    test_split: Annotated[
        str | None, Option(help="The split of each TEST, or else of TRAIN.")
    ] = None,
    to: Annotated[str | None, Option(help="Compare the ways into this language.")] = None,
    model: Annotated[list[flags.Model] | None, Option(help="A kind of tagger to add.")] = None,
    encoder: Annotated[
        str | None,
        Option(
            metavar="auto|none|NAME",
            help="Add a model with this frozen encoder. A small corpus gets one.",
        ),
    ] = None,
    translator: flags.Translator = "auto",
    mt_model: flags.MtModel = None,
    mt_url: flags.MtUrl = None,
    glossary: flags.Glossary = None,
    protect: flags.Protect = None,
    labelled: flags.Labelled = None,
    allow_new_labels: flags.AllowNewLabels = False,
    unlabelled: flags.Unlabelled = None,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds to fit with.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Fits to run at once.")] = None,
    dask: flags.Dask = None,
    fresh: Annotated[bool, Option("--fresh", help="Neither reuse nor keep runs.")] = False,
    perturb: flags.Perturb = False,
    as_json: flags.AsJson = False,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Compare models, and write a report. Without a test corpus, cross-validate.

    \b
    Examples:
      crosslu compare experiment.toml -o report/
      crosslu compare train.conll es_test.conll --lang en --to es
    """
    from crosslu.cli import advice, target_files
    from crosslu.cli.experiments import load_experiment, make_experiment
    from crosslu.evaluation.comparison import REPORT_FILES, write_report
    from crosslu.utils.cache import cache_folder

    if not all(files):
        raise InputError("The path of a corpus is empty.")
    if output.is_file():
        raise InputError(f"{output} is a file: give a folder for the report.")
    options: dict[str, Any] = {"lang": lang, "mt_model": mt_model, "mt_url": mt_url}
    options |= {"glossary": glossary and str(glossary), "protect": flags.split_commas(protect)}
    models: dict[str, dict[str, Any]] = {}
    if files[0].lower().endswith(".toml"):
        if (
            files[1:]
            or reading != flags.ReadOptions()
            or test_split
            or to
            or model
            or encoder
            or labelled
            or unlabelled
            or translator != "auto"
            or any(options.values())
        ):
            raise InputError(f"Put the corpora, languages, translator and models in {files[0]}.")
        experiment = load_experiment(Path(files[0]))
    else:
        if not to and (mt_model or mt_url or translator != "auto"):
            raise InputError("The translator needs a language to port to: add --to.")
        if not to and (glossary or protect):
            raise InputError("--glossary and --protect need a language to port to: add --to.")
        how = _given(**vars(reading))
        train = how | {"path": files[0]}
        tests = _tests(files[1:] or files[:1] * bool(test_split), how | {"split": test_split}, to)
        settings = _given(train=train, tests=tests, translator=translator, **options)
        models = _models(to, model or [], translator)

        def with_encoder(X: list[crosslu.Utterance]) -> dict[str, dict[str, Any]]:
            if (encoder or translator != "none") and (
                chosen := advice.choose_encoder(encoder, X, bool(to))
            ):
                models["frozen encoder"] = _given(model="crf", encoder=chosen, to=to)
            return models

        experiment = make_experiment(settings | {"models": models}, Path(), with_encoder)
        targets = [to] if to else []
        main = None if allow_new_labels else experiment.train[1]
        if parts := target_files.labelled(labelled, targets, lang, reading, main):
            rows = [u for part in parts for u in part.X], [f for part in parts for f in part.y]
            experiment.options["labelled"] = rows
        if unlabelled:
            logs = target_files.unlabelled(unlabelled, targets, lang, reading)
            experiment.options["unlabelled"] = logs
            teacher = list(models)[-1]  # It is the dearest.
            models[f"student of {teacher}"] = models[teacher] | {"unlabelled": unlabelled}
            experiment.models[f"student of {teacher}"] = crosslu.SelfTraining(
                _student(experiment.models, to, lang), experiment.models[teacher]
            )
        added = [*(labelled or ()), *(unlabelled or ())]
        experiment.inputs.extend(flags.with_language(given)[1] for given in added)
    for name in REPORT_FILES:
        flags.refuse_to_overwrite(output / name, experiment.inputs)
    flags.check_writable(output / REPORT_FILES[0])
    keep = None if fresh else cache_folder("runs")
    with flags.cluster(dask):
        result = experiment.run(
            n_jobs=jobs, keep=keep, perturb=perturb, **{"seeds": range(seeds)} if seeds else {}
        )
    page = write_report(result, output)
    shared = _given(translator=translator != "auto" and translator, **options, labelled=labelled)
    shared |= _given(allow_new_labels=allow_new_labels)
    shared |= {k: v for k, v in vars(reading).items() if v != getattr(flags.ReadOptions, k)}
    unported = {k: v for k, v in shared.items() if k not in _FOR_PORTING}
    best = advice.best_model(
        result,
        files[0],
        {name: own | (shared if "to" in own else unported) for name, own in models.items()},
    )
    print(
        flags.json_line(result.to_dict() | {"report": str(page)})
        if as_json
        else "\n\n".join(filter(None, [str(result), best, f"Report: {page}"]))
    )
    if result.failures:
        raise Exit(1)


def _models(to: str | None, kinds: list[flags.Model], translator: str) -> dict[str, dict[str, Any]]:
    if not to:
        searched = {"crf": {}, "crf, searched": {"search": True}}
        return searched | {str(kind): {"model": str(kind)} for kind in kinds if kind != "crf"}
    if translator == "none":
        return {"encoder alone": {"model": "transformer"}, "code-switching": {"to": to}} | {
            f"code-switching, {k}": {"model": str(k), "to": to} for k in kinds if k != "transformer"
        }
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


def _student(models: dict[str, Any], to: str | None, source: str | None) -> Any:
    """Return the student that ``train --unlabelled`` has, which needs no translator to answer."""
    from sklearn.base import clone

    from crosslu.cli.recipes import make_student
    from crosslu.tagger.estimator import parts_of

    student = make_student()
    for part in (part for model in models.values() for part in parts_of(model)):
        if isinstance(part, crosslu.JointTagger):
            student.set_params(gazetteers=part.gazetteers, patterns=part.patterns)
    if "translate-train" in models:
        return clone(models["translate-train"]).set_params(estimator=student)
    return crosslu.make_ported(None, to, student, source=source) if to else student


def _given(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}


def _tests(files: list[str], how: dict[str, Any], to: str | None) -> dict[str, dict[str, str]]:
    if to and not files:
        raise InputError(f"--to needs a test corpus in {to}, after the training corpus.")
    tests = {}
    for given in files:
        code, path = flags.with_language(given)
        tests[given] = _given(path=str(path), lang=code, **how)
    names = [Path(test["path"]).stem for test in tests.values()]
    return dict(zip(names, tests.values(), strict=True)) if len({*names}) == len(names) else tests
