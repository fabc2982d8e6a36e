"""The only classes that a model file may hold, by the name that the file uses for them.

A class may move to another module, but keeps its name. To allow one more, add a line.
"""

from importlib import import_module

from crosslu.core.errors import InputError

_NAMES_IN = {
    "crosslu": (
        "Utterance Frame "
        "WindowFeatures TemplateFeatures CRF CRFCV JointTagger BLSTMCRF TransformerCRF "
        "ApertiumTranslator TableTranslator HFTranslator AzureTranslator ChatTranslator "
        "StringAligner LexicalAligner SimAligner RoundTrip Translate SpeechNoise "
        "MultiStyle TranslateTest VotingTagger UtteranceFolds"
    ),
    "crosslu.core.tags": "Span",
    "crosslu.text.splitter": "Splitter",
    "crosslu.tagger.scorer": "Scorer",
    "crosslu.crf.weights": "Weights",
    "crosslu.features.dicts": "DictVocabulary",
    "crosslu.features.gazetteers": "Gazetteers",
    "crosslu.intents.sentence_features": "SentenceFeatures",
    "crosslu.features.vocabulary": "Template Vocabulary",
    "crosslu.neural.blstm.lexicon": "Lexicon",
    "crosslu.neural.transformer.lexicon": "PieceLexicon",
    "crosslu.hub.pieces": "Pieces",
    "crosslu.neural.blstm.architecture": "Architecture",
    "crosslu.augment.augmentation": "AugmentationReport",
    "crosslu.persist.registry": "AbsentTranslator",
    "sklearn.dummy": "DummyClassifier",
    "sklearn.feature_extraction": "DictVectorizer",
    "sklearn.feature_extraction.text": (
        "CountVectorizer HashingVectorizer TfidfTransformer TfidfVectorizer"
    ),
    "sklearn.linear_model": "LogisticRegression Perceptron RidgeClassifier SGDClassifier",
    "sklearn.model_selection": (
        "GridSearchCV RandomizedSearchCV GroupKFold GroupShuffleSplit KFold PredefinedSplit "
        "RepeatedKFold ShuffleSplit StratifiedKFold"
    ),
    "sklearn.multiclass": "OneVsRestClassifier",
    "sklearn.naive_bayes": "BernoulliNB ComplementNB MultinomialNB",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": "Binarizer LabelBinarizer LabelEncoder MaxAbsScaler Normalizer",
    "sklearn.svm": "LinearSVC",
}
MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names.split()}

DISTRIBUTIONS = ("beta", "expon", "gamma", "lognorm", "loguniform", "norm", "randint", "uniform")
"""The distributions of ``scipy.stats`` that a randomised search may draw from."""


def class_named(name: str) -> type | None:
    """Return the allowed class of that name, if this installation has one."""
    return getattr(import_module(MODULE_OF[name]), name, None) if name in MODULE_OF else None


def is_allowed(value: object) -> bool:
    """Tell whether a value is of exactly one of the allowed classes."""
    return class_named(type(value).__name__) is type(value)


class AbsentTranslator:
    """Stands in a model file for a translator of the user's own class."""

    def __init__(self, name: str) -> None:
        self.name = name

    def translate(self, texts: object, source: str, target: str) -> list[str]:
        """Say how to supply the real translator."""
        raise InputError(
            f"This model translates with a {self.name}, which a model file cannot hold: "
            "pass one, as in load(path, translator=...)."
        )
