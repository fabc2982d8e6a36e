"""``crosslu inspect --label-errors``."""

from typing import Any

from crosslu.cli import flags, recipes
from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.corpora.marks import write_marks
from crosslu.corpora.reader import Corpus
from crosslu.corpora.spans import pieces_of
from crosslu.labelling.label_errors import find_label_errors


def show_label_errors(corpus: Corpus, top: int, as_json: bool) -> None:
    """Print the likeliest mistakes of a corpus, as the default model sees them."""
    model = recipes.with_lists(recipes.make_model("crf"), [corpus])
    suspects = find_label_errors(model, corpus.X, corpus.y)
    records = [
        {
            "row": suspect.row,
            "place": corpus.place(suspect.row),
            "score": round(suspect.score, 2),
            "given": _written(corpus.X[suspect.row], suspect.given),
            "suggested": _written(corpus.X[suspect.row], suspect.suggested),
        }
        for suspect in suspects[:top]
    ]
    if as_json:
        print(flags.json_line({"n_suspects": len(suspects), "suspects": records}))
        return
    print(f"The model doubts {len(suspects):,} of {len(corpus.X):,} rows. Likeliest first:")
    for record in records:
        print(f"\n{record['place']}", *(_line(record, k) for k in ("given", "suggested")), sep="\n")


def _written(utterance: Utterance, frame: Frame) -> dict[str, str | None]:
    return {"intent": frame.intent, "text": write_marks(pieces_of(utterance, frame))}


def _line(record: dict[str, Any], name: str) -> str:
    shown = (flags.json_line(part) for part in record[name].values() if part is not None)
    return f"  {name:<10}{'  '.join(shown)}"
