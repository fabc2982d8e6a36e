"""spaCy's JSON: pairs of text and annotations, ``Doc.to_json``, and the paragraphs of version 2."""

from collections.abc import Iterator
from typing import Any

from crosslu.corpora.documents import Object, has_keys, list_at, text_at
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Place, Row, Source


def is_spacy(item: Any) -> bool:
    """Tell whether a row has one of spaCy's shapes."""
    return _is_pair(item) or has_keys(item, "paragraphs") or has_keys(item, "text", "ents")


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and list(map(type, item)) == [str, dict]


def read_spacy(source: Source) -> Iterator[Row]:
    """Read entities as slots, and the categories that hold as the intent."""
    if source.suffix == ".spacy":
        raise source.error(
            "a DocBin needs spaCy to open it: save [doc.to_json() for doc in "
            "DocBin().from_disk(path).get_docs(nlp.vocab)] as JSON, and read that"
        )
    source.has_marks = False
    return read_records(source, [found for item in source.items() for found in _records(*item)])


def _records(place: Place, item: Any) -> Iterator[tuple[Place, Any]]:
    if _is_pair(item):
        yield place, {"text": item[0], **item[1]}
    elif has_keys(item, "paragraphs"):
        for number, paragraph in enumerate(list_at(item, "paragraphs"), 1):
            for record in _sentences(paragraph):
                yield f"{place}, paragraph {number}", record
    else:
        yield place, item


def _sentences(paragraph: Object) -> Iterator[Object]:
    sentences = list_at(paragraph, "sentences")
    cats = {text_at(cat, "label"): cat.get("value") for cat in list_at(paragraph, "cats")}
    for sentence in sentences:
        tokens = [token for token in list_at(sentence, "tokens") if text_at(token, "orth").strip()]
        tags = [text_at(token, "ner") or "O" for token in tokens]
        yield {
            "tokens": [token["orth"] for token in tokens],
            "tags": [None if tag == "-" else tag for tag in tags],
            "text": paragraph.get("raw") if len(sentences) == 1 else None,
            "intent": cats,
        }
