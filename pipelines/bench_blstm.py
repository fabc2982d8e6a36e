"""Time BLSTMCRF on ATIS beside the same model in plain padded PyTorch with pytorch-crf.

    python pipelines/bench_blstm.py [--device cuda] [--threads 1]

Both have the paper's sizes, optimiser and batch of 20. The plain model's batches are made before
the clock starts; our prediction is timed from tokens to frames.
"""

import argparse
import statistics

import corpora
import torch
import torchcrf
from timing import seconds
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import crosslu as cl


class Plain(nn.Module):
    """CharCNN-BLSTM-CRF with attention, as it is usually written."""

    def __init__(self, n_words: int, n_characters: int, n_tags: int, n_intents: int) -> None:
        super().__init__()
        self.words, self.characters = nn.Embedding(n_words, 100), nn.Embedding(n_characters, 100)
        self.filters, self.dropout = nn.Conv1d(100, 30, 3, padding=1), nn.Dropout(0.5)
        self.lstm = nn.LSTM(130, 200, batch_first=True, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(400, 100), nn.Tanh(), nn.Linear(100, 1))
        self.tags, self.intents = nn.Linear(400, n_tags), nn.Linear(400, n_intents)
        self.crf = torchcrf.CRF(n_tags, batch_first=True)

    def forward(self, words: Tensor, characters: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.dropout(self.characters(characters.flatten(0, 1))).transpose(1, 2)
        spelled = self.filters(embedded).max(2)[0].tanh().view(*words.shape, -1)
        states = self.lstm(self.dropout(torch.cat([self.words(words), spelled], 2)))[0]
        states = self.dropout(states)
        weights = self.attention(states).masked_fill(words[..., None] == 0, -1e9).softmax(1)
        return self.tags(states), self.intents((weights * states).sum(1))


def plain_batches(data: corpora.Data, size: int, numbers: list[dict], device: str) -> list:
    """Return padded words, characters, tags and intents, numbered from 1."""

    def number(kind: int, items: object) -> Tensor:
        return torch.tensor([numbers[kind].setdefault(x, len(numbers[kind]) + 1) for x in items])

    batches, order = [], torch.randperm(len(data[0]), generator=torch.Generator().manual_seed(0))
    for rows in order.split(size):
        X, y = ([side[row] for row in rows] for side in data)
        words = pad_sequence([number(0, u.tokens) for u in X], True)
        flat = pad_sequence([number(1, token) for u in X for token in u.tokens], True)
        characters = flat.new_zeros(*words.shape, flat.shape[1])
        characters[words != 0] = flat
        tags = pad_sequence([number(2, f.tags) - 1 for f in y], True)
        batch = words, characters, tags, number(3, [f.intent for f in y]) - 1
        batches.append([part.to(device) for part in batch])
    return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    data, numbers = corpora.load("atis", "train"), [{}, {}, {}, {}]
    batches = {size: plain_batches(data, size, numbers, args.device) for size in (20, 256)}
    sizes = [len(kind) + extra for kind, extra in zip(numbers, (1, 1, 0, 0), strict=True)]
    plain = Plain(*sizes).to(args.device)
    optimizer = torch.optim.SGD(plain.parameters(), 0.015, 0.9)

    def plain_epoch(some: list) -> None:
        for words, characters, tags, intents in some:
            emissions, scores = plain(words, characters)
            loss = nn.functional.cross_entropy(scores, intents)
            loss = loss - plain.crf(emissions, tags, words != 0, "mean")
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(plain.parameters(), 5)
            optimizer.step()

    @torch.inference_mode()
    def plain_predict(size: int) -> None:
        for words, characters, _, _ in batches[size]:
            emissions, scores = plain.eval()(words, characters)
            plain.crf.decode(emissions, words != 0)
            scores.argmax(1).tolist()

    ours = cl.BLSTMCRF(preset="paper", max_epochs=5, validation_fraction=0, device=args.device)
    epochs = [epoch["seconds"] for epoch in ours.fit(*data).history_]
    plain_epoch(batches[20][:30])
    rows = {
        "Epoch": (
            seconds(lambda: plain_epoch(batches[20]), 0, args.device),
            statistics.median(epochs),
        ),
        f"Predicting {len(data[0]):,} rows": (
            min(seconds(lambda size=size: plain_predict(size), 0, args.device) for size in batches),
            seconds(lambda: ours.predict(data[0]), 2, args.device),
        ),
    }
    print(torch.cuda.get_device_name() if args.device == "cuda" else f"CPU threads: {args.threads}")
    print("| What | Plain, s | Ours, s | Ratio |\n|---|---|---|---|")
    for name, (theirs, mine) in rows.items():
        print(f"| {name} | {theirs:.2f} | {mine:.3f} | {theirs / mine:.1f}x |")
    print(f"Our first epoch, which compiles and captures, took {epochs[0]:.1f} s.")


if __name__ == "__main__":
    main()
