import numpy as np
import pytest

from crosslu.chain import Chain
from crosslu.core.tags import find_spans, respell
from crosslu.tagger.decoder import Decoder
from tests.oracle import Enumerated

BIO = ["B-a", "I-a", "O", "B-b", "I-c"]


@pytest.mark.parametrize("scale", [1, 50])
@pytest.mark.parametrize(
    ("labels", "constrain"), [(BIO, True), (BIO, False), (["O", "B-a", "I-a", "E-a", "S-a"], True)]
)
def test_probabilities_of_paths_and_spans_equal_enumeration(labels, constrain, scale):
    rng, lengths = np.random.default_rng(0), [4, 0, 1, 2, 3, 4]
    transitions, start, end, scores = (
        (rng.normal(size=shape) * scale).astype(np.float32) for shape in ((5, 5), 5, 5, (14, 5))
    )
    decoder, offsets = (
        Decoder(labels, Chain(transitions, start, end), constrain),
        np.cumsum([0, *lengths]),
    )
    for n in (1, 8):
        for row, hypotheses in enumerate(decoder.hypotheses(scores, offsets, n, range(6))):
            truth = Enumerated(scores[offsets[row] : offsets[row + 1]], transitions, start, end)
            paths = [[labels[k] for k in path] for path in truth.paths]
            is_valid = [not constrain or path == respell(path, decoder.scheme) for path in paths]
            totals = np.where(is_valid, truth.totals, -np.inf)
            chances = np.exp(totals - np.logaddexp.reduce(totals))
            assert [h.probability for h in hypotheses] == pytest.approx(
                sorted(chances[is_valid])[::-1][:n], abs=1e-5
            )
            for hypothesis in hypotheses:
                assert hypothesis.probability == pytest.approx(
                    chances[paths.index(list(hypothesis.frame.tags))], abs=1e-5
                )
                expected = [
                    chances[[span in find_spans(path) for path in paths]].sum()
                    for span in hypothesis.frame.spans
                ]
                assert list(hypothesis.span_confidences) == pytest.approx(expected, abs=1e-5)
