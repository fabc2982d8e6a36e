import pytest

import crosslu as cl


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "en.csv": "text,intent\npay my [card : visa],pay_cc\nsend money,transfer_money\n",
        "mt.csv": "en,es\npay my visa,paga mi visa\nsend money,manda dinero\nvisa,visa\n",
        "es.csv": "text,intent\npaga la [Card : visa],Pay_cc\nmanda plata,transfer money\n",
    }.items():
        (tmp_path / name).write_text(text)
    return [
        "train",
        "en.csv",
        "-o",
        "m",
        "--lang",
        "en",
        "--to",
        "es",
        "--translator",
        "mt.csv",
        "--labelled",
        "es.csv",
    ]


def test_a_new_label_is_an_error_that_names_the_nearest(run, command, tmp_path):
    error = run(*command, code=1).err
    for typo, right in {
        "Pay_cc": "pay_cc",
        "transfer money": "transfer_money",
        "Card": "card",
    }.items():
        assert f"{typo!r}; the nearest is {right!r}" in error
    assert not (tmp_path / "m").exists()


def test_new_labels_may_be_allowed(run, command):
    run(*command, "--allow-new-labels")
    assert cl.parse(cl.load("m"), ["manda plata"], "es")[0].intent == "transfer money"
