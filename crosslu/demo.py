"""The small corpus that comes with crosslu, and the main job run on it."""

from importlib.metadata import files
from pathlib import Path
from typing import Any

import crosslu as cl
from crosslu.core.errors import InputError

SENTENCES = [
    "Recuérdame llamar al dentista mañana a las cinco",
    "Necesito un vuelo de Madrid a Nueva York el viernes",
    "Apaga las luces de la cocina",
]
RECORDING = "apertium.tsv"


def data_file(name: str) -> Path:
    """Return a file of the demo corpus: from the checkout, or from where it was installed."""
    candidates = [Path(__file__).parents[1] / "data" / name]
    if not (Path(__file__).parents[1] / "setup.cfg").exists():
        candidates = [Path(str(f.locate())) for f in files("crosslu") or () if f.name == name]
    for path in filter(Path.exists, candidates):
        return path
    raise InputError(f"The demo's {name} is missing: install crosslu again.")


def run_demo(translator: Any = None) -> dict[str, Any]:
    """Train on English, alone and with round-trip noise, and test on Spanish and on English."""
    translator = translator or cl.TableTranslator(data_file(RECORDING))
    X, y = cl.load_corpus(data_file("en_train.tsv"), lang="en")
    tests = {
        lang: cl.load_corpus(data_file(f"{lang}_test.tsv"), lang=lang) for lang in ("es", "en")
    }
    robust = cl.MultiStyle(cl.JointTagger(), cl.RoundTrip(translator, pivot="es"))
    scores: dict[str, Any] = {}
    for name, estimator in (("clean", cl.JointTagger()), ("multi-style", robust)):
        model = cl.TranslateTest(estimator, translator).fit(X, y)
        predicted = {lang: model.predict(texts) for lang, (texts, _) in tests.items()}
        scores[name] = {
            lang: {
                "slot_f1": cl.slot_f1(gold, predicted[lang]),
                "intent_accuracy": cl.intent_accuracy(gold, predicted[lang]),
            }
            for lang, (_, gold) in tests.items()
        }
    return {
        "utterances": {"train": len(X), **{lang: len(gold) for lang, (_, gold) in tests.items()}},
        "round_trip": model.estimator_.reports_[0].to_dict(),
        "scores": scores,
        "parses": [parse.to_dict() for parse in cl.parse(model, SENTENCES, lang="es")],
    }
