"""Writes docs/reference/ and the index in docs/api.md from the docstrings.

python -m pipelines.reference
"""

import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from numpydoc.docscrape import NumpyDocString

import crosslu
import crosslu.neural

DOCS = Path(__file__).parents[1] / "docs"
PUBLIC = {name: getattr(crosslu, name) for name in crosslu.__all__} | {
    f"neural.{name}": getattr(crosslu.neural, name) for name in crosslu.neural.__all__
}
_INDEX = re.compile(r"(?<=<!-- make docs -->\n).*(?=<!-- end -->)", re.DOTALL)


def docstring(value: Any) -> NumpyDocString:
    """Return the sections of a docstring."""
    return NumpyDocString(inspect.getdoc(value) or "")


def parameters(value: Any) -> list[inspect.Parameter]:
    """Return what a function or a class takes, without ``self`` and the annotations."""
    if isinstance(value, type) and issubclass(value, BaseException):
        return []
    found = inspect.signature(value, annotation_format=Format.STRING).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def pages() -> dict[Path, str]:
    """Return the text of each generated file."""
    parts: dict[str, list[str]] = {}
    for name in sorted(PUBLIC, key=lambda name: (_part(name), name.lower())):
        parts.setdefault(_part(name), []).append(name)
    found, index = {}, ["| Page | Names |", "|---|---|"]
    for part, names in parts.items():
        title = (import_module(f"crosslu.{part}").__doc__ or part).partition(".")[0]
        blocks = [block for name in names for block in _entry(name) if block]
        head = f"# {title}\n\nGenerated from the docstrings by `make docs`. [Index](../api.md)"
        found[DOCS / "reference" / f"{part}.md"] = "\n\n".join([head, *blocks]) + "\n"
        links = ", ".join(_link(name, "reference/") for name in names)
        index.append(f"| [{title}](reference/{part}.md) | {links} |")
    api = (DOCS / "api.md").read_text("utf-8")
    return found | {DOCS / "api.md": _INDEX.sub(lambda _: "\n".join([*index, ""]), api)}


def _part(name: str) -> str:
    return PUBLIC[name].__module__.split(".")[1]


def _link(name: str, folder: str = "") -> str:
    name = name if name in PUBLIC or f"neural.{name}" not in PUBLIC else f"neural.{name}"
    if name not in PUBLIC:
        return f"`{name}`"
    return f"[`{name}`]({folder}{_part(name)}.md#{name.lower().replace('.', '')})"


def _prose(lines: list[str]) -> str:
    return re.sub(r":\w+:(?=`)", "", "\n".join(lines)).replace("``", "`").strip()


def _call(name: str, value: Any) -> str:
    return f"{name}{inspect.Signature(parameters(value))}"


def _entry(name: str) -> Iterator[str]:
    value, sections = PUBLIC[name], docstring(PUBLIC[name])
    yield f"## {name}\n\n```py\n{_call(f'cl.{name}', value)}\n```"
    yield from (_prose(sections[title]) for title in ("Summary", "Extended Summary"))
    for title in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
        if sections[title]:
            yield f"**{title}**\n\n" + "\n".join(map(_field, sections[title]))
    if isinstance(value, type) and (members := list(_members(value))):
        yield "**Members**\n\n" + "\n".join(members)
    yield _prose(sections["Notes"])
    related = [
        f"- {', '.join(_link(other) for other, _ in names)}: {' '.join(_prose(why).split())}"
        for names, why in sections["See Also"]
    ]
    yield "**See also**\n\n" + "\n".join(related) if related else ""
    for block in re.split(r"\n\n+", "\n".join(sections["Examples"]).strip()):
        code = re.sub(r" *# doctest: .*", "", block)
        yield f"```pycon\n{code}\n```" if block.startswith(">>>") else _prose([block])


def _field(field: Any) -> str:
    head = f"`{field.name}` ({field.type})" if field.name and field.type else None
    return f"- {head or field.name or field.type}: {' '.join(_prose(field.desc).split())}"


def _members(kind: type) -> Iterator[str]:
    """Yield a line for each method and property, up to the first public base class."""
    seen = set()
    for base in kind.__mro__:
        if public := [name for name in PUBLIC if PUBLIC[name] is base is not kind]:
            yield f"- Those of {_link(public[0])}."
            return
        for name, member in vars(base).items() if base.__module__.startswith("crosslu") else ():
            is_ours = inspect.isfunction(member) and member.__module__.startswith("crosslu")
            is_shown = is_ours or isinstance(member, (property, cached_property))
            if is_shown and name[0] != "_" and name not in seen and member.__doc__:
                seen.add(name)
                summary = " ".join(_prose(docstring(member)["Summary"]).split())
                yield f"- `{_call(name, member) if is_ours else name}`: {summary}"


if __name__ == "__main__":
    for old in DOCS.glob("reference/*.md"):
        old.unlink()
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
