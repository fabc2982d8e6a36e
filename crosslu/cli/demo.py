"""``crosslu demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from crosslu.cli import flags


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="The report's folder; by default in the cache.")
    ] = None,
    neural: Annotated[bool, Option(help="Compare a BLSTM-CRF too, if torch is there.")] = True,
    as_json: flags.AsJson = False,
) -> None:
    """Port a small English model to Spanish and compare it, with nothing to download.

    Example: crosslu demo
    """
    from crosslu.cli.demo_run import run_demo
    from crosslu.evaluation.comparison import write_report
    from crosslu.utils.cache import cache_folder
    from crosslu.utils.optional import is_installed

    summary, result = run_demo(neural=neural)
    page = write_report(result, output or cache_folder("demo"))
    if as_json:
        print(flags.json_line(summary | {"report": str(page)}))
        return
    sizes, trip = summary["utterances"], summary["round_trip"]
    print(
        f"Trained just now on {sizes['train']} English utterances, and on none in Spanish.\n"
        "The corpus is model-written and model-labelled. Its translations are recorded from\n"
        "Apertium, so that the demo runs without it; all else is computed.\n\n"
        f"The round trip through Spanish kept {trip['n_kept']} rows, at BLEU {trip['bleu']:.3f}."
    )
    for parse in summary["parses"]:
        print(f"\n{parse['text']}\n  intent: {parse['intent']} ({parse['confidence']:.2f})")
        for slot in parse["slots"]:
            print(f"  {slot['name']}: {slot['value']} ({slot['confidence']:.2f})")
    print(f"\nThose answers are the vote's, which is the default. Beside the others:\n\n{result}")
    if neural and not is_installed("torch"):
        print('To compare a BLSTM-CRF too, run pip install ".[neural]".')
    print(f"\nReport: {page}")
