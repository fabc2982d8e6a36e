"""Comparisons that are described in a TOML file, or by a few options."""

import difflib
import tomllib
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import GridSearchCV

import crosslu as cl
from crosslu.cli import recipes
from crosslu.core.errors import InputError
from crosslu.core.languages import primary_language
from crosslu.core.parameters import as_list
from crosslu.corpora.options import ReadOptions
from crosslu.corpora.reader import Corpus, read_corpus
from crosslu.corpora.splits import is_one_corpus
from crosslu.evaluation.parameter_files import named_paths
from crosslu.tagger.folds import UtteranceFolds
from crosslu.transfer.ported import STRATEGIES
from crosslu.utils.files import read_text, user_path

Data = tuple[list[cl.Utterance], list[cl.Frame]]
_NUMBER, _NAMES = (int, float), (str, list)
_TRANSLATOR = {"translator": str, "mt_model": str, "mt_url": str}
_TERMS = {"glossary": (str, dict, list), "protect": (bool, *_NAMES)}
_EXPERIMENT = {"train": (str, dict, list), "tests": dict, "models": dict, "lang": str}
_EXPERIMENT |= {"seeds": list, "cv": int, "baseline": str, **_TRANSLATOR, **_TERMS}
_READING = {"lang": str} | {option.name: option.metadata["kinds"] for option in fields(ReadOptions)}
_CORPUS = {"path": str, "corpus": str, "rows": int, **_READING}
_MODEL: dict[str, Any] = {
    "model": str,
    "search": bool,
    "vectors": str,
    "encoder": str,
    "speech": bool,
}
_MODEL |= {"pivot": _NAMES, "ratio": (*_NUMBER, list), "translate_test": _NAMES, "to": _NAMES}
_MODEL |= {"strategy": str, "params": dict, "grid": dict, **_TRANSLATOR, **_TERMS}
_INTO = ("to", "translate_test")
_OWN_WORDS, _FOREIGN_WORDS = 0.75, 0.45  # The share of a test's words that training has.
_KINDS = {str: "a text in quotes", dict: "a table", list: "a list", bool: "true or false"}


@dataclass
class Experiment:
    """The arguments of ``compare``, and the files that they came from."""

    models: dict[str, Any]
    train: Data
    tests: dict[str, Data]
    options: dict[str, Any]
    inputs: list[Path]

    def run(self, **options: Any) -> cl.Comparison:
        """Call ``compare``, with further options such as ``n_jobs`` and ``keep``."""
        return cl.compare(self.models, self.train, self.tests or None, **self.options | options)


def load_experiment(path: Path) -> Experiment:
    """Read an experiment file. Its paths count from its own folder."""
    try:
        settings = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    with _within(str(path)):
        experiment = make_experiment(settings, path.parent)
    experiment.inputs.append(path)
    return experiment


def make_experiment(
    settings: Mapping[str, Any],
    folder: Path,
    models_for: Callable[[list[cl.Utterance]], Mapping[str, Any]] | None = None,
) -> Experiment:
    """Check the settings, read the corpora, and build the models.

    ``models_for`` may choose the models' settings anew, given the training rows.
    """
    _check(settings, _EXPERIMENT, required=("train", "models"))
    for name, model in settings["models"].items():
        with _within(f"models.{name}"):
            _check(model, _MODEL)
    inputs: list[Path] = []
    with _within("train"):
        train, corpora = _corpus(settings["train"], settings.get("lang"), folder, inputs)
    if models_for:
        settings = {**settings, "models": models_for(train[0])}
    tests, models = {}, {}
    keys = [(model, key) for model in settings["models"].values() for key in _INTO]
    targets = sorted({str(code) for model, key in keys for code in as_list(model.get(key, []))})
    guess = partial(_test_language, train[0], settings.get("lang"), targets) if targets else None
    for name, given in settings.get("tests", {}).items():
        with _within(f"tests.{name}"):
            tests[name], _ = _corpus(given, settings.get("lang"), folder, inputs, guess)
    shared = {key: settings[key] for key in _TRANSLATOR if key in settings}
    for name, given in settings["models"].items():
        own = given if "translator" in given else shared | given
        own = {key: settings[key] for key in _TERMS if key in settings} | own
        if isinstance(own.get("glossary"), str):
            inputs.append(folder / user_path(own["glossary"]))
            own["glossary"] = inputs[-1]
        with _within(f"models.{name}"):
            for share in (shares := as_list(given.get("ratio", 1.0))):
                label = name if len(shares) == 1 else f"{name}, ratio {share}"
                models[label] = _model(
                    own | {"share": share}, settings.get("lang"), train, corpora, folder
                )
    inputs += [Path(path) for model in models.values() for _, path in named_paths(model)]
    if "baseline" in settings:
        _check_name("baseline", settings["baseline"], models)
    if not all(type(seed) is int and seed >= 0 for seed in settings.get("seeds", ())):
        raise InputError("seeds must be a list of whole numbers such as [0, 1, 2].")
    options = {key: settings[key] for key in ("seeds", "cv", "baseline") if key in settings}
    return Experiment(models, train, tests, options, inputs)


def _corpus(
    given: Any, lang: str | None, folder: Path, inputs: list[Path], guess: Any = None
) -> tuple[Data, list[Corpus]]:
    corpora = []
    X: list[cl.Utterance] = []
    y: list[cl.Frame] = []
    for part in as_list(given):
        part = {"path": part} if isinstance(part, str) else part
        _check(part, _CORPUS)
        if not part.keys() & {"path", "corpus"}:
            raise InputError("give a path, or corpus with the name of a public one.")
        root = cl.fetch_corpus(part["corpus"]) if "corpus" in part else folder
        path = root / user_path(part.get("path", ""))
        options: dict[str, Any] = {key: part[key] for key in _READING if key in part}
        options["lists_suffice"] = len(as_list(given)) > 1
        is_open = guess and "lang" not in part and is_one_corpus(path)
        corpus = read_corpus(path, options.pop("lang", None if is_open else lang), **options)
        if is_open and not all(u.lang for u in corpus.X):
            corpus = read_corpus(path, guess(path, [u for u in corpus.X if not u.lang]), **options)
        if len(corpus.splits) > 1:
            raise InputError(
                f"{path} holds the splits {', '.join(corpus.splits)}: give a split (--split)."
            )
        n_rows = min(len(corpus.X), part.get("rows", len(corpus.X)))
        rows = [k * len(corpus.X) // n_rows for k in range(n_rows)]
        X, y = X + [corpus.X[row] for row in rows], y + [corpus.y[row] for row in rows]
        inputs.append(path)
        corpora.append(corpus)
    return (X, y), corpora


def _test_language(
    train: list[cl.Utterance],
    lang: str | None,
    targets: list[str],
    path: Path,
    X: list[cl.Utterance],
) -> str:
    """Tell from its words whether a test corpus is in the training language or the target one."""
    known = {token.lower() for u in train for token in u.tokens}
    words = [token.lower() in known for u in X for token in u.tokens if token.isalpha()]
    share = sum(words) / max(1, len(words))
    if share >= _OWN_WORDS:
        return primary_language(train, lang, "lang", targets)
    if share > _FOREIGN_WORDS or len(targets) > 1:
        raise InputError(
            f'{path} states no language: give it lang = "{targets[0]}" or the like, or on the '
            f"command line {targets[0]}={path}."
        )
    warnings.warn(f"Taking {path} to be in {targets[0]}: state its language if not.", stacklevel=1)
    return targets[0]


def _model(
    given: dict[str, Any], lang: str | None, train: Data, corpora: list[Corpus], folder: Path
) -> Any:
    """Build a model from the inside out: the tagger, its noise, and its way into a language."""
    vectors = folder / given["vectors"] if "vectors" in given else None
    encoder = given.get("encoder")
    encoder = str(folder / encoder) if encoder and (folder / encoder).is_dir() else encoder
    options = {"search": given.get("search", False), "encoder": encoder}
    options["is_ported"] = "to" in given
    zero_shot = given.get("translator") == "none" and "to" in given
    model = recipes.make_model(given.get("model"), zero_shot=zero_shot, vectors=vectors, **options)
    model.set_params(**_parameters(model, given.get("params", {})))
    pivots, tested, targets = (as_list(given.get(k, [])) for k in ("pivot", "translate_test", "to"))
    has_noise, languages = pivots or given.get("speech"), [*pivots, *tested, *targets]
    if "ratio" in given and not has_noise:
        raise InputError("ratio needs pivot or speech.")
    if ("strategy" in given and not targets) or (tested and targets):
        raise InputError("strategy goes with to, and translate_test without it.")
    if not all(isinstance(code, str) and code for code in languages):
        raise InputError(f"wanted language codes such as 'es', got {languages}.")
    source = primary_language(train[0], lang, "lang") if has_noise or languages else ""
    if languages:
        name = given.get("translator", "auto")
        name = str(folder / name) if (folder / name).is_file() else name
        mt = recipes.make_translator(
            name, source, languages, given.get("mt_model"), given.get("mt_url")
        )
        if mt is None and (pivots or tested or given.get("strategy") in ("vote", "test")):
            raise InputError(
                'pivot, translate_test, "vote" and "test" need a translator, not none.'
            )
    tagger, glossary, protect = model, given.get("glossary"), given.get("protect", [])
    model = recipes.with_lists(model, corpora)
    protect = [protect] if isinstance(protect, str) else protect
    if has_noise:
        noises = (
            [cl.RoundTrip(mt, pivots, source=source, protect=protect, glossary=glossary)]
            if pivots
            else []
        )
        speech = [cl.SpeechNoise(source=source)] * given.get("speech", False)
        model = cl.MultiStyle(model, [*noises, *speech], given["share"])
    if tested:
        model = cl.TranslateTest(model, mt, primary=source, languages=tested, glossary=glossary)
    if targets:
        strategy = given.get("strategy", "auto")
        _check_name("strategy", strategy, ["auto", *STRATEGIES])
        if strategy == "auto":
            strategy, _ = recipes.choose_strategy(tagger, mt, source, targets, train[0])
        model = cl.make_ported(
            mt, targets, model, strategy, source, glossary=glossary, protect=protect
        )
    if "grid" not in given:
        return model
    grid = {key: as_list(v) for key, v in _parameters(model, given["grid"]).items()}
    return GridSearchCV(model, grid, cv=UtteranceFolds(), error_score="raise")


def _parameters(model: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Spell out each name, of which the last parts will do: ``c2`` for ``tagger__crf__c2``."""
    known, found, pending = model.get_params(), {}, list(given.items())
    for name, value in pending:
        if name.endswith("random_state"):
            raise InputError("the seeds set random_state: give seeds for the whole experiment.")
        fitting = [key for key in known if f"__{key}".endswith(f"__{name}")]
        if not fitting:
            _check_name("parameter", name, {key.rpartition("__")[2] for key in known})
        if len(fitting) > 1 and name not in fitting:
            raise InputError(f"the parameter {name!r} may be {' or '.join(fitting)}: write it out.")
        key = name if name in fitting else fitting[0]
        if not hasattr(known[key], "get_params"):
            found[key] = value
        elif isinstance(value, dict):  # TOML reads crf.c2 as a table.
            pending += [(f"{key}__{inner}", item) for inner, item in value.items()]
        else:
            raise InputError(f"{name!r} is a part of the model: set one of its parameters.")
    return found


def _check(table: Any, kinds: Mapping[str, Any], required: Collection[str] = ()) -> None:
    if not isinstance(table, dict):
        raise InputError(f"wanted a table of settings, got {table!r:.60}.")
    for key, value in table.items():
        _check_name("setting", key, kinds)
        if value == [] or (key == "rows" and type(value) is int and value < 1):
            raise InputError(f"{key} is {value}: give at least one, or leave it out.")
        if type(value) not in as_list(kinds[key]):
            wanted = dict.fromkeys(_KINDS.get(kind, "a number") for kind in as_list(kinds[key]))
            raise InputError(f"{key} must be {' or '.join(wanted)}, got {value!r:.60}.")
    for key in (key for key in required if not table.get(key)):
        raise InputError(f"{key} is missing.")


def _check_name(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = difflib.get_close_matches(name, list(known), 1)
        hint = (
            f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(sorted(known))}."
        )
        raise InputError(f"unknown {kind} {name!r}. {hint}")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise InputError(f"{place}: {error}") from None
