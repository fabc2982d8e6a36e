"""``crosslu fetch``."""

from typing import Annotated

from typer import Argument

import crosslu


def fetch(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME", help="The corpora; without any, list those known."),
    ] = None,
) -> None:
    """Download public corpora, and print their folders.

    Example: crosslu fetch snips fb_mtod
    """
    from crosslu.corpora.public import origins

    for name in names or ():
        print(crosslu.fetch_corpus(name))
    if not names:
        for name, origin in origins().items():
            note = "" if origin.files else f" Not downloaded: {origin.hint}."
            print(f"{name:<16}{origin.credit}. Licence: {origin.licence}.{note}")
