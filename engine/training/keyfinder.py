"""Fitting what is read from a melody alone, its key and its richness, to the chords that people gave it."""

import numpy as np
import torch
from sklearn.linear_model import PoissonRegressor
from torch import nn
from torch.nn import functional

from hcdmg.engine.music.chords import HAS_SEVENTH
from hcdmg.engine.music.keyfinder import by_tonic, key_evidence
from hcdmg.engine.music.melody import only_heard
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.richness import TELLING_NOTES, richness_features
from hcdmg.engine.training.passages import BEATS

WIDTH, BATCH, STEPS = 96, 256, 4000
CLOSES = 3  # times that a passage with its melody's last note counts, since users mostly bring whole tunes
CHUNK = 4096


def fit_keyfinder(passages: Array, aside: Array) -> tuple[dict[str, Array], float]:
    """The finder's tables, and how often it is right on the passages that are kept `aside`."""
    random = np.random.default_rng(0)
    keys, closed = np.array(passages["outline"]["key"]), np.array(passages["outline"]["closed"][:, -1])
    whole = np.flatnonzero((keys == keys[:, :1]).all(1))
    # Half as many again are heard only in part, as they are live.
    rows = np.concatenate([whole, whole[::2]])
    lengths = np.append(np.full(len(whole), BEATS), random.integers(4, BEATS, len(whole[::2])))
    melodies = only_heard(np.array(passages["melody"])[rows], np.arange(BEATS) < lengths[:, None])
    pulses = np.array(passages["pulse"])[rows]
    chunks = [key_evidence(melodies[at : at + CHUNK], pulses[at : at + CHUNK]) for at in range(0, len(rows), CHUNK)]
    evidence = [np.concatenate(kind, dtype=np.float32) for kind in zip(*chunks, strict=True)]
    labels = torch.from_numpy(keys[rows, 0].astype(np.int64))

    def features(chosen: Array) -> torch.Tensor:
        return torch.from_numpy(by_tonic(*(kind[chosen] for kind in evidence)))

    hidden, output = nn.Linear(features(np.arange(1)).shape[2], WIDTH), nn.Linear(WIDTH, 2, False)
    network = nn.Sequential(hidden, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(network.parameters(), 6e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    weights = np.cumsum(~aside[rows] * np.where(closed[rows] & (lengths == BEATS), CLOSES, 1))
    for _ in range(STEPS):
        chosen = np.searchsorted(weights, random.random(BATCH) * weights[-1])
        optimiser.zero_grad()
        functional.cross_entropy(network(features(chosen)).mT.flatten(1), labels[chosen]).backward()
        optimiser.step()
        schedule.step()
    tested = np.flatnonzero(aside[whole])
    right = network(features(tested)).mT.flatten(1).argmax(1) == labels[tested]
    tables = {"hidden": torch.vstack([hidden.weight.T, hidden.bias]), "output": output.weight.T}
    arrays = {f"keyfinder.{name}": table.detach().contiguous().numpy() for name, table in tables.items()}
    return arrays, float(right.float().mean())


def fit_richness(passages: Array) -> dict[str, Array]:
    rows = np.flatnonzero(passages["melody"]["onset"].sum((1, 2)) >= TELLING_NOTES)
    melody, pulse, keys = passages["melody"], passages["pulse"], passages["outline"]["key"][:, 0].astype(int)
    chunks = np.array_split(rows, len(rows) // CHUNK + 1)
    features = np.concatenate([richness_features(melody[chunk], pulse[chunk], keys[chunk]) for chunk in chunks])
    sevenths = HAS_SEVENTH[passages["band"]["chord"][rows]].mean(1)
    fitted = PoissonRegressor(alpha=1e-4, fit_intercept=False, solver="newton-cholesky")
    return {"richness": fitted.fit(features, sevenths / sevenths.mean()).coef_.astype(np.float32)}
