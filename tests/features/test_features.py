import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.intents.sentence_features import SentenceFeatures


def names(step, *rows):
    return [set(token) for token in list(step.fit_transform(list(rows)))[0]]


@pytest.mark.parametrize(
    ("window", "ngram_range"), [(0, (1, 1)), (1, (2, 5)), (2, (1, 2)), (3, (1, 3))]
)
def test_lexical_features_equal_the_n_grams_of_the_window(window, ngram_range):
    rng = random.Random(window)
    train, test = (
        [rng.choices(letters, k=rng.randrange(7)) for _ in range(900)]
        for letters in ("abcdefghijk", "abcz")
    )

    def expected(row, t):
        def word(k):
            return row[k] if 0 <= k < len(row) else f"_B{k if k < 0 else k - len(row) + 1:+}"

        runs = [
            range(a, a + n)
            for n in range(ngram_range[0], ngram_range[1] + 1)
            for a in range(-window, window - n + 2)
        ]
        return {
            "|".join(f"w[{s}]" for s in run) + "=" + "|".join(word(t + s) for s in run)
            for run in runs
        }

    step = cl.WindowFeatures(window, ngram_range, "lexical")
    results = step.fit_transform(train), step.transform(test)
    known = set(step.get_feature_names_out())
    for rows, features in zip((train, test), results, strict=True):
        found = [[set(token) for token in row] for row in features]
        assert found == [[expected(row, t) & known for t in range(len(row))] for row in rows]
    assert known == {name for row in train for t in range(len(row)) for name in expected(row, t)}


def test_folding():
    row = ["STRASSE", "Straße", "Cafe\u0301", "B52"]
    words = {"w[0]=strasse", "w[0]=café", "w[0]=b00"}
    assert set().union(*names(cl.WindowFeatures(0, preset="lexical"), row)) == words
    assert names(cl.WindowFeatures(0, preset="lexical", fold_case=False, fold_digits=False), row)[
        3
    ] == {"w[0]=B52"}


def test_the_rich_preset():
    found = names(cl.WindowFeatures(1), ["leaving", "at", "8:45pm", "From", "x"])[2]
    assert {
        "bias",
        "shape[0]=0:00a",
        "suffix2[0]=pm",
        "case[1]=title",
        "left=leaving",
        "right=x",
    } < found


def test_columns_and_gazetteers():
    row = cl.Utterance(["New", "York", "city", "york"], columns={"p{}": ["A", "B", "", "C"]})
    lists = {"city": ["new york", "new york city hall", ["york"]], "thing": ["york city"]}
    step = cl.WindowFeatures(0, preset="lexical", columns=["p{}"], gazetteers=lists)
    own = [
        {name for name in token if "[0]" in name and name[0] != "w"} for token in names(step, row)
    ]
    assert own == [
        {"<p{}>[0]=A", "in city[0]=B"},
        {"<p{}>[0]=B", "in city[0]=I", "in thing[0]=B"},
        {"in thing[0]=I"},
        {"<p{}>[0]=C", "in city[0]=B"},
    ]
    with pytest.raises(cl.InputError, match="row 1 has no column 'p{}'"):
        step.transform([row, ["york"]])


def test_a_gazetteer_finds_a_name_that_training_lacks():
    X = [[word] for word in ("oslo", "lima", "tree", "door")]
    model = make_pipeline(
        cl.WindowFeatures(preset="lexical", gazetteers={"c": ["oslo", "lima", "bern"]}), cl.CRF()
    )
    assert list(model.fit(X, [["B-c"], ["B-c"], ["O"], ["O"]]).predict(["Bern", "rock"])) == [
        ["B-c"],
        ["O"],
    ]


def test_token_features_index_as_an_array_of_sentences():
    features = cl.WindowFeatures().fit_transform(["a b", "", "c", "d e f"])
    rows = list(features)
    assert (len(features), features.shape, features.matrix.shape[0]) == (4, (4,), 6)
    for key, picked in [
        ((np.array([3, 0, 0]), ...), [3, 0, 0]),
        (slice(1, 3), [1, 2]),
        (np.arange(4) > 5, []),
        (-1, [3]),
    ]:
        assert list(features[key]) == [rows[k] for k in picked]
        assert list(features[key].utterances) == [features.utterances[k] for k in picked]


def test_a_template_file(tmp_path):
    (tmp_path / "t").write_text(
        "# words\r\nU0:%x[-2,0]/%x[1,1]{}\r\n\r\nU:%x[0,0]\r\nU:%x[1,0]\r\nU9\r\nB", "utf-8-sig"
    )
    row = cl.Utterance(["A", "A"], columns={"pos": ["N", "V"], "unused": ["", ""]})
    step = cl.TemplateFeatures(tmp_path / "t").fit([row])
    (tmp_path / "t").unlink()
    assert list(step.transform([cl.Utterance(row.tokens, columns={"pos": ["N", "V"]})]))[0] == [
        Counter(["U0:_B-2/V{}", "U:A", "U:A", "U9"]),
        Counter(["U0:_B-1/_B+1{}", "U:A", "U:_B+1", "U9"]),
    ]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (cl.TemplateFeatures("U:%x[0,0]\nB1:%x[0,0]"), "line 2: transitions cannot"),
        (cl.TemplateFeatures("U:%x[0,1]"), "line 1: .* columns 0 to 0"),
        (cl.TemplateFeatures("U:%x[0]"), "line 1: wanted"),
        (cl.TemplateFeatures("# none\nB"), "no features"),
        (cl.TemplateFeatures("no-such-file"), "Cannot read"),
        (cl.WindowFeatures(window=10**6), "window must be"),
        (cl.WindowFeatures(ngram_range=(2, 1)), "ngram_range"),
        (cl.WindowFeatures(columns="pos"), "list of names"),
        (cl.WindowFeatures(gazetteers={"city": "oslo"}), "list of phrases"),
    ],
)
def test_bad_parameters(step, message):
    with pytest.raises(cl.InputError, match=message):
        step.fit([["a"]])


def test_sentence_features_equal_scikit_learns_tf_idf():
    train, test = ["play la la land", "a rainy day", "", "play"], ["la play days", "zz"]
    ours = SentenceFeatures().fit(train)
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit(train)
    columns = [ours.names_.index(f"c{run}") for run in theirs.get_feature_names_out()]
    found = ours.transform(test).toarray()
    np.testing.assert_allclose(found[:, columns], theirs.transform(test).toarray())
    assert (found**2).sum(axis=1) == pytest.approx([2.16, 0])


@pytest.mark.slow
def test_a_template_chunks_conll2000(corpora):
    X, y = cl.load_corpus(corpora / "conll2000", split="train")
    template = Path(__file__).parents[2] / "pipelines" / "chunking.template"
    model = make_pipeline(cl.TemplateFeatures(template), cl.CRF()).fit(X[:1000], y[:1000])
    assert model.score(*cl.load_corpus(corpora / "conll2000", split="test")) > 0.89
