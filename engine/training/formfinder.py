"""Fitting the form finder's network to the bars of whole songs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from hcdmg.engine.music.barfeatures import PHRASE_BARS, VIEWS, bar_inputs
from hcdmg.engine.music.formfinder import HEADS, LONGEST_READ, run_network
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.sectionnames import NAMES
from hcdmg.engine.training.songs import Song

WIDTH, SEEN, LAYERS = 88, 16, 3
STEPS = 7000
SONGS_A_STEP = 9, 2, 1  # of all songs, of those with phrase labels, and of those with markers
EXCERPTS, EXCERPT_BARS = 0.2, (16, 24, 32, 48)  # users also bring a verse and a chorus, not only whole songs
LEVEL_WEIGHT, SHAPE_WEIGHT, NAME_WEIGHT = 2.0, 1.5, 0.5  # beside the other cross-entropies


def example(song: Song, random: np.random.Generator | None = None) -> tuple[Array, Array, Array]:
    """The network's two inputs and its labels, for the melody's bars or at `random` for some sections of them."""
    first, last = song.sung.start, song.sung.stop
    if random and random.random() < EXCERPTS:
        starts = first + np.flatnonzero(np.fmax(song.labels["section"], song.labels["phrase"])[song.sung] > 0)
        first = int(random.choice(starts)) if len(starts) else first
        last = min(first + int(random.choice(EXCERPT_BARS)), last)
    last = min(last, first + LONGEST_READ)
    rows, labels = slice(song.grid.first_beat(first), song.grid.first_beat(last)), song.labels[first:last].copy()
    labels["level"] -= labels["level"].mean()
    return *bar_inputs(song.melody[rows], song.grid.cut(rows.start, rows.stop)), labels


def fit_network(songs: Sequence[Song], phrased: Sequence[Song], marked: Sequence[Song], steps: int) -> list[Array]:
    """The tables that `run_network` takes. Each song teaches only the heads that it has labels for."""
    random, features = np.random.default_rng(0), example(songs[0])[0].shape[1]
    shapes = (
        (features + 1, WIDTH),
        (LAYERS, WIDTH, SEEN),
        (LAYERS, WIDTH + 1, WIDTH),
        (LAYERS, VIEWS * SEEN, WIDTH),
        (WIDTH + 1, len(HEADS) + len(NAMES)),
    )
    weights = [torch.tensor(random.normal(0, 0.5 / shape[-2] ** 0.5, shape), dtype=torch.float32) for shape in shapes]
    optimiser = torch.optim.AdamW([table.requires_grad_() for table in weights], weight_decay=0.15)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.05)
    rarity = _rarity_of_names(marked)
    for _ in range(steps):
        optimiser.zero_grad()
        for group, count in zip((songs, phrased, marked), SONGS_A_STEP, strict=True):
            for number in random.integers(len(group), size=count):
                *inputs, labels = example(group[number], random)
                torch.autograd.backward(_loss(run_network(weights, *map(torch.from_numpy, inputs)), labels, rarity))
        torch.nn.utils.clip_grad_norm_(weights, 10)
        optimiser.step()
        schedule.step()
    return [table.detach().numpy() for table in weights]


def _rarity_of_names(marked: Sequence[Song]) -> torch.Tensor:
    """Unweighted, every sung section would be called a verse or a chorus."""
    names = np.concatenate([song.labels["name"] for song in marked])
    return torch.from_numpy(np.bincount(names[names >= 0].astype(int), minlength=len(NAMES)) + 1).float() ** -0.5


def _level_loss(guess: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """Its size, and its shape from phrase to phrase: by size alone, the few songs that drop out wholly count most."""
    by_phrase = functional.avg_pool1d(torch.stack([guess, truth]), min(PHRASE_BARS, len(truth)), 1)
    ours, theirs = by_phrase - by_phrase.mean(1, keepdim=True)
    shape: torch.Tensor = (ours * theirs).mean() / (
        (ours.square().mean() + 1e-3) * (theirs.square().mean() + 1e-3)
    ).sqrt()
    return LEVEL_WEIGHT * functional.smooth_l1_loss(guess, truth, beta=0.3) - SHAPE_WEIGHT * shape


def _loss(scores: torch.Tensor, labels: Array, rarity: torch.Tensor) -> torch.Tensor:
    loss = torch.zeros(())
    for column, head in enumerate(HEADS):
        truth = torch.from_numpy(labels[head].copy())
        if truth.isnan().any():
            continue
        if head == "level":
            loss = loss + _level_loss(scores[:, column], truth)
        else:
            loss = loss + functional.binary_cross_entropy_with_logits(scores[:, column], truth)
    if (named := labels["name"] >= 0).any():
        truth = torch.from_numpy(labels["name"][named].astype(np.int64))
        loss = loss + NAME_WEIGHT * functional.cross_entropy(
            scores[torch.from_numpy(named), len(HEADS) :], truth, rarity
        )
    return loss
