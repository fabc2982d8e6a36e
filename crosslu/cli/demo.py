"""``crosslu demo``."""

from crosslu.cli import shared


def demo(as_json: shared.AsJson = False) -> None:
    """Port a small English model to Spanish, with nothing to download.

    Example: crosslu demo
    """
    from crosslu.demo import run_demo

    result = run_demo()
    if as_json:
        print(shared.json_line(result))
        return
    sizes, trip = result["utterances"], result["round_trip"]
    print(
        f"Trained just now on {sizes['train']} English utterances, and on none in Spanish.\n"
        "The corpus is model-written and model-labelled. Its translations are recorded from\n"
        "Apertium, so that the demo runs without it; all else is computed.\n\n"
        f"The round trip through Spanish kept {trip['n_kept']} rows, at BLEU {trip['bleu']:.2f}.\n"
    )
    print(" " * 14 + f"Spanish ({sizes['es']})".rjust(20) + f"English ({sizes['en']})".rjust(20))
    print(f"{'Training':<14}" + f"{'slot F1':>12}{'intent':>8}" * 2)
    for name, scores in result["scores"].items():
        cells = [f"{s['slot_f1']:>12.3f}{s['intent_accuracy']:>8.3f}" for s in scores.values()]
        print(f"{name:<14}" + "".join(cells))
    for parse in result["parses"]:
        print(f"\n{parse['text']}\n  intent: {parse['intent']} ({parse['confidence']:.2f})")
        for slot in parse["slots"]:
            print(f"  {slot['name']}: {slot['value']} ({slot['confidence']:.2f})")
