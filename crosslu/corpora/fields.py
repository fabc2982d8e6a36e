"""The names that the fields of a row go by, in tables, JSON and CoNLL comments."""

import re
from functools import lru_cache

_NAMES = {
    "text": "text utterance utt sentence query phrase example",
    "marked": "annot_utt annotated_utterance annotated_text annotated annotation",
    "tokens": "tokens words seq_in",
    "tags": "tags slot_labels slot_tags ner_tags bio_tags bio iob seq_out",
    "slots": "spans entities slots labels",
    "intent": "intent intent_label intent_name",
    "label": "label class category",
    "lang": "lang language locale",
    "split": "split partition",
    "offsets": "offsets",
    "columns": "columns",
    "weight": "weight",
    "group": "group",
}
# These count only where no column has one of the names above.
_OTHER_NAMES = {
    "text": "question message input content data request command transcript transcription prompt "
    "instruction pattern sample user_input user_query user_utterance training_phrase raw_text",
    "marked": "sentence_annotation answer_annotation semantic_parse",
    "tokens": "token word",
    "slots": "ents",
    "label": "tag cats categories classes target accept ner",
}
_FIELDS, _OTHER_FIELDS = (
    {name: field for field, names in table.items() for name in names.split()}
    for table in (_NAMES, _OTHER_NAMES)
)
_SPLITS = {
    "train": "train training",
    "dev": "dev development valid validation val eval",
    "test": "test testing",
}
SPLITS = {name: split for split, names in _SPLITS.items() for name in names.split()}
TEXT_FIELDS = frozenset(["text", "marked", "tokens"])
SLOT_FIELDS = frozenset(["tags", "slots", "marked"])
_REMARKS = re.compile(
    r"(.*_)?(id|idx|index|uid|uuid|no|nr|number|at|by|comments?|notes?|remarks?)|unnamed_\d+|index_level_\d+|"
    r"annotator|author|user|worker|reviewer|source|file|url|status|meta|metadata|lead_time|"
    r"timestamp|created|updated|version|count|score|confidence|fold|relations|"
)
_SENTENCE_NUMBER = re.compile(
    r"(?i)(sent(ence)?|utt(erance)?|doc(ument)?)[ _-]?(#|id|idx|no|num)\w*"
)


def plain_name(name: str) -> str:
    """Return a header or key without its case, spacing and punctuation."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


@lru_cache(maxsize=1024)
def field_of(name: str, other_names: bool = False) -> str | None:
    """Return the field that a header or key names, whatever its case and spacing."""
    if is_sentence_number(name):
        return None
    name = plain_name(name)
    tables = [_FIELDS, _OTHER_FIELDS][: 1 + other_names]
    return next((t[n] for t in tables for n in (name, name.removesuffix("s")) if n in t), None)


def is_sentence_number(name: str) -> bool:
    """Tell whether a header is that of a column which says what sentence a token is in."""
    return _SENTENCE_NUMBER.fullmatch(name.strip()) is not None


def is_remark(name: str) -> bool:
    """Tell whether a header is that of an identifier, a note or the like, and so of no label."""
    return is_sentence_number(name) or _REMARKS.fullmatch(plain_name(name)) is not None


def split_of(name: str) -> str:
    """Return one name for all the spellings of a split: ``valid`` and ``Dev`` give ``dev``."""
    name = name.strip().lower()
    return SPLITS.get(name, name)
