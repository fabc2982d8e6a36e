import pickle
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import crosslu as cl
from crosslu.mt.base import CachedTranslator
from crosslu.utils.cache import cache_folder, keeping_text


class Shouting(CachedTranslator):
    _batch_size = 2

    def __init__(self, asked, suffix=""):
        self.asked, self.suffix = asked, suffix

    def _identity(self, source, target):
        return self.suffix

    def _run(self, texts, source, target):
        if "stop" in texts:
            raise KeyboardInterrupt
        self.asked += texts
        return [text.upper() + self.suffix for text in texts]


def test_each_text_is_translated_once_for_each_engine_and_pair():
    asked, texts = [], ["a  b", "", "c", "a b\n", "d"]
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: Shouting(asked).translate(texts, "en-US", "es"), range(4))
        )
    assert results == [["A B", "", "C", "A B", "D"]] * 4
    assert asked == ["a b", "c", "d"]
    assert Shouting(asked, "!").translate(["c"], "en", "es") == ["C!"]
    Shouting(asked).translate(["c"], "en", "de")
    assert asked[3:] == ["c", "c"]
    assert not any(
        path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
        for path in cache_folder("translations").iterdir()
    )


def test_an_interrupted_run_keeps_its_finished_batches():
    asked = []
    with pytest.raises(KeyboardInterrupt):
        Shouting(asked).translate(["a", "b", "stop"], "en", "es")
    assert Shouting(asked).translate(["a", "b", "c"], "en", "es") == ["A", "B", "C"]
    assert asked == ["a", "b", "c"]


def test_a_damaged_cache_is_named_and_the_work_goes_on():
    Shouting([]).translate(["a"], "en", "es")
    path = next(cache_folder("translations").glob("*.sqlite"))
    path.write_text("damaged" * 100)
    with pytest.warns(UserWarning, match=path.name):
        assert Shouting([]).translate(["a"], "en", "es") == ["A"]


def test_a_cache_that_cannot_be_written_stops_nothing(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CROSSLU_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="Going on without the translation cache") as caught:
        assert Shouting([]).translate(list("abcde"), "en", "es") == list("ABCDE")
    assert len(caught) == 1


def test_the_outermost_block_decides_whether_text_is_kept():
    with keeping_text(False), keeping_text(True):
        assert Shouting([]).translate(["a"], "en", "es") == ["A"]
    assert not cache_folder("translations").exists()
    asked = []
    with keeping_text(True), keeping_text(False):
        Shouting(asked).translate(["a"], "en", "es")
    Shouting(asked).translate(["a"], "en", "es")
    assert asked == ["a"]


@pytest.mark.parametrize(
    "content",
    [
        'source\ttarget\ttext\ttranslation\nen\tes\tyes, "no"\tsí, "no"\n',
        '\ufeffMy table\r\n\r\nEN;ES-MX\r\n"yes, ""no""";"sí, ""no"""\r\n;\r\n',
        'id,en,es\n1, "yes, ""no""","sí, ""no"""',
        '{"source": "en", "target": "es", "text": "yes, \\"no\\"", '
        '"translation": "sí, \\"no\\""}\n\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "t").write_bytes(content.encode())
    table = pickle.loads(pickle.dumps(cl.TableTranslator(tmp_path / "t")))
    (tmp_path / "t").unlink()
    assert table.translate(['yes, "no"', 'Yes , " no "', " "], "en", "es") == [
        'sí, "no"',
        'sí, "no"',
        "",
    ]
    with pytest.raises(cl.TranslationError, match="of 'maybe'"):
        table.translate(["maybe"], "en", "es")
    with pytest.raises(cl.TranslationError, match="from en to de"):
        table.translate(["maybe"], "en", "de")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"hello\thola\n", "no header"),
        (b"en,es\nyes, sir,si\n", "line 2: 3 cells"),
        (b'en,es\n"a,b\nc,d\n', "quotes"),
        (b"en,es\nyes,s\xed", "UTF-8"),
        (b"{}\n", "line 1"),
    ],
)
def test_bad_tables(tmp_path, content, message):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(cl.InputError, match=message):
        cl.TableTranslator(tmp_path / "t").translate(["a"], "en", "es")


@pytest.mark.parametrize(
    ("content", "text", "target"),
    [
        ("en,es\nwake me at 7,a las 7", "wake me at 8", "es"),
        ("en,es\n25 timers,25 relojes", "2 5 timers", "es"),
        ("source,target,text,translation\nen,es,a,b\nen,es,wake me,", "wake me", "es"),
        ("en,zh-CN\ntrain,火车", "train", "zh-TW"),
    ],
)
def test_a_table_gives_no_other_texts_translation(tmp_path, content, text, target):
    (tmp_path / "t").write_text(content, "utf-8")
    with pytest.raises(cl.TranslationError, match="has no translation"):
        cl.TableTranslator(tmp_path / "t").translate([text], "en", target)
