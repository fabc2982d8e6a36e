"""Every public name is documented in full, and docs/reference/ says the same."""

import inspect
from annotationlib import Format

import pytest

from pipelines.reference import DOCS, PUBLIC, docstring, pages, parameters


def gaps(value):
    sections = docstring(value)
    wanted = ["Summary", "See Also", "Examples"]
    if (
        not isinstance(value, type)
        and inspect.signature(value, annotation_format=Format.FORWARDREF).return_annotation
        is not None
    ):
        wanted.append("Returns")
    fields = sections["Parameters"] + sections["Attributes"]
    described = {name.strip(" *") for f in fields if f.desc for name in f.name.split(",")}
    own = inspect.cleandoc(value.__doc__ or "")
    return [title for title in wanted if not (own and any(sections[title]))] + [
        each.name for each in parameters(value) if each.name not in described
    ]


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_public_name_has_a_full_docstring(name):
    assert gaps(PUBLIC[name]) == []


def test_the_reference_is_current():
    files = [DOCS / "api.md", *DOCS.glob("reference/*.md")]
    found, wanted = {path: path.read_text("utf-8") for path in files}, pages()
    stale = [path.name for path in found | wanted if found.get(path) != wanted.get(path)]
    assert stale == [], "run: make docs"
