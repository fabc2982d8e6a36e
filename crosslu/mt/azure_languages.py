"""The codes of Azure's Translator."""

from crosslu.core.errors import WITHOUT_TRANSLATOR, TranslationError
from crosslu.core.languages import base_language, closest_code

_LISTED = """
af am ar as az ba bg bho bn bo brx bs ca cs cy da de doi dsb dv el en es et eu fa fi fil fj fo fr
fr-ca ga gl gom gu ha he hi hne hr hsb ht hu hy id ig ikt is it iu iu-Latn ja ka kk km kmr kn ko ks
ku ky ln lo lt lug lv lzh mai mg mi mk ml mn-Cyrl mn-Mong mni mr ms mt mww my nb ne nl nso nya or
otq pa pl prs ps pt pt-pt ro ru run rw sd si sk sl sm sn so sq sr-Cyrl sr-Latn st sv sw ta te th ti
tk tlh-Latn tlh-Piqd tn to tr tt ty ug uk ur uz vi xh yo yua yue zh-Hans zh-Hant zu
"""
CODES = _LISTED.split()
_OWN_MEANING = {"ckb": "ku"}


def azure_code(code: str) -> str:
    """Return Azure's code for a language. One that it may have added since goes as it is."""
    language = base_language(code)
    if found := _OWN_MEANING.get(language) or closest_code(code, CODES):
        return found
    if usual := closest_code(language, CODES):
        raise TranslationError(
            f"Azure has {usual}, but not in the script of {code}. {WITHOUT_TRANSLATOR}"
        )
    return language
