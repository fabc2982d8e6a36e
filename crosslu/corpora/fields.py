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
_FIELDS = {name: field for field, names in _NAMES.items() for name in names.split()}
_SPLITS = {
    "train": "train training",
    "dev": "dev development valid validation val eval",
    "test": "test testing",
}
SPLITS = {name: split for split, names in _SPLITS.items() for name in names.split()}


@lru_cache(maxsize=1024)
def field_of(name: str) -> str | None:
    """Return the field that a header or key names, whatever its case and spacing."""
    name = "_".join(re.findall(r"[^\W_]+", name.lower()))
    return _FIELDS.get(name) or _FIELDS.get(name.removesuffix("s"))


def split_of(name: str) -> str:
    """Return one name for all the spellings of a split: ``valid`` and ``Dev`` give ``dev``."""
    name = name.strip().lower()
    return SPLITS.get(name, name)
