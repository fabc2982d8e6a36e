"""Public corpora by name: from a local folder, the cache, or their publishers."""

import os
import sys
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice
from crosslu.utils.cache import cache_folder
from crosslu.utils.files import user_path
from crosslu.utils.progress import task

_HOST = "https://raw.githubusercontent.com"


class Unavailable(InputError):
    """A corpus is not on this machine, and cannot be downloaded."""


@dataclass(frozen=True)
class Origin:
    """Who made a corpus and where it is.

    ``files`` maps each local name to its path in the GitHub ``repository`` and its SHA-256.
    ``hint`` says where to get what is not among them.
    """

    credit: str
    licence: str
    repository: str = ""
    commit: str = ""
    files: dict[str, list[str]] = field(default_factory=dict)
    hint: str = "it is no part of the published corpus"


@cache
def origins() -> dict[str, Origin]:
    """Return the known corpora by name."""
    table = tomllib.loads(files("crosslu.corpora").joinpath("origins.toml").read_text("utf-8"))
    return {name: Origin(**entry) for name, entry in table.items()}


def fetch_corpus(name: str, *, mirror: str | None = None, quiet: bool = False) -> Path:
    """Return the folder of a public corpus, and download it first if need be.

    A folder of that name in ``CROSSLU_DATA`` is used as it is. Downloads are checked against
    their checksums and kept in the cache, which ``CROSSLU_CACHE`` moves.

    Parameters
    ----------
    name : {"atis", "snips", "mit_restaurant", "fb_mtod", "xsid", "hwu64"}
        The corpus.
    mirror : str, optional
        An address that stands in for ``https://raw.githubusercontent.com``. By default
        ``CROSSLU_MIRROR``, if that is set.
    quiet : bool, default=False
        Do not print credit and licence to standard error.

    Returns
    -------
    Path
        To pass to :func:`load_corpus` with ``split`` and ``lang``.

    See Also
    --------
    load_corpus : Reads it.

    Examples
    --------
    >>> import crosslu as cl
    >>> X, y = cl.load_corpus(cl.fetch_corpus("snips"), split="test")  # doctest: +SKIP
    """
    path = fetch_file(name, mirror=mirror)
    if not quiet:
        origin = origins()[name.partition("/")[0]]
        print(f"{name}: {origin.credit}. Licence: {origin.licence}.", file=sys.stderr)
    return path


def fetch_file(relative: str, *, mirror: str | None = None) -> Path:
    """Return a corpus's folder, or a file or folder in it such as ``snips/test``."""
    name, _, part = relative.partition("/")
    check_choice("The corpus's name", name, origins())
    origin = origins()[name]
    local = os.environ.get("CROSSLU_DATA")
    if local and (path := user_path(local) / relative).exists():
        return path
    wanted = [file for file in origin.files if Path(file).is_relative_to(part)]
    if not wanted:
        raise Unavailable(
            f"{relative} is not downloaded by crosslu: {origin.hint}. Put it at {relative} in a "
            "folder, and set CROSSLU_DATA to that folder."
        )
    host = (mirror or os.environ.get("CROSSLU_MIRROR") or _HOST).rstrip("/")
    root = cache_folder("corpora")
    with task(f"Fetching {relative}", len(wanted)) as advance:
        for file in wanted:
            remote, checksum = origin.files[file]
            url = f"{host}/{origin.repository}/{origin.commit}/{remote}"
            _download(url, checksum, root / name / file)
            advance()
    return root / relative


def _download(url: str, checksum: str, target: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{checksum}", target.name, target.parent)
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"Could not fetch {url}: {error}\nTry again, or set CROSSLU_DATA to a folder that "
            "holds the corpus."
        ) from None
