"""The small corpus that comes with crosslu, and the main job run on it."""

from importlib.metadata import files
from pathlib import Path
from typing import Any, cast

import crosslu as cl
from crosslu.core.errors import InputError
from crosslu.utils.optional import is_installed

SENTENCES = [
    "Recuérdame llamar al dentista mañana a las cinco",
    "Necesito un vuelo de Madrid a Nueva York el viernes",
    "Apaga las luces de la cocina",
]
RECORDING = "apertium.tsv"
_EPOCHS = 30


def data_file(name: str) -> Path:
    """Return a file of the demo corpus: from the checkout, or from where it was installed."""
    candidates = [Path(__file__).parents[2] / "data" / name]
    if not (Path(__file__).parents[2] / "setup.cfg").exists():
        candidates = [Path(str(f.locate())) for f in files("crosslu") or () if f.name == name]
    for path in filter(Path.exists, candidates):
        return path
    raise InputError(f"The demo's {name} is missing: install crosslu again.")


def run_demo(translator: Any = None, neural: bool = True) -> tuple[dict[str, Any], cl.Comparison]:
    """Port an English model to Spanish, and compare it with others. Return a summary too."""
    translator = translator or cl.TableTranslator(data_file(RECORDING))
    train = cl.load_corpus(data_file("en_train.tsv"), lang="en")
    tests = {
        lang: cl.load_corpus(data_file(f"{lang}_test.tsv"), lang=lang) for lang in ("es", "en")
    }
    trip = cl.RoundTrip(translator, pivot="es")
    inner = {"clean": cl.JointTagger(), "multi-style": cl.MultiStyle(cl.JointTagger(), trip)}
    if neural and is_installed("torch"):
        inner["BLSTM-CRF, multi-style"] = cl.MultiStyle(cl.BLSTMCRF(max_epochs=_EPOCHS), trip)
    models = {name: cl.TranslateTest(estimator, translator) for name, estimator in inner.items()}
    model = models["multi-style"].fit(*train)
    result = cl.compare(models, train, tests)
    scores: dict[str, Any] = {}
    for run in result.runs:
        scores.setdefault(run.model, {})[run.test] = run.scores
    summary = {
        "utterances": {"train": len(train[0])} | {lang: len(y) for lang, (_, y) in tests.items()},
        "round_trip": cast(cl.MultiStyle, model.estimator_).reports_[0].to_dict(),
        "scores": scores,
        "parses": [parse.to_dict() for parse in cl.parse(model, SENTENCES, lang="es")],
    }
    return summary, result
