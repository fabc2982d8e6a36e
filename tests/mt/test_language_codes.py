"""Every code of each model and service is reached, by its own name and by the usual one."""

import langcodes
import pytest

import crosslu as cl
from crosslu.core.languages import closest_code
from crosslu.mt import hf
from crosslu.mt.azure_languages import CODES, azure_code
from crosslu.mt.opus_models import MANY_LANGUAGES, default_models
from tests import tiny

COMMONEST = "zh hi es fr ar bn pt ru ur id de ja mr te tr ta vi ko fa sw it th gu pl uk ms kn ml pa"
COMMONEST += " tl ro nl el cs sv hu he da fi no"


@pytest.fixture(scope="module")
def lists():
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as m2m
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as nllb

    return {"nllb": nllb, "m2m100": m2m["m2m100"], "azure": CODES}


def pairs(text):
    return dict(pair.split("=") for pair in text.split())


@pytest.mark.parametrize("name", ["nllb", "m2m100", "azure"])
def test_each_code_is_found_as_listed_and_as_standardised(lists, name):
    known = lists[name]
    assert [closest_code(code, known) for code in known] == known
    usual = {code: langcodes.standardize_tag(code, macro=True) for code in known}
    usual = {code: tag for code, tag in usual.items() if list(usual.values()).count(tag) == 1}
    assert {closest_code(tag, known): tag for tag in usual.values()} == usual


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "nllb",
            "ko=kor_Hang ko-KR=kor_Hang ps=pbt_Arab sr=srp_Cyrl no=nob_Latn fil=tgl_Latn "
            "ar=arb_Arab ar-EG=arb_Arab fa=pes_Arab fa-AF=prs_Arab ms=zsm_Latn sq=als_Latn "
            "qu=quy_Latn ff=fuv_Latn zh=zho_Hans zh-HK=zho_Hant iw=heb_Hebr pt-BR=por_Latn",
        ),
        ("m2m100", "nb=no fil=tl nso=ns zh-CN=zh pt-BR=pt kor=ko"),
    ],
)
def test_the_usual_names(lists, name, expected):
    assert {code: closest_code(code, lists[name]) for code in pairs(expected)} == pairs(expected)


def test_another_script_or_a_neighbour_will_not_do(lists):
    assert not any(closest_code(code, lists["nllb"]) for code in ("sr-Latn", "hi-Latn", "mn-Mong"))
    assert not any(closest_code(code, lists["m2m100"]) for code in ("zh-TW", "te", "nn", "gsw"))


def test_azures_own_codes():
    expected = pairs(
        "lg=lug ny=nya rn=run mn=mn-Cyrl mn-mong=mn-Mong iu=iu iu-latn=iu-Latn zh=zh-Hans "
        "zh-mo=zh-Hant zh-hant-cn=zh-Hant sr=sr-Cyrl sr-latn-rs=sr-Latn no=nb tl=fil pt=pt "
        "pt-br=pt pt-ao=pt-pt fr-be=fr fr-ca=fr-ca ckb=ku tlh=tlh-Latn kok=gom en-gb=en wo=wo"
    )
    assert {code: azure_code(code) for code in expected} == expected
    with pytest.raises(cl.TranslationError, match="not in the script of hi-latn"):
        azure_code("hi-latn")


@pytest.mark.parametrize("code", COMMONEST.split())
def test_a_common_language_has_one_model_each_way(lists, code):
    for pair in (("en", code), (code, "en")):
        ((name, target),) = default_models(*pair)
        assert name != MANY_LANGUAGES or closest_code(code, lists["m2m100"])
        # The model's token, if it has one, names the language that was asked for.
        assert closest_code(pair[1], [target]) == target


@pytest.mark.parametrize(
    ("source", "target", "name", "token"),
    [
        ("en-gb", "es-mx", "en-es", "es-mx"),
        ("en", "pt", "tc-big-en-pt", "por"),
        ("en", "pt-pt", "tc-big-en-pt", "por"),
        ("en", "pt-br", "tc-big-en-pt", "pob"),
        ("pt-br", "en", "ROMANCE-en", "en"),
        ("en", "no", "en-gmq", "nob"),
        ("en", "zh-tw", "en-zh", "cmn_Hant"),
        ("en", "sr-latn-rs", "tc-base-en-sh", "srp_Latn"),
    ],
)
def test_regions_and_scripts_choose_the_token(source, target, name, token):
    assert default_models(source, target) == [(f"Helsinki-NLP/opus-mt-{name}", token)]


def test_the_default_models_are_used(tmp_path, monkeypatch):
    """The hub is a few folders here."""
    hub = {
        "Helsinki-NLP/opus-mt-tc-big-en-pt": tiny.translator(tmp_path / "a", "marian-many", "por"),
        MANY_LANGUAGES: tiny.translator(tmp_path / "b", "m2m100"),
    }
    find, searches = hf.Pretrained.find, []

    def find_here(name, *rest):
        if name not in hub:
            raise cl.InputError(f"Cannot load the model {name}.")
        return find(hub[name], *rest)

    def engine(model, device, inputs, search):
        searches.append((inputs[0][0], search.forced))
        return [[["▁a"]]]

    monkeypatch.setattr(hf.Pretrained, "find", find_here)
    monkeypatch.setattr(hf, "_default", hf._default.__wrapped__)
    monkeypatch.setattr(hf, "with_transformers", engine)
    translator = cl.HFTranslator(engine="transformers")
    for pair in (("en", "pt"), ("en", "ko"), ("de", "ja")):
        assert translator.translate(["oslo"], *pair) == ["a"]
    assert searches == [(">>por<<", []), ("__en__", ["__ko__"]), ("__de__", ["__ja__"])]
    for target in ("es", "tlh"):
        with pytest.raises(cl.TranslationError, match=r"no commercial use.*make_ported\(None"):
            translator.translate(["oslo"], "en", target)
