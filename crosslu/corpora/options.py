"""How a corpus is to be read. The commands and experiment files take their options from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, is_listlike

Fields = Mapping[str, str | int | Sequence[str] | None]
LabelNames = Sequence[str] | Mapping[int, str]
Fill = Mapping[str, Sequence[str]]

COUNTINGS = [
    *(
        unit + end
        for end in ("", "-inclusive")
        for unit in ("characters", "utf16", "composed", "bytes", "tokens")
    ),
    "characters-from-1",
]
_CHOICES = {
    "errors": ["raise", "skip", "repair"],
    "offsets": ["auto", *COUNTINGS],
    "scheme": ["auto", "io", "plain"],
    "nested": ["raise", "outer", "inner"],
    "blank_intents": ["auto", "above", "none"],
}


def _option(default: str | None, help: str, *kinds: type) -> Any:
    """Declare an option: its help, and the types that it takes besides a string."""
    return field(default=default, metadata={"help": help, "kinds": (str, *kinds)})


@dataclass(frozen=True)
class ReadOptions:
    """The options of :func:`load_corpus`. Each may be a string, as on the command line."""

    split: str | None = _option(None, "Read only this split: train, dev or test.")
    format: str = _option("auto", "The format of the input, if it is not to be detected.")
    encoding: str = _option("utf-8", "The encoding of the input.")
    columns: str | Sequence[str] | None = _option(
        None, "Names for further CoNLL columns, as in pos,ne.", list
    )
    errors: str = _option("raise", "For bad rows: raise, skip, or repair broken tags.")
    fields: str | Fields | None = _option(
        None, "The column that holds each field, as in text=question,intent=2.", dict
    )
    label_names: str | LabelNames | None = _option(
        None, "Names of numbered labels: O,B-city,I-city from 0 up, or 3=city.", list, dict
    )
    offsets: str = _option("auto", "What spans count, such as utf16 or characters-inclusive.")
    scheme: str = _option("auto", "Tags without B- and I-: io for slots, plain to keep them.")
    nested: str = _option("raise", "Of slots that overlap, keep the outer or the inner one.")
    blank_intents: str = _option("auto", "A blank intent cell means the one above, or none.")
    sheet: str | Sequence[str] | None = _option(None, "The sheets of a workbook to read.", list)
    fill: str | Fill | None = _option(
        None, "Values for templates, as in AMAZON.DATE=today|friday,city=Oslo.", dict
    )

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)


def as_items(option: str, value: object) -> list[str]:
    """Return the items of a list, or of a string with commas."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    if not is_listlike(value):
        raise InputError(f"{option} must be a list of names, got {value!r:.60}.")
    return list(map(str, value))  # type: ignore[call-overload]


def as_pairs(option: str, value: object) -> dict[str, list[str]]:
    """Return the lists in a mapping, or in a string such as ``a=x,b=y|z,c=``."""
    if isinstance(value, str) and all("=" in item for item in value.split(",")):
        value = {k: v.split("|") for k, _, v in (i.partition("=") for i in value.split(","))}
    if not isinstance(value, Mapping | None):
        raise InputError(
            f"{option} must be a mapping, or pairs such as a=b,c=d; got {value!r:.60}."
        )
    pairs = {}
    for key, given in (value or {}).items():
        items = given if is_listlike(given) else [] if given is None else [given]
        pairs[str(key).strip()] = [text for item in items if (text := str(item).strip())]
    return pairs


def hint(option: str, value: str) -> str:
    """Spell an option for a message, for Python and for the command line."""
    flag = f"--{option.replace('_', '-')} {repr(value) if {*value} & {*' |#'} else value}"
    return f"{option}={value!r} ({flag})"
