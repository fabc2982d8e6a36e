"""Label Studio's tasks. Its JSON-MIN and CSV exports are plain records, and need no reader."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crosslu.core.errors import InputError
from crosslu.core.tags import split_tag
from crosslu.corpora.documents import Object, has_keys, list_at, object_at, text_at, texts_at
from crosslu.corpora.fields import field_of
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Example, Row, Source
from crosslu.corpora.spans import has_usual_tokens

_SPANS = "spans"


def is_label_studio(item: Any) -> bool:
    """Tell whether a row is a task: its data, beside annotations or predictions."""
    keys = ("annotations", "completions", "predictions")
    return any(has_keys(item, "data", key) for key in keys) and isinstance(item["data"], dict)


def read_label_studio(source: Source) -> Iterator[Row]:
    """Read the labels as slots and the choices as the intent. Predictions are no labels."""
    source.counting, source.has_marks = None, False
    tasks = [(place, _task(source, task)) for place, task in source.items()]
    results = [task[1] for _, task in tasks if not isinstance(task, InputError)]
    choices = {name for result in results for name in result} - {_SPANS}
    # The only choice needs no name that we know. Annotations overrule any imported labels.
    names = dict.fromkeys(choices if len(choices) == 1 and not source.fields else (), "intent")
    blank = dict.fromkeys(names.get(name, name) for result in results for name in result)
    replaced = {"tags", "slots"} if _SPANS in blank else set()
    replaced |= {"intent", "label"} if choices else set()

    def record(data: Object, result: Object) -> Object:
        kept = {key: value for key, value in data.items() if field_of(key) not in replaced}
        return kept | blank | {names.get(name, name): value for name, value in result.items()}

    return read_records(
        source, [(p, t if isinstance(t, InputError) else record(*t)) for p, t in tasks]
    )


def _task(source: Source, task: Any) -> tuple[Object, Object] | InputError:
    """Return a task's data and the result on which its annotations agree, or why there is none."""
    if isinstance(task, InputError):
        return task
    given = list_at(task, "annotations") or list_at(task, "completions")
    done = [(a, _result(source, list_at(a, "result"))) for a in given]
    done = [(a, result) for a, result in done if not (a.get("was_cancelled") or a.get("skipped"))]
    results = [result for a, result in done if a.get("ground_truth")] or [r for _, r in done]
    if not results:
        return InputError("the task has not been labelled, or was skipped")
    if any(result != results[0] for result in results):
        return InputError("its annotations differ: keep one, or mark one as the ground truth")
    return object_at(task, "data"), results[0]


def _result(source: Source, regions: list[Any]) -> Object:
    """Return the spans, and the choices of each control, in a fixed order."""
    found: Object = {}
    for region in regions:
        value, kind = object_at(region, "value"), text_at(region, "type")
        name = text_at(region, "from_name") or kind
        if "labels" in value:
            span = {key: value.get(key) for key in ("start", "end", "text", "labels")}
            found.setdefault(_SPANS, []).append(span)
        elif "choices" in value and "start" not in value:
            found.setdefault(name, []).extend(texts_at(value, "choices"))
        elif "taxonomy" in value and "start" not in value:
            paths = (
                texts_at({"taxonomy": path}, "taxonomy") for path in list_at(value, "taxonomy")
            )
            found.setdefault(name, []).extend(map("/".join, paths))
        else:
            source.unread.add(name)
    return {name: sorted(items, key=str) for name, items in found.items() if items}


def write_label_studio(examples: Sequence[Example]) -> str:
    """Write tasks for a Text called "text", Labels called "label" and Choices called "intent"."""
    tasks = []
    for utterance, frame in examples:
        text, offsets = utterance.located()
        places = [(offsets[a][0], offsets[b - 1][1], name) for name, a, b in frame.spans]
        values: list[tuple[str, str, Object]] = [
            ("label", "labels", {"start": a, "end": b, "text": text[a:b], "labels": [name]})
            for a, b, name in places
        ]
        values += [("intent", "choices", {"choices": [frame.intent]})] * bool(frame.intent)
        result = [
            {"id": f"r{n}", "from_name": name, "to_name": "text", "type": kind, "value": value}
            for n, (name, kind, value) in enumerate(values)
        ]
        others = {
            "tokens": None if has_usual_tokens(utterance) else utterance.tokens,
            "lang": utterance.lang,
            "weight": None if frame.weight == 1 else float(frame.weight),
            "group": frame.group,
        }
        data = {"text": text} | {key: value for key, value in others.items() if value is not None}
        tasks.append({"data": data, "annotations": [{"result": result}]})
    return json.dumps(tasks, ensure_ascii=False, indent=1, default=str) + "\n"


def interface_for(tags: Iterable[str], intents: Iterable[str]) -> str:
    """Return the labelling interface that shows the tasks of ``write_label_studio``."""
    slots = {split_tag(tag)[1] for tag in tags} - {"", None}
    view = Element("View")
    for group, name, item, values in (
        ("Labels", "label", "Label", slots),
        ("Choices", "intent", "Choice", set(intents)),
    ):
        if values:
            control = SubElement(view, group, name=name, toName="text")
            control.extend([Element(item, value=value) for value in sorted(values)])
        if group == "Labels":
            SubElement(view, "Text", name="text", value="$text")
    indent(view)
    return tostring(view, "unicode")
