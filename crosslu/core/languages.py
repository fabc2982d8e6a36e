"""Language codes."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from crosslu.core.errors import InputError
from crosslu.core.utterance import Utterance

_CODES = (
    "afr=af arg=an ara=ar bel=be bul=bg bre=br cat=ca ces=cs cym=cy dan=da deu=de eng=en epo=eo "
    "spa=es eus=eu fra=fr glg=gl hin=hi ind=id isl=is ita=it kaz=kk mkd=mk zlm=ms mlt=mt nob=nb "
    "nld=nl nno=nn nor=no oci=oc pol=pl por=pt ron=ro rus=ru srd=sc sme=se hbs=sh slv=sl swe=sv "
    "tur=tr tat=tt ukr=uk urd=ur"
)
# Codes that models and services use for a language which the standards do not join them with.
_STANDS_FOR = {
    **{"fuv": "ff", "gom": "kok", "kor-hang": "ko", "mww": "hmn", "no": "nb", "ns": "nso"},
    **{"ko-hang": "ko", "pbt": "ps", "pob": "pt-BR", "quy": "qu", "sat-beng": "sat"},
}
_SHORT = {pair[:3]: pair[4:] for pair in _CODES.split()}


def full_language(code: str) -> str:
    """Return a code in one spelling: ``ES_mx`` and ``spa-MX`` give ``es-mx``."""
    language, dash, rest = code.strip().replace("_", "-").lower().partition("-")
    return _SHORT.get(language, language) + dash + rest


def base_language(code: str) -> str:
    """Return the language of a code without its region or script: ``es-ES`` gives ``es``."""
    return full_language(code).partition("-")[0]


def language_name(code: str) -> str:
    """Return a language's English name, as in ``Portuguese (Brazil)``."""
    import langcodes

    if not langcodes.tag_is_valid(code):
        raise InputError(f"Wanted a language code such as 'es', got {code!r}.")
    return langcodes.Language.get(code).display_name("en")


def closest_code(code: str, known: Iterable[str]) -> str | None:
    """Return the one of a model's codes that means a language, as ``spa_Latn`` means ``es``.

    The script must be the same, stated or not, so ``zh-MO`` is ``zho_Hant`` and never ``zh``.
    """
    import langcodes

    known = list(known)
    for spelling in (str.lower, full_language):
        if exact := [other for other in known if spelling(other) == spelling(code)]:
            return exact[0]
    if (asked := _meaning(code)) is None:
        return None
    alike = {
        other: own
        for other in known
        if (own := _meaning(other)) and (own.language, own.script) == (asked.language, asked.script)
    }
    return min(
        alike, key=lambda other: langcodes.tag_distance(asked.tag, alike[other].tag), default=None
    )


class _Meaning(NamedTuple):
    language: str | None
    script: str | None
    tag: str


@lru_cache(maxsize=4096)
def _meaning(code: str) -> _Meaning | None:
    import langcodes

    first, dash, rest = (code := full_language(code)).partition("-")
    code = _STANDS_FOR.get(code) or _STANDS_FOR.get(first, first) + dash + rest
    if not langcodes.tag_is_valid(code):
        return None
    full = langcodes.Language.get(code).prefer_macrolanguage().maximize()
    return _Meaning(full.language, full.script, str(full))


def primary_language(
    utterances: Iterable[Utterance],
    given: str | None,
    parameter: str,
    foreign: Iterable[object] = (),
) -> str:
    """Return ``given``, or else the one language that the utterances state beside ``foreign``.

    ``parameter`` is the name under which the user can give the language, for the error.
    """
    codes = {u.lang for u in utterances}
    found = sorted({base_language(code) for code in codes if code})
    if given is not None:
        if not isinstance(given, str) or (base_language(given) not in found and None not in codes):
            raise InputError(
                f"{parameter} is {given!r}, but the training utterances are in {', '.join(found)}."
            )
        return base_language(given)
    others = {base_language(code) for code in foreign if isinstance(code, str)}
    found = [lang for lang in found if lang not in others] or ([] if None in codes else found)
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
