"""A test of all that a tagger promises."""

import pickle
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parameters import check_estimator
from crosslu.core.protocols import Annotations, Model, Texts
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames, as_rows
from crosslu.persist.archive import load, save
from crosslu.persist.registry import entry_of
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.inference import nbest, parse, unwrap

_OPENINGS = {"travel": ["a train to", "get me to"], "weather": ["forecast for", "is it cold in"]}
_CITIES = ["oslo", "lima", "cairo", "new delhi", "san juan"]
_STRANGE = [Utterance([]), Utterance(["never", "seen", "42"]), Utterance(["未", "见"])]


def check_tagger(estimator: Model, X: Texts | None = None, y: Annotations | None = None) -> None:
    """Test that a tagger keeps the promises on which searches, wrappers and model files rely.

    It fits clones to a small corpus. Each row must get one tag for each token, whatever its batch.
    ``predict`` must change nothing, and agree with ``nbest`` and ``parse``. Probabilities must sum
    to 1. A second fit, a pickle and, if the class is registered, a model file must answer the same.

    Parameters
    ----------
    estimator : tagger or Pipeline
        It is left as it is.
    X, y : optional
        The rows to fit, if twenty short English ones will not do.

    Raises
    ------
    AssertionError
        It names the first promise that is broken.

    See Also
    --------
    BaseTagger : What a tagger must provide.

    Examples
    --------
    >>> import crosslu as cl
    >>> cl.check_tagger(cl.JointTagger())
    """
    check_estimator(estimator)
    rows, frames = _corpus() if X is None else (as_rows(X, "X"), as_frames(y))
    for is_kept, promise in _promises(estimator, rows, frames):
        if not is_kept:
            raise AssertionError(f"{type(estimator).__name__} breaks the contract: {promise}.")


def _corpus() -> tuple[list[Any], list[Frame]]:
    X, y = [], []
    for (intent, openings), city in product(_OPENINGS.items(), map(str.split, _CITIES)):
        for words in map(str.split, openings):
            X.append(Utterance(words + city, "en"))
            y.append(Frame(["O"] * len(words) + ["B-city"] + ["I-city"] * (len(city) - 1), intent))
    return X, y


def _promises(estimator: Model, X: list[Any], y: list[Frame]) -> Iterator[tuple[bool, str]]:
    model = clone(estimator)
    yield _raises(NotFittedError, model.predict, X), "predict before fit raises NotFittedError"
    yield _raises(InputError, clone(model).fit, X, y[1:]), "fit refuses X and y of unlike lengths"
    parameters = _plain_parameters(model)
    yield model.fit(X, y) is model, "fit returns the estimator"
    yield _plain_parameters(model) == parameters, "fit leaves the parameters as they are"
    rows = [*X[:20], *_STRANGE]
    tagger, state = unwrap(model)[1], _state(model)
    frames = as_frames(model.predict(rows))
    yield len(frames) == len(rows), "predict gives one answer for each row"
    kept = {
        name: digest for name, digest in _state(model).items() if name in state or name[0] != "_"
    }
    yield kept == state, "predict changes nothing in the model"
    yield len(model.predict([])) == 0, "predict takes an empty list"
    for row, frame in zip(rows, frames, strict=True):
        is_sized = isinstance(row, str) or len(frame.tags) == len(row)
        yield is_sized, "each token gets one tag"
        yield set(frame.tags) <= set(tagger.classes_), "classes_ has every tag that is given"
        yield as_frames(model.predict([row])) == [frame], "an answer does not depend on its batch"
    results = nbest(model, rows, 3), parse(model, rows), model.predict_proba(rows)
    for frame, ranked, parsed, marginals in zip(frames, *results, strict=True):
        chances = [hypothesis.probability for hypothesis in ranked]
        yield 0 < len(ranked) <= 3 and ranked[0].frame == frame, "nbest begins with predict's frame"
        yield chances == sorted(chances, reverse=True), "nbest gives the best first"
        yield min(chances) >= 0 and sum(chances) < 1.001, "nbest gives probabilities"
        is_blank = parsed.intent is None and not parsed.understood
        yield is_blank or parsed.intent == frame.intent, "parse gives the intent of predict"
        first = next((name for name, _ in parsed.intent_ranking), None)
        yield first == parsed.intent, "the ranking of intents begins with the intent"
        is_shaped = marginals.shape == (len(frame.tags), len(tagger.classes_))
        yield is_shaped and np.allclose(marginals.sum(axis=1), 1), "each token's marginals sum to 1"
    for how, twin in _copies(estimator, model, X, y):
        yield as_frames(twin.predict(rows)) == frames, f"{how} gives the same answers"


def _copies(estimator: Model, model: Model, X: list[Any], y: list[Frame]) -> Iterator[Any]:
    if all(getattr(part, "random_state", 0) is not None for part in parts_of(estimator)):
        yield "a second fit", clone(estimator).fit(X[::2], y[::2]).fit(X, y)
    if all(_is_importable(type(part)) for part in parts_of(model)):
        yield "a pickle", pickle.loads(pickle.dumps(model))
    own = [
        type(part) for part in parts_of(model) if not type(part).__module__.startswith("sklearn")
    ]
    if all(map(entry_of, own)):
        with tempfile.TemporaryDirectory() as folder:
            save(model, Path(folder, "model"))
            yield "a model file", load(Path(folder, "model"), allow_remote=True)


def _is_importable(cls: type) -> bool:
    return getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls


def _raises(kind: type[Exception], function: Any, *arguments: Any) -> bool:
    try:
        function(*arguments)
    except Exception as error:
        return isinstance(error, kind)
    return False


def _plain_parameters(model: Model) -> str:
    return repr({k: v for k, v in model.get_params().items() if not list(parts_of(v))})


def _state(model: Model) -> dict[str, str | None]:
    """Digest the plain attributes. A private one that appears later is taken for a cache."""
    return {
        name: joblib.hash(value) if _is_plain(value) else None
        for name, value in vars(unwrap(model)[1]).items()
    }


def _is_plain(value: Any) -> bool:
    if isinstance(value, (list, tuple, set, dict)):
        return all(map(_is_plain, value.items() if isinstance(value, dict) else value))
    return isinstance(value, (str, int, float, np.ndarray, Frame, Utterance))
