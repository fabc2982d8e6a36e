"""Features from a CRF++ template."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.core.utterance import Utterance
from crosslu.features.base import FeatureStep, column_values
from crosslu.features.vocabulary import MAX_SHIFT, Columns, Template
from crosslu.persist.registry import register
from crosslu.utils.files import read_text

_MACRO = re.compile(r"%x\[\s*([+-]?\d{1,9})\s*,\s*(\d{1,9})\s*\]")


@register("TemplateFeatures")
class TemplateFeatures(FeatureStep):
    """The features of a CRF++ template.

    ``%x[row,column]`` reads the token (column 0) or one of ``Utterance.columns`` (1 and up, in
    the order of the first training utterance), with no folding. ``U`` lines give token features.
    A plain ``B`` line asks for transitions, which ``CRF`` always has; one with macros is refused.

    Parameters
    ----------
    template : path or str
        A template file, or its text.

    See Also
    --------
    WindowFeatures : Features that need no template.

    Examples
    --------
    >>> features = TemplateFeatures("U01:%x[-1,0]/%x[0,0]").fit_transform([["to", "Oslo"]])
    >>> list(features)
    [[{'U01:_B-1/to': 1.0}, {'U01:to/Oslo': 1.0}]]
    """

    _normalises = False

    def __init__(self, template: str | os.PathLike[str]) -> None:
        self.template = template

    def _prepare(self, utterances: Sequence[Utterance]) -> list[Template]:
        names = list(next((u.columns for u in utterances if u.columns), ()))
        views = ["token", *(f"column:{name}" for name in names)]
        source, text = self._read()
        templates = []
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if line and line[0] != "#" and not (line[0] == "B" and "%" not in line):
                templates.append(_parse(line, views, f"{source}, line {number}"))
        if not templates:
            raise InputError(f"{source} has no features: add a line such as U00:%x[0,0].")
        used = {view for template in templates for view, _ in template.cells}
        self.columns_ = [name for name in names if f"column:{name}" in used]
        return templates

    def _columns(self, utterances: Sequence[Utterance]) -> Columns:
        return {f"column:{name}": column_values(utterances, name) for name in self.columns_}

    def _read(self) -> tuple[str, str]:
        if isinstance(self.template, str) and ("%x[" in self.template or "\n" in self.template):
            return "The template", self.template
        if not isinstance(self.template, (str, os.PathLike)):
            raise InputError(f"template must be a file or its text, got {self.template!r:.60}.")
        return str(self.template), read_text(Path(self.template))


def _parse(line: str, views: list[str], where: str) -> Template:
    if line[0] == "B":
        raise InputError(
            f"{where}: transitions cannot depend on the words here. Write a plain 'B', "
            "and make this a 'U' line."
        )
    pattern = _MACRO.sub("{}", line.replace("{", "{{").replace("}", "}}"))
    if line[0] != "U" or "%" in pattern:
        raise InputError(f"{where}: wanted a line such as U01:%x[-1,0]/%x[0,0], got {line!r:.80}.")
    cells = [(int(column), int(shift)) for shift, column in _MACRO.findall(line)]
    for column, shift in cells:
        if column >= len(views) or abs(shift) > MAX_SHIFT:
            raise InputError(
                f"{where}: %x[{shift},{column}] is out of range. The utterances have columns 0 to "
                f"{len(views) - 1}, and rows go up to {MAX_SHIFT} each way."
            )
    return Template(pattern, tuple((views[column], shift) for column, shift in cells))
