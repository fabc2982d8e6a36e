"""A pretrained multilingual encoder with a CRF, as a scikit-learn estimator."""

import os
from collections import Counter
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crosslu.core.limits import MAX_CHARACTERS
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.tags import OUTSIDE, openers
from crosslu.core.utterance import Utterance
from crosslu.core.validation import tag_set
from crosslu.hub.pieces import Pieces
from crosslu.hub.pretrained import LABSE, Pretrained
from crosslu.hub.quantisation import pack, unpack
from crosslu.neural.base import NeuralTagger, dev_rows
from crosslu.neural.predictor import Runner
from crosslu.neural.training.corpus import (
    EVERY_LANGUAGE,
    Corpus,
    apart_from,
    arrange,
    stated_languages,
)
from crosslu.neural.training.recipe import Recipe
from crosslu.neural.transformer.lexicon import PieceLexicon
from crosslu.neural.transformer.onnx_runner import OnnxRunner
from crosslu.persist.registry import register
from crosslu.tagger.calibration.twins import check_off_topic
from crosslu.text.common_words import usual_words
from crosslu.text.inputs import check_training, for_training
from crosslu.text.speller import Speller
from crosslu.utils.consent import Connecting
from crosslu.utils.optional import is_installed, require
from crosslu.utils.progress import show_progress

if TYPE_CHECKING:  # A model may predict where there is no torch.
    from crosslu.neural.transformer.network import PretrainedNetwork

_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FEWEST_OF_AN_INTENT = 5
_HIGHEST_RANK = 1024
_NARROW, _NARROW_RATE = 384, 3e-4
_FOR_A_GPU = ("torch", "transformers")


@register("TransformerCRF")
class TransformerCRF(Connecting, NeuralTagger):
    """Fine-tunes a pretrained encoder under the heads and the CRF layer of ``BLSTMCRF``.

    With a multilingual encoder, it works in other languages than it was trained in. It gives one
    tag for each word, and reads long input in overlapping windows. A saved model holds the encoder
    in 8 bits, and answers without torch.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face Hub, or a folder: BERT, DistilBERT, ELECTRA, RoBERTa, CamemBERT
        or XLM-R. By default a multilingual MiniLM, which is small enough for a laptop.
    crf : bool, default=True
        Whether to learn which tags follow which.
    max_epochs : int, default=20
        The most passes over the rows.
    device : str, default="auto"
        "cpu", "cuda" or the like. "auto" trains on a GPU if there is one, and predicts on the CPU.
    random_state : int or None, default=0
        Draws the first weights of the heads, and the order of the rows.
    n_layers : int or float, default=2/3
        How many of the encoder's layers to keep, from the lowest up. A float is a share of them.
    n_frozen : int or float, default=1/6
        How many of the lowest layers stay as they were pretrained, which saves time. A float is a
        share of all the encoder's layers.
    update_rank : int or None, default=None
        With a number, each matrix of the encoder learns only a change of that rank, which is
        quicker and keeps more of other languages. With ``None``, all its weights are trained.
    n_probe_rows : int, default=0
        After fine-tuning, fit the intent anew on up to this many rows, as a logistic regression on
        the mean of the words' states. It helps a short training. Attention is then even.
    max_steps : int, default=500
        The most batches. The rate rises for a tenth of the training, and then falls to zero. Rows
        are drawn in proportion to their weights.
    learning_rate : float, optional
        The encoder's. By default 3e-4 for one as narrow as MiniLM, and a quarter of that for one
        that is twice as wide.
    batch_size : int, default=32
        The rows in one step.
    dropout : float, default=0.1
        Before the heads.
    intent_weight : float, default=1.0
        Multiplies the loss of the intent, beside that of the tags.
    validation_fraction : float, default=0.0
        The share held out to choose the best epoch, if ``fit`` is given no dev set.
    constrain : bool, default=True
        Whether to predict only valid sequences of tags.
    off_topic : str, optional
        The intent of the rows that are out of scope. A text that gets it is not ``understood``.
    verbose : bool, default=False
        Whether to show progress.

    Attributes
    ----------
    history_ : list of dict
        For each epoch: its number, loss, learning rate, seconds and held-out score.
    best_epoch_ : int
        The epoch whose weights are kept.

    See Also
    --------
    make_ported : With ``translator=None``, sets one up for languages without labels.
    BLSTMCRF : A network that needs no pretrained model.

    Examples
    --------
    >>> model = TransformerCRF().fit(X, y)  # doctest: +SKIP
    >>> model.predict(["pon una alarma para las 7"])[0].intent  # doctest: +SKIP
    'set_alarm'
    """

    settings_: dict[str, Any]
    lexicons_: dict[str, PieceLexicon]

    def __init__(
        self,
        model: str | os.PathLike[str] = _MINILM,
        crf: bool = True,
        max_epochs: int = 20,
        device: str = "auto",
        random_state: int | None = 0,
        *,
        n_layers: float = 2 / 3,
        n_frozen: float = 1 / 6,
        update_rank: int | None = None,
        n_probe_rows: int = 0,
        max_steps: int = 500,
        learning_rate: float | None = None,
        batch_size: int = 32,
        dropout: float = 0.1,
        intent_weight: float = 1.0,
        validation_fraction: float = 0.0,
        constrain: bool = True,
        off_topic: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.crf = crf
        self.max_epochs = max_epochs
        self.device = device
        self.random_state = random_state
        self.n_layers = n_layers
        self.n_frozen = n_frozen
        self.update_rank = update_rank
        self.n_probe_rows = n_probe_rows
        self.max_steps = max_steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.dropout = dropout
        self.intent_weight = intent_weight
        self.validation_fraction = validation_fraction
        self.constrain = constrain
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
        """Fine-tune. With a dev set or a held-out part, keep the epoch that scores best on it."""
        for package in ("transformers", "torch", "onnx", "onnxruntime"):
            require(package, "Fitting a TransformerCRF")
        from crosslu.neural.devices import choose_device, fastest_type, running_on, seeded
        from crosslu.neural.tag_head import prime_transitions
        from crosslu.neural.training.joint_loss import Task
        from crosslu.neural.training.trainer import Trainer
        from crosslu.neural.transformer.network import PretrainedNetwork
        from crosslu.neural.transformer.probe import probe_intents
        from crosslu.neural.transformer.tuning import tuning

        recipe, seed = self._recipe(), self._seed()
        device = choose_device(self.device, must_exist=True)
        utterances, labels = check_training(X, y, sample_weight)
        check_off_topic(self.off_topic, labels.frames)
        utterances, speller = for_training(utterances, labels.frames)
        splitter, rows = utterances.splitter, self._training_rows(utterances, labels)
        has_dev = X_val is not None or y_val is not None
        share = 0 if has_dev else self.validation_fraction
        corpora, dev = arrange(rows, [EVERY_LANGUAGE] * len(rows), share, seed)
        if has_dev:
            dev = dev_rows(X_val, y_val, splitter, [EVERY_LANGUAGE], "")
        n_batches = -(-len(corpora[EVERY_LANGUAGE].frames) // self.batch_size)
        n_steps = min(self.max_steps, self.max_epochs * n_batches)
        recipe = replace(recipe, max_steps=n_steps)
        corpus = _drawn(corpora[EVERY_LANGUAGE], n_steps * self.batch_size, seed)

        may_download = self._may_connect or self.model in (_MINILM, LABSE)
        model = Pretrained.find(self.model, "TransformerCRF", may_download)
        settings, n_frozen = self._settings(model)
        if self.learning_rate is None:
            slowing = max(1, model.shared("AutoConfig").hidden_size / _NARROW) ** 2
            recipe = replace(recipe, learning_rate=_NARROW_RATE / slowing)
        tags = tag_set(frame for _, frame in rows)
        intents = sorted({frame.intent for _, frame in rows if frame.intent is not None})
        pieces = Pieces.of(model, may_drop_accents=True)
        lexicon = PieceLexicon(pieces, sorted(tags | openers(tags)) or [OUTSIDE], intents)
        with show_progress(self.verbose), running_on(device), seeded(seed, device):
            network = PretrainedNetwork(settings, lexicon, bool(self.crf), shares_tags=True)
            network.take(model, n_frozen)
            if self.crf:
                prime_transitions(network.branches[0].crf, lexicon.labels, corpus.frames)
            task = Task(0, lexicon, corpus, recipe, device)
            probed = _with_intents(corpora[EVERY_LANGUAGE], self.n_probe_rows, seed + 1)
            with tuning(network.to(device).encoder, fastest_type(device), self.update_rank):
                trainer = Trainer(network, [task], recipe, seed)
                self._train(trainer, {EVERY_LANGUAGE: lexicon}, "", dev, labels)
                if probed.frames:
                    probe_intents(network, lexicon, probed)
            self._keep(network)
        self.weights_ = pack(self.weights_)
        self.settings_, self.speller_ = settings, _before_an_encoder(speller, utterances)
        self._remember(labels, splitter)
        twin = copy(self).set_params(max_steps=max(1, n_steps // 2))
        self._calibrate_on(dev or apart_from(rows, corpus, probed), rows, twin)
        return self

    def _settings(self, model: Pretrained) -> tuple[dict[str, Any], int]:
        """Return the settings of the encoder as it is cut, and how many layers stay as they are."""
        from crosslu.neural.transformer.network import safe_settings

        config = copy(model.shared("AutoConfig"))
        safe_settings(config.to_dict())
        depth = config.num_hidden_layers
        config.num_hidden_layers = n_layers = max(1, _count("n_layers", self.n_layers, 1, depth))
        return safe_settings(config.to_dict()), min(
            n_layers, _count("n_frozen", self.n_frozen, 0, depth)
        )

    def _recipe(self) -> Recipe:
        for name in ("max_epochs", "max_steps"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("n_probe_rows", self.n_probe_rows, 0, whole=True)
        if self.update_rank is not None:
            check_number("update_rank", self.update_rank, 1, _HIGHEST_RANK, whole=True)
        own = ("batch_size", "dropout", "intent_weight", "max_epochs", "max_steps")
        return Recipe(
            optimizer="adam",
            learning_rate=_NARROW_RATE if self.learning_rate is None else self.learning_rate,
            learning_rate_decay=0.0,
            word_dropout=0.0,
            average=False,
            patience=self.max_epochs,
            **{name: getattr(self, name) for name in own},
        )

    def _runner(self) -> Runner:
        # Only a GPU that is asked for by name is worth the seconds that importing torch takes.
        if str(self.device) not in ("auto", "cpu") and all(map(is_installed, _FOR_A_GPU)):
            from crosslu.neural.devices import choose_device

            if choose_device(self.device, must_exist=False).type != "cpu":
                return super()._runner()
        return OnnxRunner(self.settings_, self.weights_, self.lexicons_[EVERY_LANGUAGE])

    def _network(self) -> PretrainedNetwork:
        import torch

        from crosslu.neural.devices import seeded
        from crosslu.neural.transformer.network import PretrainedNetwork

        has_crf = any(".crf." in name for name in self.weights_)
        lexicon, shares_tags = (
            self.lexicons_[EVERY_LANGUAGE],
            "branches.0.tags.parts" in self.weights_,
        )
        with seeded(0, torch.device("cpu")):
            network = PretrainedNetwork(self.settings_, lexicon, has_crf, shares_tags)
        weights = unpack(self.weights_)
        state = {k: torch.from_numpy(np.require(v, None, "W")) for k, v in weights.items()}
        network.table = state["table"]
        network.load_state_dict(state, assign=True)
        return network.eval()


def _count(name: str, given: float, fewest: int, depth: int) -> int:
    """Return a number of layers, which may be given as a share."""
    is_share = isinstance(given, float)
    check_number(
        name, given, 0 if is_share else fewest, 1 if is_share else depth, whole=not is_share
    )
    return round(given * depth) if is_share else int(given)


def _with_intents(corpus: Corpus, most: int, seed: int) -> Corpus:
    """Draw up to ``most`` rows that have an intent, and a few of any intent that is rare there."""
    rows = [row for row, frame in enumerate(corpus.frames) if frame.intent is not None]
    if not (most and rows):
        return Corpus()
    whole = Corpus([corpus.utterances[k] for k in rows], [corpus.frames[k] for k in rows])
    drawn = _drawn(whole, most, seed)
    counts = Counter(frame.intent for frame in drawn.frames)
    for utterance, frame in zip(whole.utterances, whole.frames, strict=True):
        if counts[frame.intent] < _FEWEST_OF_AN_INTENT:
            counts[frame.intent] += 1
            drawn.utterances.append(utterance)
            drawn.frames.append(frame)
    return drawn


def _before_an_encoder(speller: Speller, utterances: list[Utterance]) -> Speller:
    """An encoder knows words that the corpus lacks, so the language's own words are not mended.

    The others are then likely to be typos. Without a list, a word is mended only where it fits.
    """
    lists = list(map(usual_words, stated_languages(utterances) if speller.counts else ()))
    common = tuple(dict.fromkeys(chain.from_iterable(lists)))
    return replace(speller, common=common, long=5 if lists and all(lists) else MAX_CHARACTERS)


def _drawn(corpus: Corpus, most: int, seed: int) -> Corpus:
    """Turn weights into repeats, of up to ``most`` rows, which leave out the lightest first."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(corpus.frames))
    weights = np.array([corpus.frames[row].weight for row in order])
    reach = weights.cumsum()
    size = min(most, round(reach[-1] / weights.min()))
    rows = order[np.searchsorted(reach, (np.arange(size) + 0.5) * reach[-1] / size)]
    frames = [replace(corpus.frames[row], weight=1.0) for row in rows]
    return Corpus([corpus.utterances[row] for row in rows], frames)
