"""Test scores of the default models on the public corpora.

python pipelines/accuracy.py [crf] [neural] [best] [--jobs 2]
"""

import argparse
from functools import partial

import corpora
from li2018 import frame_scores
from sklearn.pipeline import make_pipeline

import crosslu as cl


def scores(data: corpora.Data, model: object) -> dict[str, float]:
    """Score intents too if the model has them."""
    if model.predict(data[0][:1])[0].intent is None:
        data = data[0], [cl.Frame(frame.tags) for frame in data[1]]
    found = frame_scores(data, model)
    names = {"error": "intent, any gold", "exact_error": "intent, exact"}
    return {names.get(k, k): (100 - v if k in names else v) / 100 for k, v in found.items()}


def experiments(part: str) -> list[tuple[str, list[str], dict]]:
    """Return the corpus, the test languages and the models of each experiment."""
    tagger = make_pipeline(cl.WindowFeatures(), cl.CRF())
    if part == "crf":
        lexical = make_pipeline(cl.WindowFeatures(preset="lexical"), cl.CRFCV())
        models = {"WindowFeatures, CRF": tagger, "JointTagger": cl.JointTagger()}
        atis = ("atis", ["en"], {"lexical, CRFCV": lexical} | models)
        return [atis, ("snips", ["en"], models), ("mit_restaurant", ["en"], models)]
    cuts = {"atis": "glove.6B.300d.atis.txt", "mit_restaurant": "glove.6B.50d.small.txt"}
    return [
        (
            c,
            ["en"],
            {
                "BLSTMCRF": cl.BLSTMCRF(),
                "with GloVe": cl.BLSTMCRF(vectors=corpora.path(f"vectors/{cut}")),
            },
        )
        for c, cut in cuts.items()
    ]


def best_on_atis() -> cl.VotingTagger:
    """Print the scores of a vote of three networks, and of each, as Li et al. count."""
    glove = partial(cl.BLSTMCRF, vectors=corpora.path("vectors/glove.6B.300d.atis.txt"))
    members = [cl.BLSTMCRF(), *(glove(max_epochs=20, random_state=seed) for seed in (1, 2))]
    vote, test = (
        cl.VotingTagger(members).fit(*corpora.load("atis", "train")),
        corpora.load("atis", "test"),
    )
    names = ["BLSTMCRF", "with GloVe, seed 1", "with GloVe, seed 2", "their vote"]
    for name, model in zip(names, [*vote.estimators_, vote], strict=True):
        found = ", ".join(f"{k} {100 * v:.2f}" for k, v in scores(test, model).items())
        print(f"atis, {name}: {found}", flush=True)
    return vote


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["crf", "neural", "best"])
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    for part in args.parts:
        if part == "best":
            best_on_atis()
            continue
        for corpus, languages, models in experiments(part):
            tests = {x: partial(scores, corpora.load(corpus, "test", x)) for x in languages}
            seeds = range(3 if part == "neural" else 1)
            result = cl.compare(
                models, corpora.load(corpus, "train"), tests, seeds, n_jobs=args.jobs
            )
            print(f"{corpus}\n\n{result}\n", flush=True)


if __name__ == "__main__":
    main()
