"""The small corpus that comes with crosslu, and the main job run on it."""

from importlib.metadata import files
from pathlib import Path
from typing import Any

import crosslu as cl
from crosslu.core.errors import InputError
from crosslu.tagger.inference import taggers_in
from crosslu.utils.optional import is_installed

SENTENCES = [
    "Recuérdame llamar al dentista mañana a las cinco",
    "Necesito un vuelo de Madrid a Nueva York el viernes",
    "Apaga las luces de la cocina",
]
RECORDING = "apertium.tsv"
_EPOCHS = 8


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
    model = cl.make_ported(translator, "es").fit(*train)
    models = {
        "translate-test": cl.TranslateTest(cl.JointTagger(), translator),
        "with round trip": cl.make_ported(translator, "es", strategy="test"),
        "translate-train": cl.make_ported(translator, "es", strategy="train"),
        "vote": model,
    }
    if neural and is_installed("torch"):
        network = cl.BLSTMCRF(max_epochs=_EPOCHS)
        models["translate-train, blstm"] = cl.make_ported(translator, "es", network, "train")
    result = cl.compare(models, train, tests)
    scores: dict[str, Any] = {}
    for run in result.runs:
        scores.setdefault(run.model, {})[run.test] = run.scores
    *_, with_round_trip = (t for t in taggers_in(model) if isinstance(t, cl.MultiStyle))
    summary = {
        "utterances": {"train": len(train[0])} | {lang: len(y) for lang, (_, y) in tests.items()},
        "round_trip": with_round_trip.reports_[0].to_dict(),
        "scores": scores,
        "parses": [parse.to_dict() for parse in cl.parse(model, SENTENCES, lang="es")],
    }
    return summary, result
