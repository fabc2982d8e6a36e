import gzip

import pytest

from crosslu import InputError
from crosslu.neural.blstm.vectors import read_vectors

GLOVE = "the 1 2\nOslo 3 4\n. . . 0 0\noslo 9 9\nno\u00a0break 5 6\nrare 7 8\n"
EXPECTED = {"the": [1, 2], "oslo": [3, 4], "no\u00a0break": [5, 6]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("glove.txt.gz", gzip.compress(GLOVE.encode(), mtime=0)),
        ("fasttext.vec", ("6 2\n" + GLOVE.replace("\n", " \n")).encode()),
        ("windows.txt", ("\n" + GLOVE + "\n").replace("\n", "\r\n").encode()),
        ("marked.txt", GLOVE.rstrip().encode("utf-8-sig")),
    ],
)
def test_formats(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    vectors = read_vectors(tmp_path / name, str.lower, {"oslo"}, 2)
    assert {word: vector.tolist() for word, vector in vectors.items()} == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nb 3\n", "line 2: 1 numbers, not 2"),
        (b"a 1 2\nb 3 4 5\n", "line 2: more than the 2 numbers"),
        (b"a 1 2\nb 3 x\n", "line 2: wanted a word"),
        (b"a nan 2\n", "line 1: wanted a word"),
        (b"3 2\na 1 2\n", "cut short: it has 1 of 3"),
        (b"1 2\na \x00\x00\x80?\x00\x00\x00@", "word2vec text files"),
        (b"other 1 2\n", "no vector for any training word"),
        (b"", "line 1"),
    ],
)
def test_malformed_files(tmp_path, content, message):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v", str, {"a"}, 5)
