"""The model, translator and strategy that the options of a command stand for."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.core.errors import WITHOUT_TRANSLATOR, CrossluError, InputError, TranslationError
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_choice
from crosslu.core.utterance import Utterance
from crosslu.corpora.lexicon import ROLE, Lexicon
from crosslu.features.patterns import Patterns
from crosslu.intents.joint import default_tagger
from crosslu.transfer.zero_shot import default_encoder
from crosslu.utils.optional import require
from crosslu.values.resolver import KINDS

_C2S = (0.03, 0.1, 0.3, 1.0, 3.0)


def make_model(
    kind: str | None,
    *,
    zero_shot: bool = False,
    is_ported: bool = False,
    search: bool = False,
    vectors: Path | None = None,
    encoder: str | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> Any:
    """Return an unfitted model of one language: "crf", "blstm" or "transformer".

    ``zero_shot`` says that it is to be ported with no translator, which is for the last of them.
    A model that ``is_ported`` takes "auto" for the multilingual encoder.
    """
    encoder = None if encoder == "none" else encoder
    kind = kind or ("transformer" if zero_shot else "crf")
    check_choice("The model", kind, ("crf", "blstm", "transformer"))
    for option, value, owner in (
        ("search", search, "crf"),
        ("max-steps", max_steps, "transformer"),
        ("vectors", vectors, "blstm"),
    ):
        if value and kind != owner:
            raise InputError(f"{option} is for the model {owner}.")
    if kind == "blstm":
        if encoder:
            raise InputError("encoder is for the models crf and transformer.")
        return cl.BLSTMCRF(vectors=vectors, random_state=seed)
    if kind == "transformer":
        require("transformers", "TransformerCRF")
        default: Any = default_encoder() if zero_shot else cl.TransformerCRF()
        default.set_params(random_state=seed, max_steps=max_steps or default.max_steps)
        return default.set_params(model=encoder) if encoder not in (None, "auto") else default
    features, crf = default_tagger(encoder)
    if search:
        kept = ("margin", "tie", "all_possible_transitions")
        crf = cl.CRFCV(_C2S, **{name: getattr(crf, name) for name in kept})
    return cl.JointTagger(
        make_pipeline(features, crf),
        encoder=True if is_ported and encoder == "auto" else encoder,
    )


def make_student() -> cl.JointTagger:
    """Return the feature model that learns best from a teacher's labels."""
    return cl.JointTagger().set_params(tagger__crf__c2=0.15, tagger__crf__tie=6.0)


def with_lists(model: Any, corpora: Sequence[Any]) -> Any:
    """Return a model of ``make_model`` that uses the lookup tables and patterns of some corpora."""
    tables = lookup_tables(corpora)
    if not isinstance(model, cl.JointTagger):
        return cl.MultiStyle(model, cl.ListValues(tables)) if tables else model
    patterns: dict[str, list[str]] = {}
    for name, sources in (item for corpus in corpora for item in corpus.patterns.items()):
        for source in sources:
            try:
                Patterns.of({name: source})
                patterns.setdefault(name, []).append(source)
            except InputError as error:  # Each platform has a dialect of its own.
                warnings.warn(f"{error} Training without it.", stacklevel=1)
    found = {"gazetteers": tables, "patterns": patterns}
    return model.set_params(**{k: v for k, v in found.items() if v and getattr(model, k) is None})


def lookup_tables(corpora: Iterable[Any]) -> dict[str, list[str]]:
    """Return the lists of names that some corpora have, such as Rasa's lookup tables."""
    tables: dict[str, list[str]] = {}
    for corpus in corpora:
        for name, phrases in corpus.gazetteers.items():
            tables.setdefault(name, []).extend(phrases)
    return tables


def slot_types(given: Iterable[str], corpora: Sequence[Any]) -> dict[str, Any]:
    """Return what resolves each slot: the type in a ``--slot-type``, or else its synonyms."""
    X, y = [u for part in corpora for u in part.X], [frame for part in corpora for frame in part.y]
    slots = sorted({span.name for frame in y for span in frame.spans})
    lexicon = Lexicon(lookup_tables(corpora))  # A file of lists alone has not met the slots yet.
    for part in corpora:
        for name, synonyms in part.synonyms.items():
            for value, others in synonyms.items():
                lexicon.add_synonyms(name, value, others)
    for slot in slots:
        lexicon.tie(slot, slot if slot in lexicon.synonyms else slot.partition(ROLE)[0])
    lists = lexicon.synonyms_by_slot(X, y)
    types: dict[str, Any] = {s: lists[s] for s in slots if any(lists.get(s, {}).values())}
    for item in given:
        slot, _, kind = map(str.strip, item.rpartition("="))
        if kind not in KINDS or not slot:
            raise InputError(
                f"--slot-type takes a slot and one of {', '.join(KINDS)}, as in when=date; "
                f"got {item!r}."
            )
        check_choice("The slot of --slot-type", slot, slots)
        types[slot] = kind
    return types


def make_translator(
    name: str,
    source: str,
    targets: Sequence[str],
    model: str | None = None,
    url: str | None = None,
) -> Any:
    """Return the translator of that name. "auto" is the best local one that has the pairs."""
    if model and name not in ("auto", "hf", "chat"):
        raise InputError("--mt-model is for --translator hf or chat.")
    if url and name not in ("azure", "chat"):
        raise InputError("--mt-url is for --translator azure or chat.")
    if name == "none":
        return None
    if name == "hf" or (name == "auto" and model):
        return cl.HFTranslator(model)
    if name == "apertium":
        return cl.ApertiumTranslator()
    if name == "azure":
        return cl.AzureTranslator(endpoint=url) if url else cl.AzureTranslator()
    if name == "chat":
        if not (url and model):
            raise InputError("--translator chat needs --mt-url and --mt-model.")
        return cl.ChatTranslator(url, model)
    if name != "auto":
        if not Path(name).is_file():
            raise InputError(
                "--translator must be auto, hf, apertium, azure, chat, none or a file of "
                f"translations; got {name!r}."
            )
        return cl.TableTranslator(name)
    faults = []
    for translator in (cl.HFTranslator(), cl.ApertiumTranslator()):
        if not (fault := _fault(translator, [(source, target) for target in targets])):
            return translator
        faults.append(f"\n  {type(translator).__name__}: {fault}")
    found = "".join(faults).replace(f" {WITHOUT_TRANSLATOR}", "")
    raise TranslationError(f"No translator is ready on this machine.{found}\n{WITHOUT_TRANSLATOR}")


def choose_strategy(
    estimator: Any, translator: Any, source: str, targets: Sequence[str], X: Sequence[Utterance]
) -> tuple[str, str]:
    """Return the best strategy that the parts allow, and the reason."""
    if translator is None:
        return "train", "there is no translator"
    if {base_language(u.lang) for u in X if u.lang} & set(map(base_language, targets)):
        return "train", "there are labelled rows in the target language"
    if type(estimator).__name__ == "TransformerCRF":
        return "train", "the encoder reads the target language itself"
    if not isinstance(translator, (cl.HFTranslator, cl.ApertiumTranslator)):
        return "train", "the model then needs neither a service nor a table"
    if fault := _fault(translator, [(source, target) for target in targets]):
        raise TranslationError(fault)
    if _fault(translator, [(target, source) for target in targets]):
        return "train", f"the translator does not translate back into {source}"
    return "vote", "the translator runs here in both directions"


def _fault(translator: Any, pairs: Sequence[tuple[str, str]]) -> str:
    try:
        for pair in pairs:
            translator.translate(["1"], *pair)
    except CrossluError as error:
        return str(error)
    return ""
