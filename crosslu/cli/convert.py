"""``crosslu convert``."""

import sys
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import crosslu
from crosslu.cli import flags
from crosslu.utils.files import user_path


@flags.reads_corpora
def convert(
    corpus: flags.CorpusPath,
    output: Annotated[Path, Argument(metavar="OUTPUT", help="The file or folder to write.")],
    to: Annotated[str, Option(help="The format to write; by default the suffix tells.")] = "auto",
    allow_loss: flags.AllowLoss = False,
    lang: flags.Lang = None,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Write a corpus in another format.

    Example: crosslu convert nlu.yml train.conll
    """
    from crosslu.corpora.splits import locate

    flags.refuse_to_overwrite(output, [locate(user_path(corpus), lang, reading)])
    data = flags.read(corpus, lang, reading, one_split=not allow_loss)
    left_out = [*data.unread, *(f"the list {name}" for name in data.gazetteers)]
    left_out += ["the synonyms"] * bool(data.synonyms) + ["the patterns"] * bool(data.patterns)
    if left_out := left_out + ["the splits"] * (len(data.splits) > 1):
        warnings.warn(f"Not carried over: {', '.join(left_out)}.", stacklevel=1)
    crosslu.save_corpus(output, data.X, data.y, to, allow_loss=allow_loss)
    print(f"Wrote {len(data.X):,} utterances to {output}.", file=sys.stderr)
