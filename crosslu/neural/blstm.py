"""The CharCNN-BLSTM-CRF of Li et al. 2018 as a scikit-learn estimator."""

import os
from collections import Counter
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import torch

from crosslu.base import BaseTagger, frame_score, object_array
from crosslu.core.checks import check_training
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.groups import hold_out
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_choice, check_number
from crosslu.core.progress import show_progress
from crosslu.core.tags import respell
from crosslu.core.tokenizing import Splitter
from crosslu.core.utterance import Utterance
from crosslu.neural.building import EVERY_LANGUAGE, Corpus, build, by_language
from crosslu.neural.devices import choose_device, running_on
from crosslu.neural.lexicon import Lexicon
from crosslu.neural.network import Network
from crosslu.neural.objective import Task
from crosslu.neural.reading import Reader, lexicon_names
from crosslu.neural.settings import PRESETS, Architecture, Recipe
from crosslu.neural.trainer import Trainer

_FEWEST_TO_HOLD_OUT, _MOST_HELD_OUT = 1000, 1500
Rows = list[tuple[Utterance, Frame]]


class BLSTMCRF(BaseTagger):
    """Characters and words, a bidirectional LSTM and a CRF, with attention for the intent.

    It takes utterances directly. The intent head is there when ``y`` has intents, and rows
    without one train the slots only.

    Parameters
    ----------
    char_encoder : {"cnn", "lstm", None}, default="cnn"
    crf : bool, default=True
        Without it, each tag is scored alone.
    share : {"all", "none", "chars", "chars+encoder"}, default="all"
        What the languages have in common. With "all" the language does not matter. Otherwise
        each has its own words, labels and heads: "chars" shares the character encoder (the
        paper's Model-I), and "chars+encoder" adds a shared, gated BLSTM (Model-II).
    vectors : path, or dict of paths by language, optional
        GloVe, fastText or word2vec text files, which may be gzipped.
    preset : {"default", "paper"}, default="default"
        The values of the parameters below that are ``None``.
    max_epochs : int, optional
        By default 40, or up to 100 for a small corpus.
    device : str, default="auto"
        A CUDA GPU if there is one. A fitted model falls back on the CPU.
    random_state : int or None, default=0
    optimizer : {"adam", "sgd"}, optional
    learning_rate, learning_rate_decay : float, optional
        Epoch ``t``, from 0, has the rate ``learning_rate / (1 + learning_rate_decay * t)``.
    batch_size : int, optional
    dropout : float, optional
    word_dropout : float, optional
        In training, a word of ``n`` utterances is unknown with odds ``word_dropout : n``.
    intent_weight : float, optional
        Of the intent's loss, beside that of the tags.
    average : bool, optional
        Predict with a running average of the weights.
    patience : int, optional
        Stop after this many epochs without a better held-out score.
    validation_fraction : float or "auto", default="auto"
        The share held out, by whole groups, if ``fit`` is given no dev set. "auto" is a tenth, up
        to 1,500 rows, and none of fewer than 1,000.
    word_dim : int, or dict by language, optional
        By default that of the vectors, or 100.
    n_filters : int, optional
    hidden_size, char_dim, filter_width, attention_dim : int
        The paper's by default.
    max_other_words : int, default=100_000
        How many words of a vector file, from its top, are kept although training lacks them.
    constrain : bool, default=True
        Forbid invalid tag sequences when decoding.
    warm_start : bool, default=False
        Go on from the present weights, taking in new words, labels and languages.
    checkpoint : folder, optional
        Where each epoch is saved until the fit ends. The same fit resumes from there.
    verbose : bool, default=False
        Show a progress bar on a terminal.

    Attributes
    ----------
    history_ : list of dict
        Each epoch's "epoch", "loss", "validation_score", "learning_rate" and "seconds".
    best_epoch_ : int
    lexicons_ : dict of Lexicon by language
    primary_ : str
        The commonest training language, which an utterance without one is taken to be in.
    """

    architecture_: Architecture
    lexicons_: dict[str, Lexicon]
    weights_: dict[str, np.ndarray]
    primary_: str

    def __init__(
        self,
        char_encoder: str | None = "cnn",
        crf: bool = True,
        share: str = "all",
        vectors: Any = None,
        preset: str = "default",
        max_epochs: int | None = None,
        device: str = "auto",
        random_state: int | None = 0,
        *,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        learning_rate_decay: float | None = None,
        batch_size: int | None = None,
        dropout: float | None = None,
        word_dropout: float | None = None,
        intent_weight: float | None = None,
        average: bool | None = None,
        patience: int | None = None,
        validation_fraction: float | str = "auto",
        word_dim: Any = None,
        hidden_size: int = 200,
        char_dim: int = 100,
        n_filters: int | None = None,
        filter_width: int = 3,
        attention_dim: int = 100,
        max_other_words: int = 100_000,
        constrain: bool = True,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        verbose: bool = False,
    ) -> None:
        self.char_encoder = char_encoder
        self.crf = crf
        self.share = share
        self.vectors = vectors
        self.preset = preset
        self.max_epochs = max_epochs
        self.device = device
        self.random_state = random_state
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.learning_rate_decay = learning_rate_decay
        self.batch_size = batch_size
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.intent_weight = intent_weight
        self.average = average
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.word_dim = word_dim
        self.hidden_size = hidden_size
        self.char_dim = char_dim
        self.n_filters = n_filters
        self.filter_width = filter_width
        self.attention_dim = attention_dim
        self.max_other_words = max_other_words
        self.constrain = constrain
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train, and keep the weights that score best on ``X_val`` or on a held-out part."""
        architecture, recipe, seed = self._check_parameters()
        device = choose_device(self.device, must_exist=True)
        utterances, labels = check_training(X, y, sample_weight)
        scheme, splitter = labels.scheme, Splitter.learn(utterances)
        rows = [
            (u, replace(f, tags=respell(f.tags, scheme)) if scheme and self.constrain else f)
            for u, f in zip(utterances, labels.frames, strict=True)
            if f.weight
        ]
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        if is_warm and architecture != self.architecture_:
            raise InputError("warm_start cannot change the network's sizes or parts: turn it off.")
        old, old_weights = (self.lexicons_, self.weights_) if is_warm else ({}, {})
        stated = Counter(base_language(u.lang) for u, _ in rows if u.lang)
        primary = self.primary_ if is_warm else max(stated, key=stated.__getitem__, default="")
        languages = self._languages(rows, stated, list(old))
        names = lexicon_names([u for u, _ in rows], languages, primary)
        has_dev = X_val is not None or y_val is not None
        is_held = np.zeros(len(rows), bool) if has_dev else self._hold_out(rows, names, seed)
        dev = [row for row, held in zip(rows, is_held, strict=True) if held]
        if has_dev:
            dev_utterances, dev_labels = check_training(X_val, y_val, splitter=splitter)
            lexicon_names(dev_utterances, languages, primary)
            dev = list(zip(dev_utterances, dev_labels.frames, strict=True))
        corpora = {name: Corpus([], [], []) for name in dict.fromkeys(names)}
        for (utterance, frame), name, held in zip(rows, names, is_held, strict=True):
            (corpora[name].held_out if held else corpora[name].frames).append(frame)
            corpora[name].utterances.extend([] if held else [utterance])

        codes = {*stated, *old} - {EVERY_LANGUAGE}
        paths, dims = [
            by_language(n, getattr(self, n), languages, codes) for n in ("vectors", "word_dim")
        ]
        lexicons, network = build(
            architecture, corpora, paths, dims, self.max_other_words, old, old_weights, seed
        )

        def score(candidate: Network) -> float:
            predicted = Reader(candidate, lexicons, primary, self.constrain).frames(
                [u for u, _ in dev]
            )
            return frame_score([frame for _, frame in dev], predicted, scheme)

        with show_progress(self.verbose), running_on(device):
            checkpoint = self._checkpoint_file(network, rows, dev, recipe, device)
            tasks = [
                Task(list(lexicons).index(name), lexicons[name], *corpus[:2], recipe, device)
                for name, corpus in corpora.items()
            ]
            trainer = Trainer(network.to(device), tasks, recipe, seed)
            network = trainer.run(score if dev else None, checkpoint)
        self.__dict__.pop("_cached", None)
        self.weights_ = {
            name: v.numpy(force=True).copy() for name, v in network.state_dict().items()
        }
        self.architecture_, self.lexicons_, self.primary_ = architecture, lexicons, primary
        self.history_, self.best_epoch_, self.splitter_ = (
            trainer.history,
            trainer.best_epoch,
            splitter,
        )
        self._remember(labels, has_intents=any(lexicon.intents for lexicon in lexicons.values()))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return one ``(n_tokens, n_labels)`` array of marginals per row, as in ``classes_``."""
        return object_array(self._reader().marginals(self._utterances(X), self.classes_))

    def attention_weights(self, X: Any) -> np.ndarray:
        """Return for each row the weight of each token in its intent; they sum to 1."""
        return object_array(self._reader().attention(self._utterances(X)))

    @property
    def classes_(self) -> list[str]:
        """The tags of all languages."""
        self._check_fitted()
        return sorted({label for lexicon in self.lexicons_.values() for label in lexicon.labels})

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_cached"}

    def _decode(self, X: Any) -> list[Frame]:
        return self._reader().frames(self._utterances(X))

    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        return self._reader().hypotheses(self._utterances(X), n)

    def _reader(self) -> Reader:
        self._check_fitted()
        key, reader = vars(self).get("_cached", (None, None))
        if key != (self.device, self.constrain):
            network = Network(self.architecture_, list(self.lexicons_.values()))
            network.load_state_dict({name: torch.tensor(v) for name, v in self.weights_.items()})
            network.to(choose_device(self.device, must_exist=False))
            reader = Reader(network, self.lexicons_, self.primary_, self.constrain)
            self._cached = (self.device, self.constrain), reader
        return reader

    def _check_parameters(self) -> tuple[Architecture, Recipe, int]:
        check_choice("preset", self.preset, PRESETS)
        check_number("max_other_words", self.max_other_words, 0, whole=True)
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, 2**32, whole=True)
        chosen: Any = PRESETS[self.preset] | {k: v for k, v in vars(self).items() if v is not None}
        architecture = Architecture(*(chosen.get(field.name) for field in fields(Architecture)))
        recipe = Recipe(*(chosen.get(field.name) for field in fields(Recipe)))
        seed = (
            self.random_state
            if self.random_state is not None
            else np.random.default_rng().integers(2**32)
        )
        return architecture, recipe, int(seed)

    def _languages(self, rows: Rows, stated: Counter[str], old: list[str]) -> list[str]:
        if self.share == "all" or EVERY_LANGUAGE in old or not (stated or old):
            return [EVERY_LANGUAGE]
        if len(stated) > 1 and not all(u.lang for u, _ in rows):
            row = next(row for row, (u, _) in enumerate(rows) if not u.lang)
            raise InputError(
                f"Row {row} states no language, and the others are in {', '.join(stated)}: with "
                f"share={self.share!r}, give each utterance its lang."
            )
        return list(dict.fromkeys([*old, *stated]))

    def _hold_out(self, rows: Rows, names: list[str], seed: int) -> np.ndarray:
        share = self.validation_fraction
        if share == "auto":
            share = min(0.1, _MOST_HELD_OUT / len(rows)) * (len(rows) >= _FEWEST_TO_HOLD_OUT)
        check_number("validation_fraction", share, 0, 0.9)
        is_held = hold_out([u.tokens for u, _ in rows], [f for _, f in rows], float(share), seed)
        # Every language needs rows to train on.
        trained = {name for name, held in zip(names, is_held, strict=True) if not held}
        return is_held & (trained == set(names))

    def _checkpoint_file(
        self, network: Network, rows: Rows, dev: Rows, recipe: Recipe, device: torch.device
    ) -> Path | None:
        if self.checkpoint is None:
            return None
        data = [
            (
                u.tokens,
                u.lang,
                [sorted(t) if isinstance(t, frozenset) else t for t in f.tags],
                f.intent,
                f.weight,
            )
            for u, f in rows + dev
        ]
        start = [value.numpy() for value in network.state_dict().values()]
        settings = replace(recipe, max_epochs=None), self.constrain, self.random_state, device.type
        return Path(
            self.checkpoint, f"{joblib.hash((ascii((data, len(dev), settings)), start))}.pt"
        )
