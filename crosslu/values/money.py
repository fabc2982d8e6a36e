"""Amounts of money."""

from functools import lru_cache

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from crosslu.text.folding import plain
from crosslu.values.language import Language, tidy
from crosslu.values.numbers import quantity

_BEST_KNOWN = {"EUR", "GBP", "USD"}
_SHARED_SIGNS = ("$", "¥")


def read_money(text: str, language: Language) -> dict[str, float | str | None] | None:
    """Return an amount and its ISO currency, which is ``None`` if it is unstated or unclear."""
    if (found := quantity(text, language)) is None:
        return None
    before, amount, after = found
    before, after = _key(before), _key(after)
    names = _currencies(language)
    words = (before or after).split()
    # As in "2 millones de euros".
    name = " ".join(words[1:] if words[:1] == ["de"] else words)
    if (before and after) or (name and name not in names):
        return None
    return {"amount": float(amount), "currency": names.get(name)}


def _key(words: str) -> str:
    return plain(tidy(words))


@lru_cache(maxsize=256)
def _currencies(language: Language) -> dict[str, str | None]:
    """Return the currency of each code, sign and name, and of the noun in a name, as "dollars"."""
    locale, english = language.locale, Locale("en")
    likely = get_global("likely_subtags").get(language.code, "").rpartition("_")[2]
    local = set(get_territory_currencies(locale.territory or likely))
    current = {
        c for land in get_global("territory_currencies") for c in get_territory_currencies(land)
    }
    meanings: dict[str, set[str]] = {sign: set() for sign in _SHARED_SIGNS}
    named = {c: {_key(get_currency_name(c, n, locale)) for n in (None, 1, 2, 5)} for c in current}
    # The noun stands at the end of a name that varies less.
    end = min((0, -1), key=lambda end: len({n.split()[end] for c in named for n in named[c]}))
    for code, names in named.items():
        words = {name.split()[end] for name in names}
        signs = {locale.currency_symbols.get(code, code), code}
        signs |= {english.currency_symbols.get(code, code)} - {*_SHARED_SIGNS}
        for name in names | words | set(map(_key, signs)):
            meanings.setdefault(name, set()).add(code)
    likeliest = {
        name: codes & local or codes & _BEST_KNOWN or codes for name, codes in meanings.items()
    }
    return {name: min(codes) if len(codes) == 1 else None for name, codes in likeliest.items()}
