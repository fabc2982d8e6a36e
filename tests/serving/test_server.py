import asyncio
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from contextlib import closing, contextmanager
from datetime import datetime

import pytest
import requests
import uvicorn
from starlette.exceptions import HTTPException

import crosslu as cl
from crosslu.cli import main
from crosslu.serving import app, batcher, server
from crosslu.serving.protocol import MAX_HEADER_BYTES, BoundedProtocol
from tests.conftest import missing

ROWS = {
    "fly to oslo tomorrow": ("O O B-city@goal B-when", "travel"),
    "please fly to lima today": ("O O O B-city@goal B-when", "travel"),
    "pay 20 euros": ("O B-sum I-sum", "pay"),
}
TYPES = {"city@goal": {"OSL": ["oslo"]}, "when": "date", "sum": "money"}


@pytest.fixture(scope="module")
def model():
    y = [cl.Frame(tags.split(), intent) for tags, intent in ROWS.values()]
    return cl.ValueResolver(cl.JointTagger(), TYPES).fit(list(ROWS), y)


class Moody(cl.BaseTagger):
    """Notes its batches, waits at a gate, and fails on some words."""

    classes_ = ("O",)

    def learn(self, utterances, frames):
        self.batches, self.gate = [], threading.Event()
        self.gate.set()

    def tag(self, utterances):
        self.batches.append(len(utterances))
        self.gate.wait(10)
        for utterance in utterances:
            kinds = {"crash": KeyError, "refuse": cl.InputError, "down": cl.TranslationError}
            if kind := kinds.get(utterance.tokens[0]):
                raise kind(utterance.text)
            if utterance.tokens[0] == "warn":
                warnings.warn(utterance.text, stacklevel=1)
        return [cl.Frame(["O"] * len(u), u.lang or "none") for u in utterances]


@pytest.fixture
def moody():
    return Moody().fit(["a"], [cl.Frame(["O"], "none")])


@contextmanager
def serving(model, token=None, lang=None):
    """Yield the address of a server in a thread."""
    config = uvicorn.Config(
        app.make_app(model, lang, token, True), log_config=None, ws="none", http=BoundedProtocol
    )
    running = uvicorn.Server(config)
    with server.bind("127.0.0.1", 0) as listener:
        listener.listen()
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def url(model):
    with serving(model) as address:
        yield address


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def post(url, path="/parse", **body):
    return requests.post(url + path, json=body, timeout=20)


def test_parse_answers_as_the_library_does(url, model):
    texts, now = (
        ["Fly to Oslo tomorrow 🙂", "", "明天去北京", "pay 20 euros"],
        datetime(2022, 3, 15),
    )
    wanted = [parse.to_dict() for parse in cl.parse(model, texts, "en", now=now)]
    assert post(url, texts=texts, lang="en", now="2022-03-15T00:00:00").json() == wanted
    assert post(url, text=texts[0], now="2022-03-15T23:00:00-08:00").json() == wanted[0]
    assert wanted[0]["slots"][1]["resolved"] == "2022-03-16"
    assert (post(url, texts=[]).json(), requests.get(url + "/health").json()["status"]) == (
        [],
        "ok",
    )


def test_openapi_describes_the_answers(url):
    text = requests.get(url + "/openapi.json").text
    schemas = json.loads(text)["components"]["schemas"]
    assert {part.partition('"')[0] for part in text.split("#/components/schemas/")[1:]} == {
        *schemas
    }
    own, rasa = (post(url, path, text="pay 20 euros").json() for path in ("/parse", "/model/parse"))
    found = {"Parse": own, "Slot": own["slots"][0], "RasaParse": rasa, "Failure": post(url).json()}
    for name, value in (found | {"RasaEntity": rasa["entities"][0]}).items():
        assert {*schemas[name]["required"]} <= value.keys() <= schemas[name]["properties"].keys()


def test_the_rasa_route(url):
    def ask(text):
        return post(url, "/model/parse", text=text, message_id="7", sender_id="x").json()

    answer = ask("fly to Oslo tomorrow")
    assert answer["intent"] == answer["intent_ranking"][0]
    assert (answer["text"], answer["intent"]["name"]) == ("fly to Oslo tomorrow", "travel")
    wanted = {"entity": "city", "role": "goal", "start": 7, "end": 11, "value": "OSL"}
    assert wanted.items() <= answer["entities"][0].items()
    assert ask("pay 20 euros")["entities"][0]["value"] == "20 euros"
    assert (ask("")["intent"]["name"], ask("")["understood"]) == ("", False)
    button = ask('/inform{"city": ["Oslo", "Lima"]}')
    assert button["intent"] == {"name": "inform", "confidence": 1}
    assert [entity["value"] for entity in button["entities"]] == ["Oslo", "Lima"]
    assert ask(r'/inform{"city": "\ud800"}')["intent"]["name"] != "inform"
    refusal = post(url, "/model/parse?emulation_mode=LUIS", text="a").json()
    assert (refusal["status"], refusal["reason"], refusal["code"]) == ("failure", "BadRequest", 400)


BAD = {
    "empty": (b"", 400),
    "no JSON": (b"text=a", 400),
    "no text": (b"{}", 400),
    "both": (b'{"text": "a", "texts": []}', 400),
    "number": (b'{"text": 1}', 400),
    "misspelt": (b'{"text": "a", "language": "es"}', 400),
    "lang": (b'{"text": "a", "lang": "../x"}', 400),
    "now": (b'{"text": "a", "now": "soon"}', 400),
    "bytes": (b'{"text": "\xe9"}', 400),
    "surrogate": (rb'{"text": "\ud800"}', 400),
    "deep": (b"[" * 100_000, 400),
    "long": (json.dumps({"text": "a" * 10_001}), 413),
    "many": (json.dumps({"texts": ["a"] * 1001}), 413),
    "large": (b" " * (2 << 20), 413),
    "chunked": ([b" " * (1 << 16)] * 32, 413),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_refused(name, url):
    body, code = BAD[name]
    answer = requests.post(url + "/parse", data=iter(body) if isinstance(body, list) else body)
    assert answer.status_code == answer.json()["code"] == code


def begin(url, body, query=""):
    """Send a request but for its last byte."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=20)
    connection.request("POST", "/parse" + query, body[:-1], {"Content-Length": str(len(body))})
    return closing(connection)


def test_a_stalled_body_is_refused(url, monkeypatch):
    monkeypatch.setattr(app, "MAX_BODY_SECONDS", 0.05)
    with begin(url, b"{}") as connection:
        assert connection.getresponse().status == 408


def test_headers_without_end_are_refused(url):
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 20) as client:
        client.sendall(b"POST /parse HTTP/1.1\r\nX: ".ljust(MAX_HEADER_BYTES + 1, b"a"))
        assert client.recv(12) == b"HTTP/1.1 400"
    assert post(url, texts=["pay " * 2000] * 20).status_code == 200


def test_who_may_ask(url, moody):
    def code(address, **headers):
        return requests.post(address, json={"text": "a"}, headers=headers).status_code

    assert code(url + "/parse", Origin="http://localhost.example") == 403
    with serving(moody, "secret", "de") as own:
        for route in (own + "/parse", own + "/model/parse"):
            assert {code(route), code(route + "?token=é"), code(route, Authorization="secret")} == {
                401
            }
            assert (
                code(route + "?token=secret") == code(route, Authorization="Bearer secret") == 200
            )
        assert requests.get(own + "/health").ok
        assert post(own, "/parse?token=secret", text="a").json()["intent"] == "de"


def test_a_failure_costs_one_answer_and_logs_no_text(moody, capsys):
    with serving(moody) as url:
        codes = [
            post(url, text=f"{word} NO93").status_code for word in ("crash", "refuse", "down", "a")
        ]
        assert codes == [500, 400, 502, 200]
        assert [a.get("error") for a in post(url, texts=["a", "refuse"]).json()] == [None, "refuse"]
    logged = capsys.readouterr().err
    assert "KeyError" in logged
    assert "NO93" not in logged


def while_busy(moody, jobs):
    """Return the results of requests that arrive while the model is at work on another."""

    async def run():
        queue = batcher.Batcher(moody)
        moody.gate.clear()
        first = asyncio.create_task(queue.parse(["first"], None))
        while not moody.batches:
            await asyncio.sleep(0.001)
        others = asyncio.gather(*(queue.parse(*job) for job in jobs), return_exceptions=True)
        await asyncio.sleep(0.1)
        moody.gate.set()
        results = (await first, await others)[1]
        assert await queue.parse(["last"], None)
        return [
            r.status_code if isinstance(r, HTTPException) else (r[0].text, r[0].intent)
            for r in results
        ]

    return asyncio.run(run())


def test_concurrent_requests_share_a_batch(moody):
    jobs = [(f"text {k}", "de" if k % 3 else "es") for k in range(30)]
    assert while_busy(moody, [([text], lang) for text, lang in jobs]) == jobs
    assert moody.batches == [1, 10, 20, 1]


def test_a_crash_spares_the_rest_of_its_batch(moody):
    assert while_busy(moody, [(["crash"], "de"), (["a"], "de")]) == [500, ("a", "de")]


@pytest.mark.parametrize(
    ("limit", "value", "n_served"),
    [("MAX_WAITING_TEXTS", 3, 2), ("MAX_WAITING_CHARACTERS", 6, 1), ("MAX_WAIT_SECONDS", 0.09, 0)],
)
def test_load_is_shed(limit, value, n_served, moody, monkeypatch):
    monkeypatch.setattr(batcher, limit, value)
    assert while_busy(moody, [(["a"], "de")] * 4) == [("a", "de")] * n_served + [503] * (
        4 - n_served
    )


SCRIPT = """
import crosslu as cl
from crosslu.cli import main
from tests.serving.test_server import Moody
cl.load = lambda path, allow_remote: Moody().fit(["a"], [cl.Frame(["O"], "none")])
main(["serve", "model", "--port", "0"])
"""


@pytest.mark.slow
def test_the_command_logs_no_text_and_finishes_its_requests(request):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": request.config.rootpath}
    environment = os.environ | {"CROSSLU_TOKEN": "secret"}
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT], **pipes, env=environment, text=True
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert post(url, text="NO93").status_code == 401
            body = b'{"text": "warn NO93"}'
            with begin(url, body, "?token=secret") as connection:
                assert requests.get(url + "/health").ok
                process.send_signal(signal.SIGTERM)
                time.sleep(0.5)
                connection.send(body[-1:])
                assert json.load(connection.getresponse())["text"] == "warn NO93"
            assert process.wait(20) == 0
        finally:
            process.kill()
        logged = process.stdout.read()
    assert "UserWarning" in logged
    assert "NO93" not in logged
    assert "secret" not in logged


def test_the_command_says_why_it_cannot_start(monkeypatch, capsys):
    def error(port):
        with pytest.raises(SystemExit, match="1"):
            main(["serve", "absent", "--port", str(port)])
        return capsys.readouterr().err

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Give another --host or --port" in error(taken.getsockname()[1])
    monkeypatch.setenv("CROSSLU_TOKEN", "")
    assert "CROSSLU_TOKEN is empty" in error(0)


def test_warming_up_reaches_each_language():
    class Noting(cl.Translator):
        def translate(self, texts, source, target):
            sources.add(source)
            return [f"x {text}" for text in texts]

    sources = set()
    model = cl.TranslateTest(cl.JointTagger(), Noting(), primary="en", languages=["es", "de"])
    model.fit(["to oslo"], [["O", "B-city"]])
    sources.clear()
    server.warm_up(model, None)
    assert sources == {"es", "de"}
    with pytest.raises(cl.InputError, match="not for fr"):
        server.warm_up(model, "fr")


@pytest.mark.slow
def test_the_page_in_a_browser(model, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        missing("Chromium is missing: apt-get install chromium")
    with serving(model, "secret") as url, sync_playwright() as playwright:
        page, events = playwright.chromium.launch(executable_path=program).new_page(), []
        page.on("pageerror", lambda error: events.append(error))
        page.on("request", lambda request: events.append(request.url))
        page.goto(url)
        text = "🙂 <img src=x> please fly to Oslo tomorrow"
        page.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")
        page.get_by_label("Token").fill("secret")
        page.get_by_role("button").click()
        page.wait_for_selector("mark")
        assert page.text_content("#marked") == text
        assert page.locator("mark").all_text_contents()[-2:] == ["Oslo", "tomorrow"]
        assert page.locator("#intents td").first.text_content() == "travel"
        assert '"OSL"' in page.text_content("#slots")
        assert events == [url + "/", url + "/parse", url + "/parse"]
        page.screenshot(path=tmp_path / "wide.png")
        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(color_scheme="dark")
        page.screenshot(path=tmp_path / "narrow.png")
        assert page.locator("#unfamiliar").is_hidden() == cl.parse(model, [text])[0].understood
        assert page.locator("html").evaluate("e => e.scrollWidth") <= 360
        page.get_by_label("Message").fill("?!")
        page.keyboard.press("Enter")
        page.wait_for_selector("#unfamiliar")
