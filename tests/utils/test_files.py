import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import crosslu as cl
from crosslu.utils.files import replacing
from tests.toy import toy_corpus


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="needs files without a name")
def test_a_killed_save_leaves_nothing_behind(tmp_path):
    (tmp_path / "a").write_text("old")
    script = (
        "import os, sys; from crosslu.utils.files import replacing\n"
        "with replacing(sys.argv[1]) as file:\n"
        "    file.write(b'new'); file.flush(); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "a"])
    assert (done.returncode, contents(tmp_path)) == (-signal.SIGKILL, {"a": b"old"})


@pytest.mark.parametrize("is_nameless", [True, False])
def test_a_file_keeps_its_permissions(tmp_path, monkeypatch, is_nameless):
    if not is_nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "a").touch(0o600)
    with replacing(tmp_path / "a") as file:
        file.write(b"new")
    assert (contents(tmp_path), (tmp_path / "a").stat().st_mode & 0o777) == ({"a": b"new"}, 0o600)


@pytest.mark.parametrize(
    ("owner", "step", "count"),
    [*((os, "fsync", n) for n in range(3)), *((Path, "replace", n) for n in range(6))],
)
def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch, owner, step, count):
    X, y = toy_corpus(10)
    cl.save_corpus(tmp_path, X, y, "folder")
    before, real, calls = contents(tmp_path), getattr(owner, step), iter(range(99))

    def failing(*arguments):
        if next(calls) == count:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, step, failing)
    with pytest.raises(cl.InputError, match="No space"):
        cl.save_corpus(tmp_path, X[::-1], y[::-1], "folder")
    assert contents(tmp_path) == before
    cl.save_corpus(tmp_path, X[::-1], y[::-1], "folder")
    assert (cl.load_corpus(tmp_path)[1], len(contents(tmp_path))) == (y[::-1], 3)
