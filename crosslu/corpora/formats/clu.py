"""The JSON export of an Azure conversational language understanding (CLU) project."""

from collections.abc import Iterator

from crosslu.core.languages import base_language
from crosslu.corpora.documents import has_keys, list_at, object_at, text_at, texts_at
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Row, Source


def is_clu(document: object) -> bool:
    """Tell whether a document is a project with assets."""
    return any(has_keys(document, "assets", k) for k in ("projectFileVersion", "stringIndexType"))


def read_clu(source: Source) -> Iterator[Row]:
    """Read the utterances with their data sets as splits, and the entities' lists and patterns."""
    assets = object_at(source.document, "assets")
    utterances = list_at(assets, "utterances")
    lang = text_at(object_at(source.document, "metadata"), "language")

    def is_wanted(entry: object) -> bool:
        code = text_at(entry, "language")
        return not (code and source.lang) or base_language(code) == base_language(source.lang)

    for entity in list_at(assets, "entities"):
        name = text_at(entity, "category")
        for entry in list_at(object_at(entity, "list"), "sublists"):
            lists = filter(is_wanted, list_at(entry, "synonyms"))
            others = [word for words in lists for word in texts_at(words, "values")]
            source.lexicon.add_value(name, text_at(entry, "listKey"), others)
        patterns = filter(is_wanted, list_at(object_at(entity, "regex"), "expressions"))
        source.lexicon.add_patterns(name, (text_at(entry, "regexPattern") for entry in patterns))
    has_splits = any(text_at(utterance, "dataset") for utterance in utterances)
    source.has_marks, records = False, []
    for number, utterance in enumerate(utterances, 1):
        stated = {"language": text_at(utterance, "language") or lang}
        stated["split"] = (utterance.pop("dataset", None) or "train") if has_splits else ""
        records.append((f"utterance {number}", utterance | stated))
    return read_records(source, records)
