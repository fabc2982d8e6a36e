"""The names under which classes stand in a model file."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parameters import check_number
from crosslu.core.tags import Span
from crosslu.core.utterance import Utterance

State = dict[str, Any]
Upgrade = Callable[[State, int], State]

# Where our own classes are, so that a file makes us import only those that it holds.
_NAMES_IN = {
    "align.embeddings": "SimAligner",
    "align.lexical": "LexicalAligner",
    "align.priors": "AlignmentPriors",
    "align.strings": "StringAligner",
    "augment.augmentation": "AugmentationReport",
    "augment.code_switch": "CodeSwitch",
    "augment.list_values": "ListValues",
    "augment.round_trip": "RoundTrip",
    "augment.speech": "SpeechNoise",
    "augment.translate": "Translate",
    "core.frame": "Frame",
    "core.tags": "Span",
    "core.utterance": "Utterance",
    "crf.cv": "CRFCV",
    "crf.estimator": "CRF",
    "crf.weights": "Weights",
    "features.dicts": "DictVocabulary",
    "features.gazetteers": "Gazetteers",
    "features.patterns": "Patterns",
    "features.templates": "TemplateFeatures",
    "features.vocabulary": "Template Vocabulary",
    "features.window": "WindowFeatures",
    "features.word_vectors": "WordVectors",
    "hub.frozen": "FrozenEncoder",
    "hub.onnx_encoder": "OnnxEncoder",
    "hub.pieces": "Pieces",
    "intents.blend": "Blend",
    "intents.joint": "JointTagger",
    "intents.prototypes": "Prototypes",
    "intents.sentence_features": "SentenceFeatures",
    "intents.svm": "SparseSVC",
    "mt.absent": "AbsentTranslator",
    "mt.apertium": "ApertiumTranslator",
    "mt.azure": "AzureTranslator",
    "mt.chat": "ChatTranslator",
    "mt.hf": "HFTranslator",
    "mt.table": "TableTranslator",
    "neural.blstm.architecture": "Architecture",
    "neural.blstm.estimator": "BLSTMCRF",
    "neural.blstm.lexicon": "Lexicon",
    "neural.transformer.estimator": "TransformerCRF",
    "neural.transformer.lexicon": "PieceLexicon",
    "persist.paths": "WithheldPath",
    "tagger.base": "BaseTagger",
    "tagger.calibration.calibration": "Calibration",
    "tagger.calibration.curve": "Curve",
    "tagger.calibration.familiarity": "Quantiles",
    "tagger.calibration.scale": "Scale",
    "tagger.folds": "UtteranceFolds",
    "tagger.scorer": "Scorer",
    "text.speller": "Speller",
    "text.splitter": "Splitter",
    "transfer.ballots": "VotingRules",
    "transfer.multistyle": "MultiStyle",
    "transfer.self_training": "SelfTraining",
    "transfer.translate_test": "TranslateTest",
    "transfer.voting": "VotingTagger",
    "values.resolver": "ValueResolver",
}
MODULE_OF = {name: f"crosslu.{m}" for m, names in _NAMES_IN.items() for name in names.split()}


@dataclass(frozen=True)
class Entry:
    """A registered class."""

    name: str
    cls: type
    version: int
    upgrade: Upgrade | None


_BY_NAME: dict[str, Entry] = {}
_BY_CLASS: dict[type, Entry] = {}


def register[C: type](
    name: str, version: int = 1, upgrade: Upgrade | None = None
) -> Callable[[C], C]:
    """Let a class of your own be saved and loaded. Use it as a decorator.

    A file holds the name, never the code or the module. The program that loads the file must
    have registered the class by then. All attributes of an object are saved, except those of a
    ``functools.cached_property``. If the class annotates its fitted attributes, whose names end in
    ``_``, their names and types are checked in saving and loading.

    Parameters
    ----------
    name : str
        The class's name in a file, such as ``"shop.KeywordTagger"``. It must never change.
    version : int, default=1
        Raise it when the parameters or the saved attributes change.
    upgrade : callable, optional
        ``upgrade(state, version)`` takes the dict of an older version's parameters and attributes,
        and returns that of the present one. Without it, older files are refused.

    Returns
    -------
    callable
        The decorator, which returns the class as it is.

    See Also
    --------
    save, load : Write and read a model file.
    check_tagger : Test that a tagger survives them.

    Examples
    --------
    >>> import crosslu as cl
    >>> @cl.register("example.Shouting")
    ... class Shouting(cl.Translator):
    ...     def translate(self, texts, source, target):
    ...         return [text.upper() for text in texts]
    """
    if not (isinstance(name, str) and name):
        raise InputError(f"register takes a name, as in @register('my.Tagger'); got {name!r:.60}.")
    check_number("version", version, 1, whole=True)

    def decorate(cls: C) -> C:
        old = _BY_NAME[name].cls if name in _BY_NAME else cls
        is_redefined = (old.__module__, old.__qualname__) == (cls.__module__, cls.__qualname__)
        is_reserved = name.startswith("sklearn.") or MODULE_OF.get(name) not in (
            None,
            cls.__module__,
        )
        if is_reserved or not is_redefined:
            raise InputError(f"The name {name!r} is taken: register {cls.__name__} under another.")
        _BY_NAME[name] = _BY_CLASS[cls] = Entry(name, cls, version, upgrade)
        return cls

    return decorate


def entry_named(name: str) -> Entry | None:
    """Return the class of that name. Only a module of our own is ever imported for it."""
    if name in MODULE_OF:
        import_module(MODULE_OF[name])
    return _BY_NAME.get(name)


def entry_of(cls: type) -> Entry | None:
    """Return the entry of exactly this class."""
    return _BY_CLASS.get(cls)


def lineage(cls: type) -> list[Entry]:
    """Return the entries of a class's bases and then its own. Each versions its part of a state."""
    return [_BY_CLASS[base] for base in reversed(cls.__mro__) if base in _BY_CLASS]


for _value in (Frame, Span, Utterance):
    register(_value.__name__)(_value)
