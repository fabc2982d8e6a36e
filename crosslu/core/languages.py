"""Language codes."""

from collections.abc import Iterable

from crosslu.core.errors import InputError
from crosslu.core.utterance import Utterance


def base_language(code: str) -> str:
    """Return the language of a code without its region: ``es-ES`` and ``ES_mx`` give ``es``."""
    return code.replace("_", "-").partition("-")[0].lower()


def primary_language(utterances: Iterable[Utterance], given: str | None, parameter: str) -> str:
    """Return ``given``, or else the one language that the utterances state.

    ``parameter`` is the name under which the user can give the language, for the error.
    """
    if given is not None:
        return base_language(given)
    found = sorted({base_language(code) for code in {u.lang for u in utterances} if code})
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"The training utterances are in several languages ({', '.join(found)}): "
            f"name the main one, as in {parameter}={found[0]!r}."
        )
    raise InputError(
        f"The training utterances state no language: pass {parameter}='en', "
        "or load them with load_corpus(..., lang='en')."
    )
