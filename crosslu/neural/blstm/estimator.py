"""The CharCNN-BLSTM-CRF of Li et al. 2018 as a scikit-learn estimator."""

import os
from copy import copy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

import joblib
import torch

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, check_number
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.tags import respell
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Labels
from crosslu.neural.base import NeuralTagger, dev_rows
from crosslu.neural.blstm.architecture import PRESETS, Architecture
from crosslu.neural.blstm.builder import build, by_language
from crosslu.neural.blstm.lexicon import Lexicon
from crosslu.neural.blstm.network import Network
from crosslu.neural.blstm.word_dropout import WordTask
from crosslu.neural.devices import choose_device, running_on
from crosslu.neural.training.corpus import (
    Rows,
    arrange,
    choose_lexicons,
    lexicon_names,
    stated_languages,
)
from crosslu.neural.training.recipe import Recipe
from crosslu.neural.training.trainer import Trainer
from crosslu.persist.paths import WithheldPath
from crosslu.persist.registry import register
from crosslu.tagger.calibration.twins import check_off_topic
from crosslu.text.inputs import check_training, for_training
from crosslu.utils.progress import show_progress


@register("BLSTMCRF")
class BLSTMCRF(NeuralTagger):
    """Characters and words, a bidirectional LSTM and a CRF, with attention for the intent.

    It takes utterances directly. The intent head is there when ``y`` has intents, and rows
    without one train the slots only.

    Parameters
    ----------
    char_encoder : {"cnn", "lstm", None}, default="cnn"
        What reads the letters of each word.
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
        Seeds the weights, the batches and the dropout.
    shortcuts : bool, optional
        Add what the paper lacks and a small corpus needs: vectors for runs of letters, linear
        paths from the words to the tags and intents, and one from the intent to the tags.
    optimizer : {"adam", "sgd"}, optional
        "sgd" has momentum.
    learning_rate, learning_rate_decay : float, optional
        Epoch ``t``, from 0, has the rate ``learning_rate / (1 + learning_rate_decay * t)``.
    batch_size : int, optional
        Rows in each step.
    dropout : float, optional
        On both sides of the BLSTM.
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
        Of the character CNN.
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
    off_topic : str, optional
        The intent of the rows that are out of scope. A text that gets it is not ``understood``.
    verbose : bool, default=False
        Show a progress bar on a terminal.

    Attributes
    ----------
    history_ : list of dict
        Each epoch's "epoch", "loss", "validation_score", "learning_rate" and "seconds".
    best_epoch_ : int
        The one whose weights were kept.
    lexicons_ : dict of str to Lexicon
        By language, the words, tags and intents.
    primary_ : str
        The commonest training language, which an utterance without one is taken to be in.

    See Also
    --------
    JointTagger : The feature model, which fits in seconds.
    TransformerCRF : The same heads on a pretrained encoder.

    Examples
    --------
    >>> model = BLSTMCRF(hidden_size=16, learning_rate=0.05, max_epochs=20)
    >>> model.fit(["to oslo"], [["O", "B-city"]]).predict(["to oslo"])[0]
    ['O', 'B-city']
    """

    architecture_: Architecture
    lexicons_: dict[str, Lexicon]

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
        shortcuts: bool | None = None,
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
        off_topic: str | None = None,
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
        self.shortcuts = shortcuts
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
        self.off_topic = off_topic
        self.verbose = verbose

    def fit(  # type: ignore[override]
        self,
        X: Texts,
        y: Annotations,
        sample_weight: Any = None,
        *,
        X_val: Texts | None = None,
        y_val: Annotations | None = None,
    ) -> Self:
        """Train, and keep the weights that score best on ``X_val`` or on a held-out part."""
        architecture, recipe, seed = self._check_parameters()
        device = choose_device(self.device, must_exist=True)
        is_warm = self.warm_start and self.__sklearn_is_fitted__()
        utterances, labels = check_training(
            X, y, sample_weight, self.splitter_ if is_warm else None
        )
        if is_warm:
            labels = self._continue(architecture, labels)
        else:
            check_off_topic(self.off_topic, labels.frames)
        earlier = self.calibration_ if is_warm else None
        old, old_weights = (self.lexicons_, self.weights_) if is_warm else ({}, {})
        splitter, (utterances, speller) = (
            utterances.splitter,
            for_training(utterances, labels.frames),
        )
        stated = stated_languages(utterances)
        primary = self.primary_ if is_warm else [*stated, ""][0]
        languages = choose_lexicons(self.share, utterances, list(old))
        rows = self._training_rows(utterances, labels)
        names = lexicon_names([u for u, _ in rows], languages, primary)
        has_dev = X_val is not None or y_val is not None
        corpora, dev = arrange(rows, names, 0 if has_dev else self.validation_fraction, seed)
        if has_dev:
            dev = dev_rows(X_val, y_val, splitter, list({*old, *corpora}), primary)
        codes = set() if is_warm else set(stated)
        paths = by_language("vectors", self.vectors, languages, codes)
        if is_warm:  # A model from a file has the vectors that it kept, and not their path.
            paths = {k: [p for p in v if not isinstance(p, WithheldPath)] for k, v in paths.items()}
        dims = by_language("word_dim", self.word_dim, languages, codes)

        with show_progress(self.verbose), running_on(device):
            lexicons, network = build(
                architecture, corpora, paths, dims, self.max_other_words, old, old_weights, seed
            )
            checkpoint = self._checkpoint_file(network, rows, dev, recipe, device)
            tasks = [
                WordTask(branch, lexicon, old.get(name), corpora[name], recipe, device)
                for branch, (name, lexicon) in enumerate(lexicons.items())
                if name in corpora
            ]
            trainer = Trainer(network.to(device), tasks, recipe, seed)
            self._keep(self._train(trainer, lexicons, primary, dev, labels, checkpoint))
        if is_warm:
            speller = speller.knowing(filter(self.speller_.counts.get, self.speller_.counts), 1)
        others = (word for lexicon in lexicons.values() for word in lexicon.other_words)
        self.architecture_, self.speller_ = architecture, speller.knowing(others, 0)
        self._remember(labels, splitter)
        if is_warm and not dev:  # A twin would lack what the earlier fits have taught.
            self.calibration_ = earlier
        else:
            # A twin has no dev set to stop it.
            epochs = self.best_epoch_ if dev and not is_warm else self.max_epochs
            self._calibrate_on(dev, rows, copy(self).set_params(checkpoint=None, max_epochs=epochs))
        return self

    def _known_shares(self, rows: list[Utterance]) -> list[float]:
        names = lexicon_names(rows, list(self.lexicons_), self.primary_)
        found = zip(names, self._mended(rows), strict=True)
        return [self.lexicons_[name].known_share(utterance) for name, utterance in found]

    def _network(self) -> Network:
        network = Network(self.architecture_, list(self.lexicons_.values()))
        network.load_state_dict({name: torch.tensor(v) for name, v in self.weights_.items()})
        return network

    def _check_parameters(self) -> tuple[Architecture, Recipe, int]:
        check_choice("preset", self.preset, PRESETS)
        check_number("max_other_words", self.max_other_words, 0, whole=True)
        is_resumable = (
            isinstance(self.checkpoint, (str, os.PathLike)) and self.random_state is not None
        )
        if self.checkpoint is not None and not is_resumable:
            raise InputError("checkpoint must be a folder, and needs a number for random_state.")
        chosen: Any = PRESETS[self.preset] | {k: v for k, v in vars(self).items() if v is not None}
        architecture = Architecture(*(chosen.get(field.name) for field in fields(Architecture)))
        recipe = Recipe(*(chosen.get(field.name) for field in fields(Recipe)))
        return architecture, recipe, self._seed()

    def _continue(self, architecture: Architecture, labels: Labels) -> Labels:
        """Return the labels of a warm start, in the scheme that the model already has."""
        if architecture != self.architecture_ or bool(labels.scheme) != bool(self.scheme_):
            raise InputError(
                "warm_start cannot change the network's sizes or parts, or whether the labels "
                "are spans: turn it off."
            )
        if not self.scheme_ or self.scheme_ == labels.scheme:
            return labels
        frames = [replace(f, tags=respell(f.tags, self.scheme_)) for f in labels.frames]
        return replace(labels, frames=frames, scheme=self.scheme_)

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
