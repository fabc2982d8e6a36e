import itertools

import numpy as np
import pytest

import crosslu as cl
from crosslu.align import embeddings
from crosslu.align.matching import METHODS
from crosslu.hub.pieces import Pieces
from crosslu.hub.pretrained import Pretrained
from tests.toy import toy_corpus

SOURCES, TARGETS = ([list(u.tokens) + ["zq"] for u in toy_corpus(25, seed)[0]] for seed in (0, 1))


@pytest.mark.parametrize(("token_type", "distortion"), [("bpe", 0.0), ("word", 0.0), ("bpe", 0.5)])
def test_the_links_are_simaligns(tiny_encoder, token_type, distortion):
    from simalign import SentenceAligner

    peer = SentenceAligner(tiny_encoder, token_type, distortion, "aimfr", layer=1)
    expected = list(map(peer.get_word_aligns, SOURCES, TARGETS, strict=False))
    for method in METHODS:
        ours = cl.SimAligner(tiny_encoder, method, 1, token_type, distortion, 0, "float32")
        assert ours.align(SOURCES, TARGETS) == [links[method] for links in expected]


def test_the_matching_is_the_best_of_all():
    rng = np.random.default_rng(0)
    for height, width in [(1, 1), (1, 3), (3, 3), (3, 5)]:
        alike = rng.random((height, width))
        best = max(
            alike[range(height), p].sum() for p in itertools.permutations(range(width), height)
        )
        assert alike[METHODS["mwmf"](alike)].sum() == pytest.approx(best)


def test_empty_invisible_and_long_input(tiny_encoder):
    aligner = cl.SimAligner(tiny_encoder, layer=2)
    long = [token for tokens in SOURCES for token in tokens]
    odd = ["\u200b", "oslo", "", "[SEP]", "x" * 9000, "\ud800", "lima"]
    pairs = [([], []), (["oslo"], []), (odd, ["lima", "oslo"]), (long, long), (["oslo"], ["oslo"])]
    links = aligner.align(*zip(*pairs, strict=True))
    assert links[:2] == [[], []]
    assert {(1, 1), (6, 0)} <= set(links[2])
    assert {i for i, _ in links[3][-20:]} >= {len(long) - 1}
    assert links[2:] == [aligner.align([s], [t])[0] for s, t in pairs[2:]]
    with pytest.raises(cl.InputError, match="has 2 layers"):
        cl.SimAligner(tiny_encoder).align([["a"]], [["a"]])


def test_a_gpu_without_its_libraries_gives_way_to_the_cpu(tiny_encoder, monkeypatch):
    import ctranslate2

    def encoder(folder, device, real=ctranslate2.Encoder, **options):
        if device == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found")
        return real(folder, device, **options)

    expected = cl.SimAligner(tiny_encoder, layer=1, device="cpu").align(SOURCES, TARGETS)
    embeddings._encoder.cache_clear()
    monkeypatch.setattr(ctranslate2, "Encoder", encoder)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    assert cl.SimAligner(tiny_encoder, layer=1).align(SOURCES, TARGETS) == expected
    with pytest.raises(cl.InputError, match="cannot run on 'cuda' here: Library libcublas"):
        cl.SimAligner(tiny_encoder, layer=1, device="cuda").align(SOURCES, TARGETS)


@pytest.mark.parametrize("n", [0, 1, 29, 30, 31, 48, 49, 200])
def test_windows_count_each_piece_once(tiny_encoder, n):
    windows = Pieces.of(Pretrained.find(tiny_encoder, "test")).windows([[k] for k in range(n)])
    assert [piece for w in windows for piece in w.pieces[w.first : w.stop]] == list(range(n))
    assert max(len(w.pieces) for w in windows) <= 32


@pytest.mark.slow
def test_a_real_encoder_aligns_across_languages(pretrained):
    aligner = cl.SimAligner(
        pretrained("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    )
    (links,) = aligner.align([["the", "red", "house"]], [["la", "casa", "roja"]])
    assert links == [(0, 0), (1, 2), (2, 1)]
