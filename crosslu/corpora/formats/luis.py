"""The JSON export of a LUIS app."""

from collections.abc import Iterator

from crosslu.corpora.documents import has_keys, list_at, text_at, texts_at
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Row, Source


def is_luis(document: object) -> bool:
    """Tell whether a document states the version of LUIS's schema."""
    return has_keys(document, "luis_schema_version")


def read_luis(source: Source) -> Iterator[Row]:
    """Read the utterances, list entities, phrase lists and regular expressions."""
    app, lexicon = source.document, source.lexicon
    for entity in list_at(app, "closedLists"):
        for entry in list_at(entity, "subLists"):
            value, others = text_at(entry, "canonicalForm"), texts_at(entry, "list")
            lexicon.add_value(text_at(entity, "name"), value, others)
    for phrases in list_at(app, "phraselists") + list_at(app, "model_features"):
        lexicon.add_names(text_at(phrases, "name"), text_at(phrases, "words").split(","))
    for entity in list_at(app, "regex_entities") + list_at(app, "regex_features"):
        pattern = text_at(entity, "regexPattern") or text_at(entity, "pattern")
        lexicon.add_patterns(text_at(entity, "name"), [pattern])
    source.unread.update(["patterns"] if app.get("patterns") else [])
    source.has_marks = False
    numbered = enumerate(list_at(app, "utterances"), 1)
    lang = text_at(app, "culture")
    for row in read_records(source, [(f"utterance {n}", u) for n, u in numbered]):
        row.lang = lang
        yield row
