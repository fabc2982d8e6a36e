import pytest

import crosslu as cl
from tests.toy import toy_corpus

X, y = toy_corpus(120)


def test_the_default_is_an_encoder_on_switched_rows():
    model = cl.make_ported(None, ["de", "th"])
    assert (type(model.estimator), type(model.augmenter)) == (cl.TransformerCRF, cl.CodeSwitch)
    assert model.augmenter.model == model.estimator.model
    assert model.augmenter.target == ["de", "th"]


def test_it_learns_with_the_estimators_own_encoder_and_is_saved(tiny_encoder, tmp_path):
    encoder = cl.TransformerCRF(tiny_encoder, learning_rate=8e-3, batch_size=10, max_steps=150)
    model = cl.make_ported(None, ["de", "zh"], encoder).fit(X, y)
    assert model.score(X, y) > 0.7
    cl.save(model, tmp_path / "m")
    texts = ["明天利马会下雨吗？", "weck mich morgen früh"]
    assert cl.parse(cl.load(tmp_path / "m"), texts) == cl.parse(model, texts)


def test_without_torch_it_names_the_extra(monkeypatch):
    monkeypatch.setattr("crosslu.utils.optional.find_spec", lambda package: None)
    with pytest.raises(cl.CrossluError, match=r"\.\[mt\]"):
        cl.make_ported(None, "de")
