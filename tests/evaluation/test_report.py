import shutil

import pytest
from matplotlib.figure import Figure

import crosslu as cl
from tests.conftest import missing
from tests.toy import Mirror, mirrored, toy_corpus

ATTACK = "<script>document.title='taken'</script><img/src=x>$\\bad{$"
ODD = [
    (cl.Utterance(["明天", "北京", "天气"], "en"), cl.Frame(["O", "B-城市", "O"], "天气")),
    (cl.Utterance(["Uber", "القاهرة", "7"], "en"), cl.Frame(["O", "B-place", "O"], "weather")),
    (cl.Utterance([ATTACK, '"onclick="x'], "en"), cl.Frame([f"B-{ATTACK}", "O"], ATTACK)),
]


@pytest.fixture(scope="module")
def result():
    trip = cl.RoundTrip(Mirror(), "xx")
    models = {
        f"_{ATTACK} {ratio}": cl.TranslateTest(
            cl.MultiStyle(cl.JointTagger(), trip, ratio), Mirror()
        )
        for ratio in (1, 0.5)
    }
    models["模型"] = cl.BLSTMCRF(hidden_size=4, max_epochs=2, validation_fraction=0.2)
    models["searched"] = cl.JointTagger().set_params(tagger__crf=cl.CRFCV([0.1, 1], 2))
    tests = {ATTACK: tuple(zip(*ODD, strict=True)), "xx": mirrored(*toy_corpus(30, seed=1))}
    return cl.compare(models, toy_corpus(10), tests)


def test_the_plots_show_the_figures(result):
    def drawn(plot, **options):
        return [
            line.get_xydata().tolist()
            for line in plot(result, ax=Figure().subplots(), **options).lines
        ]

    first, second = list(result.noise_shares[0])
    assert drawn(cl.plot_noise)[1] == [
        [0.5, result.mean(second, "xx")],
        [1, result.mean(first, "xx")],
    ]
    assert drawn(cl.plot_scores)[0][0][0] == result.mean(first, ATTACK)
    assert drawn(cl.plot_cost, test="xx")[0] == [
        [result.runs[0].fit_seconds, result.mean(first, "xx")]
    ]
    report = result.groups[first, "xx"][0].confidences
    assert drawn(cl.plot_acceptance, test="xx")[0][-1] == pytest.approx(
        [1, report.at(1)["accuracy"]]
    )
    stated, right = drawn(cl.plot_reliability, test="xx")[0][-1]
    assert {"confidence": stated, "accuracy": right} in [
        {k: row[k] for k in ("confidence", "accuracy")}
        for row in report.to_dict()["reliability"]["intent"]
    ]
    assert [x for x, _ in drawn(cl.plot_regularisation)[0]] == [0.1, 1]
    assert [x for x, _ in drawn(cl.plot_training, held_out=True)[0]] == [1, 2]


@pytest.mark.slow
def test_the_page_in_a_browser(result, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        missing("Chromium is missing: apt-get install chromium")
    result.to_html(tmp_path / "report.html")
    with sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("pageerror", lambda error: events.append(error))
        page.on("request", lambda request: events.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert (events, page.title()) == ([page.url], "crosslu comparison")
        widths = page.eval_on_selector_all("img", "images => images.map(i => i.naturalWidth)")
        assert len(widths) == 13
        assert all(widths)
        shown = page.locator(".error:not([hidden])")
        assert shown.count() == sum(len(run.mistakes) for run in result.runs)
        page.fill("#search", "北京天气")
        assert (shown.count(), page.text_content("#count")) == (4, "4 shown")
        assert shown.first.locator("mark.wrong").first.text_content() == "北京城市"
        page.fill("#search", "القاهرة")
        assert (
            shown.first.locator("div").first.evaluate("e => getComputedStyle(e).direction") == "rtl"
        )
        page.fill("#search", "<SCRIPT>")
        assert ATTACK in shown.first.text_content()
        page.fill("#search", "")
        page.select_option("#run", index=5)
        assert shown.count() == len(result.runs[1].mistakes) > 0
        word, own = shown.first.locator("ruby").first.evaluate(
            "e => [...e.childNodes].map(n => n.textContent)"
        )
        first = result.runs[1].mistakes[0]
        assert (word, own) == (
            first.translation[0],
            " ".join(first.tokens[j] for i, j in first.links if i == 0),
        )
