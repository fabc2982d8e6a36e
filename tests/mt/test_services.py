import json
import pickle
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from sklearn.base import clone

import crosslu as cl
from crosslu.utils.cache import cache_folder
from tests.toy import toy_corpus

KEY = "k3y-0f-the-test"


def shout(text):
    """Stand in for a translation, and leave markup and entities alone."""
    return re.sub(r"<[^>]*>|&\w+;|(\w+)", lambda m: m[0] + "o" * bool(m[1]), text)


def chat_answer(content, ending="stop"):
    return {"choices": [{"message": {"content": content}, "finish_reason": ending}]}


@pytest.fixture
def server(monkeypatch):
    """A loopback service. It gives the ``script``'s answers first, where they are not None."""
    state = SimpleNamespace(requests=[], script=[], waits=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append(
                SimpleNamespace(url=urlsplit(self.path), headers=self.headers, body=body)
            )
            if isinstance(body, list):
                usual = [{"translations": [{"text": shout(item["Text"])}]} for item in body]
            else:
                usual = chat_answer(shout(body["messages"][-1]["content"]))
            step = (state.script and state.script.pop(0)) or (200, {}, usual)
            if step == "drop":
                return
            status, headers, answer = step
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

        def log_message(self, *details):
            pass

    for name in ("AZURE_TRANSLATOR_KEY", "CROSSLU_CHAT_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=state.waits.append))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        state.url, state.stop = f"http://127.0.0.1:{httpd.server_port}", httpd.server_close
        yield state
        httpd.shutdown()


@pytest.fixture(params=["azure", "chat"])
def translator(request, server):
    if request.param == "azure":
        return cl.AzureTranslator(endpoint=server.url, max_retries=3)
    return cl.ChatTranslator(f"{server.url}/v1/", "m", n_parallel=1, max_retries=3)


def test_azure_is_asked_within_its_limits(server):
    texts = [f"w{k}" for k in range(1500)] + [f"{k}" + "😀" * 9000 for k in range(4)]
    azure = cl.AzureTranslator("westeurope", server.url)
    assert azure.translate(texts, "en-GB", "zh-TW") == list(map(shout, texts))
    for request in server.requests:
        assert len(request.body) <= 1000
        assert sum(len(item["Text"].encode("utf-16-le")) for item in request.body) <= 2 * 33_300
    query = {"api-version": ["3.0"], "from": ["en"], "to": ["zh-Hant"], "textType": ["plain"]}
    assert (request.url.path, parse_qs(request.url.query)) == ("/translate", query)
    assert request.headers["Ocp-Apim-Subscription-Key"] == KEY
    assert request.headers["Ocp-Apim-Subscription-Region"] == "westeurope"
    server.requests.clear()
    with pytest.raises(cl.InputError, match="takes up to 50,000"):
        azure.translate(["new", "x" * 50_001], "en", "es")
    assert not server.requests


def test_azure_carries_slot_markers_and_text_stays_text(server):
    row = cl.Utterance(["<b>", "to", "a", "&", "b", "c"], "en")
    tags = ["O", "O", "B-x", "I-x", "I-x", "B-y"]
    new = cl.Translate(cl.AzureTranslator(endpoint=server.url), "es").augment([row], [tags])
    assert server.requests[0].body == [
        {"Text": '&lt;b&gt; to <b id="0">a &amp; b</b> <b id="1">c</b>'}
    ]
    assert "textType=html" in server.requests[0].url.query
    assert [(n, new.X[0].value(a, b)) for n, a, b in new.y[0].spans] == [
        ("x", "ao & bo"),
        ("y", "co"),
    ]


def test_chat_requests_and_odd_answers(server):
    chat = cl.ChatTranslator(f"{server.url}/v1", "m")
    assert chat.translate(list("abcdef"), "en", "pt-BR") == [f"{c}o" for c in "abcdef"]
    request = server.requests[0]
    assert (request.url.path, request.headers["Authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
    )
    assert "from English into Portuguese (Brazil)" in request.body["messages"][0]["content"]
    server.script = [(200, {}, chat_answer('<think>\nwell</think>\n"hola"\n'))]
    assert chat.translate(["hi"], "en", "es") == ["hola"]
    server.script = [(200, {}, chat_answer("so it is\n</think>\n\nadiós"))]
    assert chat.translate(["bye"], "en", "es") == ["adiós"]
    assert chat.set_params(model="n").translate(["hi"], "en", "es") == ["hio"]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([chat_answer(None)], "declined to translate"),
        ([chat_answer("<think>well")], "declined to translate"),
        ([chat_answer("la " * 99, "length")], "cut off"),
        ([chat_answer("Well,", "length")] * 2, "cut off"),
        ([chat_answer("An essay. " * 20)], "far more"),
    ],
)
def test_a_bad_answer_costs_one_text_and_is_not_kept(server, answers, message):
    chat = cl.ChatTranslator(server.url, "m", n_parallel=1)
    server.script = [(200, {}, answer) for answer in answers]
    with pytest.warns(UserWarning, match=f"{message}.* 'a'"):
        assert chat.translate(["a", "b"], "en", "es") == ["", "bo"]
    assert chat.translate(["a", "b"], "en", "es") == ["ao", "bo"]
    assert len(server.requests) == len(answers) + 2


def test_tokens_are_capped_but_a_model_may_think(server):
    server.script = [(200, {}, chat_answer("", "length"))]
    assert cl.ChatTranslator(server.url, "m").translate(["hi"], "en", "es") == ["hio"]
    cl.ChatTranslator(server.url, "m", options={"max_tokens": 5}).translate(["hi"], "en", "es")
    assert [request.body["max_tokens"] for request in server.requests] == [70, 4166, 5]


def test_fields_that_a_model_rejects_are_left_out_unless_the_user_set_them(server):
    def objection(message):
        return 400, {}, {"error": {"message": message}}

    server.script = [
        objection("no max_tokens: use max_completion_tokens"),
        objection("temperature"),
    ]
    chat = cl.ChatTranslator(server.url, "strict", n_parallel=1)
    assert chat.translate(["a", "b"], "en", "es") == ["ao", "bo"]
    fields = [request.body.keys() - {"model", "messages"} for request in server.requests]
    assert fields[2:] == [{"max_completion_tokens"}] * 2
    server.script = [objection("temperature")]
    with pytest.raises(cl.TranslationError, match="400: temperature"):
        chat.set_params(options={"temperature": 2}).translate(["a"], "en", "es")


def test_openais_key_goes_to_no_other_host(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.delenv("CROSSLU_CHAT_KEY", raising=False)
    assert cl.ChatTranslator("https://api.openai.com/v1", "m")._key() == KEY
    assert cl.ChatTranslator("https://example.org/v1", "m")._key() == ""


def test_rate_limits_and_passing_faults_are_waited_out(server, translator):
    server.script = [(429, {"Retry-After": "7"}, {}), (503, {"Retry-After": "?"}, b"busy")]
    server.script.append((500, {}, {}))
    assert translator.translate(["a"], "en", "es") == ["ao"]
    assert server.waits == [7, pytest.approx(1.125, abs=0.125), pytest.approx(2.25, abs=0.25)]


@pytest.mark.parametrize(
    ("answer", "n_requests", "message"),
    [
        (
            (401, {}, {"error": {"code": 401000, "message": f"Bad key {KEY}"}}),
            1,
            r"key \*\*\* .code 401000",
        ),
        ((429, {}, {"error": {"code": "insufficient_quota", "message": "Pay"}}), 1, "Pay"),
        ((429, {"Retry-After": "9999"}, {}), 1, "429"),
        ((307, {"Location": "/elsewhere"}, {}), 1, "307"),
        ((503, {}, b"down"), 4, "503: down"),
        ((200, {}, b"<html>"), 1, "JSON"),
        ((200, {}, []), 1, "one translation for each|no chat completion"),
    ],
)
def test_errors_name_the_cause_and_no_key(server, translator, answer, n_requests, message):
    server.script = [answer] * 9
    with pytest.raises(cl.TranslationError, match=message) as caught:
        translator.translate(["a"], "en", "es")
    assert KEY not in str(caught.value)
    assert len(server.requests) == n_requests


def test_a_dropped_connection_is_tried_three_times(server, translator):
    server.script = ["drop"] * 9
    with pytest.raises(cl.TranslationError, match="did not answer .ConnectionError"):
        translator.translate(["a"], "en", "es")
    assert len(server.requests) == 3
    assert server.waits == [pytest.approx(0.5625, abs=0.0625), pytest.approx(1.125, abs=0.125)]


def test_a_failed_run_keeps_what_it_paid_for(server):
    chat = cl.ChatTranslator(server.url, "m", n_parallel=1)
    server.script = [None, (400, {}, {})]
    with pytest.raises(cl.TranslationError):
        chat.translate(["a", "b"], "en", "es")
    assert chat.translate(["a", "b"], "en", "es") == ["ao", "bo"]
    assert len(server.requests) == 3


def test_a_loaded_model_sends_nothing_until_allowed(server, translator, tmp_path):
    model = cl.TranslateTest(cl.JointTagger(), translator, languages=["es"]).fit(*toy_corpus(8))
    cl.save(model, tmp_path / "m")
    stored = [zipfile.ZipFile(tmp_path / "m").read("model.json"), pickle.dumps(model)]
    stored += [path.read_bytes() for path in cache_folder("translations").iterdir()]
    assert not any(KEY.encode() in content for content in [*stored, repr(model).encode()])
    cl.save(cl.load(tmp_path / "m", allow_remote=True), tmp_path / "m")
    server.requests.clear()
    loaded = cl.load(tmp_path / "m")
    for use in (
        lambda: cl.parse(loaded, ["nuevo"], "es"),
        lambda: clone(loaded).fit(*toy_corpus(30, seed=1)),
        lambda: pickle.loads(pickle.dumps(loaded)).translator.translate(["x"], "en", "es"),
    ):
        with pytest.raises(cl.TranslationError, match=f"{server.url}.*allow_remote"):
            use()
    assert not server.requests
    cl.parse(cl.load(tmp_path / "m", allow_remote=True), ["uno"], "es")
    cl.parse(cl.load(tmp_path / "m", translator), ["dos"], "es")
    assert len(server.requests) == 2


def test_secrets_in_an_address_and_a_missing_key(monkeypatch, server):
    with pytest.raises(cl.InputError, match="no password"):
        cl.ChatTranslator("https://me:secret@example.org", "m")
    monkeypatch.delenv("AZURE_TRANSLATOR_KEY")
    with pytest.raises(cl.TranslationError, match="AZURE_TRANSLATOR_KEY"):
        cl.AzureTranslator(endpoint=server.url).translate(["a"], "en", "es")
