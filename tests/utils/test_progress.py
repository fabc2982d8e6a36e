from itertools import count

import crosslu as cl
from crosslu.utils import progress


def test_a_log_gets_a_line_now_and_then(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", count().__next__)
    for enabled in (False, True):
        with cl.show_progress(enabled), progress.task("Counting", 4000) as advance:
            for _ in range(40):
                advance(100, note="well")
    assert capsys.readouterr().err.splitlines() == [
        "[0:02] Counting: 200 of 4,000 (well)",
        "[0:17] Counting: 1,700 of 4,000 (well)",
        "[0:32] Counting: 3,200 of 4,000 (well)",
    ]
