import multiprocessing
import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import crosslu as cl
from crosslu.cli.demo_run import RECORDING, data_file
from crosslu.mt import apertium_programs, apertium_stream
from crosslu.mt.apertium_programs import Programs
from crosslu.utils.cache import keeping_text
from tests.conftest import missing

# "near", "till" and "thanks" upset the tagger; unknown words show it.
UPSETTING = ["a bar near me", "wait till six", "thanks"]
TEXTS = UPSETTING + [f"should i {verb} a zorp" for verb in ("wear", "book", "order")]


def translate(texts, source="en", target="es"):
    if target not in cl.ApertiumTranslator().languages(source):
        missing("apt-get install apertium-eng-spa apertium-eng-cat apertium-hbs-eng")
    with keeping_text(False):
        return cl.ApertiumTranslator().translate(texts, source, target)


def pids():
    parts = [part for mode in apertium_stream._running.values() for part in mode.parts]
    return {part._process.pid for part in parts if part._process}


def test_a_missing_apertium_names_the_install_command(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(cl.TranslationError, match="apt-get install apertium"):
        cl.ApertiumTranslator().translate(["a"], "en", "es")


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("echo broken >&2", "broken"),
        ("sleep 9", "version 3.8"),
        (r"printf '\0'; cat", "one answer for each"),
    ],
)
def test_programs_that_fail_hang_or_lose_step(monkeypatch, stage, message):
    monkeypatch.setattr(apertium_programs, "_PATIENCE", 0.5 if "sleep" in stage else 60)
    with pytest.raises(cl.TranslationError, match=message):
        Programs("test", [stage], os.environ).run([b"a"])


def test_more_text_than_a_pipe_holds():
    programs, streams = Programs("test", ["cat", "cat"], os.environ), [b"x" * 99] * 30_000
    assert programs.run(streams) == streams
    assert programs.run([b"y"]) == [b"y"]
    programs.stop()


@pytest.mark.usefixtures("apertium")
class TestInstalled:
    def test_one_clean_output_for_each_input(self):
        odd = "1/2 [3] ^4$ <5> @6 #7 *8 \\ {9}"
        pairs = {
            "the red": "el rojo",
            "house": "casa",
            "": "",
            "The\ndog": "El perro",
            "zzyzx on monday": "zzyzx el lunes",
            odd: odd,
            "x" * 9000: "x" * 9000,
            "cat\0": "gato",
        }
        assert translate(list(pairs)) == list(pairs.values())

    @pytest.mark.parametrize("target", ["es", "ca", "hr"])
    def test_neither_order_nor_earlier_calls_change_anything(self, target):
        texts = [text for text, _ in cl.TableTranslator(data_file(RECORDING)).pairs("en", "es")]
        texts = texts[::4] + TEXTS
        expected = dict(zip(texts, translate(texts, "en", target), strict=True))
        random.Random(0).shuffle(texts)
        assert translate(texts, "en", target) == [expected[text] for text in texts]
        assert all(translate([text], "en", target) == [expected[text]] for text in TEXTS * 2)

    def test_the_programs_stay_and_come_back_if_they_die(self):
        translate(["the house"])
        before = pids()
        assert (translate(["the dog"]), pids()) == (["el perro"], before)
        for pid in before:
            os.killpg(pid, signal.SIGKILL)
        assert translate(["the cat"]) == ["el gato"]

    def test_threads_and_forks_get_their_own_answers(self):
        texts = [f"{text} {k}" for k in range(5) for text in TEXTS]
        rows, expected = [[text] for text in texts], [[text] for text in translate(texts)]
        with ThreadPoolExecutor(4) as threads:
            here = threads.map(translate, rows * 2)
            with multiprocessing.get_context("fork").Pool(2) as forks:
                assert forks.map_async(translate, rows).get(120) == expected
            assert list(here) == expected * 2

    @pytest.mark.parametrize("code", ["hr", "sr", "sr-Latn", "bs"])
    def test_serbo_croatian_leaks_no_marks_and_keeps_the_users(self, code):
        texts = ["turn off the light", "i want to sleep", "c# #4"]
        with keeping_text(False):
            outputs = cl.ApertiumTranslator().translate(texts, "en", code)
        assert [output.count("#") for output in outputs] == [0, 0, 2]
        assert translate(["sutra", "сутра"], code, "en") == ["tomorrow"] * 2

    @pytest.mark.parametrize(
        ("target", "message"), [("zh", "no pair from en to zh .*en to es"), ("sr-Cyrl", "Latin")]
    )
    def test_a_missing_pair_names_the_other_ways(self, target, message):
        with pytest.raises(cl.TranslationError, match=f"{message}.*--translator none"):
            cl.ApertiumTranslator().translate(["a"], "en", target)
