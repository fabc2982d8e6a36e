"""How each family of translation models is told the languages."""

import re
from typing import Any, NamedTuple

from crosslu.core.errors import WITHOUT_TRANSLATOR, TranslationError
from crosslu.core.languages import base_language, closest_code, language_name

OTHER_WAYS = (
    "The model facebook/nllb-200-distilled-600M has 200 languages, but its licence (CC BY-NC 4.0) "
    f"allows no commercial use. {WITHOUT_TRANSLATOR}"
)
_FLAN_LANGUAGES = ("de", "es", "fr", "ro")  # Its vocabulary spells no others.
_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_ONE_LANGUAGE = re.compile(r"(?!sh)[a-z]{2}|eng|spa|deu|fra|zho|jpn|kor|por|ita|rus")


class Direction(NamedTuple):
    """What goes before the input, as pieces and as words, and before the output."""

    first_pieces: list[str]
    prompt: str
    forced: list[str]


def direction(name: str, config: Any, tokenizer: Any, source: str, target: str) -> Direction:
    """Return how to ask a model for a direction, and refuse one that it does not translate."""
    family = {"marian": _marian, "m2m_100": _many_to_many, "t5": _t5}.get(config.model_type)
    if family is None:
        raise TranslationError(
            f"{name} is a {config.model_type} model. HFTranslator runs Marian (Opus-MT), NLLB, "
            "M2M100 and T5."
        )
    found = family(config, tokenizer, source, target)
    if isinstance(found, str):
        raise TranslationError(
            f"{name} does not translate from {source} to {target}; it has {found:.300}. "
            f"{OTHER_WAYS}"
        )
    return found


def _marian(config: Any, tokenizer: Any, source: str, target: str) -> Direction | str:
    stated = tokenizer.source_lang, tokenizer.target_lang
    targets = [token[2:-2] for token in tokenizer.get_vocab() if re.fullmatch(">>.+<<", token)]
    # A side may also be a group of languages, whose members the model does not list.
    for own, asked in zip(stated, (source, None if targets else target), strict=True):
        if (
            asked
            and _ONE_LANGUAGE.fullmatch(own or "")
            and not closest_code(base_language(asked), [own])
        ):
            return f"{stated[0]} to {stated[1]}"
    if not targets:
        return Direction([], "", [])
    code = closest_code(target, targets)
    return Direction([f">>{code}<<"], "", []) if code else f"{stated[0]} to {', '.join(targets)}"


def _many_to_many(config: Any, tokenizer: Any, source: str, target: str) -> Direction | str:
    tokens = getattr(tokenizer, "lang_code_to_token", None) or {
        token: token for token in tokenizer.get_added_vocab() if _NLLB_CODE.fullmatch(token)
    }
    first, second = (closest_code(code, tokens) for code in (source, target))
    return (
        Direction([tokens[first]], "", [tokens[second]]) if first and second else ", ".join(tokens)
    )


def _t5(config: Any, tokenizer: Any, source: str, target: str) -> Direction | str:
    if config.is_gated_act:  # Flan-T5, whose stated tasks are those of the first T5.
        pairs = [pair for code in _FLAN_LANGUAGES for pair in (("en", code), (code, "en"))]
    else:
        tasks = getattr(config, "task_specific_params", None) or {}
        pairs = re.findall(r"translation_(\w+)_to_(\w+)", " ".join(tasks))
    asked = base_language(source), base_language(target)
    if asked not in pairs:
        return ", ".join(f"{first} to {second}" for first, second in pairs) or "no translation task"
    return Direction([], "translate {} to {}: ".format(*map(language_name, asked)), [])
