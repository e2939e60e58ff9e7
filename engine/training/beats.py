"""Fitting the beat model to melodies of the corpus, played as if without a click."""

from collections.abc import Sequence

import numpy as np
import torch
from rich.progress import track
from torch import nn
from torch.nn import functional

from hcdmg.engine.music.beatmodel import BIN, FIRST_POSITION, LONGEST_GAP, PERIODS, POSITIONS
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.onsets import note_features
from hcdmg.engine.training.barred import Barred, with_waltzes_as_jigs
from hcdmg.engine.training.muon import Muon
from hcdmg.engine.training.performing import performed

READ, WIDTH = 96, 144
NOTES, MELODIES, RIVALS = 56, 20, 3  # an excerpt's notes; excerpts a step; wrong tempos for each
WARM_UP, RATE = 50, 0.008
# Users bring more waltzes and jigs than the corpus has.
METRE_SHARES = {(4, False): 0.72, (3, False): 0.12, (2, False): 0.04, (2, True): 0.12}
CONFUSED = np.log([2, 3 / 2, 4 / 3, 3])  # ratios of tempo
ABSENT = -100


class Network(nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.reading, self.lstm = nn.Linear(features, READ), nn.LSTM(READ, WIDTH)
        self.output = nn.Linear(WIDTH, POSITIONS)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.output(self.lstm(self.reading(features).relu())[0])
        return scores

    def tables(self) -> dict[str, Array]:
        own = {name: table.detach() for name, table in self.named_parameters()}
        offsets = own["lstm.bias_ih_l0"] + own["lstm.bias_hh_l0"]
        gates = torch.vstack([own["lstm.weight_ih_l0"].T, own["lstm.weight_hh_l0"].T, offsets])
        layers = {name: torch.vstack([own[f"{name}.weight"].T, own[f"{name}.bias"]]) for name in ("reading", "output")}
        layers["gates"] = gates * torch.tensor([0.5, 0.5, 1, 0.5]).repeat_interleave(WIDTH)
        return {name: table.numpy() for name, table in layers.items()}


def is_known(melody: Barred) -> bool:
    return _bar(melody) in FIRST_POSITION


def _bar(melody: Barred) -> tuple[int, bool]:
    """A bar of 12/8 is two of 6/8."""
    return (2 if melody.compound and melody.beats == 4 else melody.beats), melody.compound


def fit_beat_model(melodies: Sequence[Barred], steps: int) -> dict[str, Array]:
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    melodies = with_waltzes_as_jigs(melodies)
    chances = _chances(melodies)
    network = Network(_example(melodies[0], random)[0].shape[2])
    matrices = [network.reading.weight, *(table for table in network.lstm.parameters() if table.ndim == 2)]
    others = [table for table in network.parameters() if all(table is not own for own in matrices)]
    optimisers = Muon([{"params": matrices}], torch.float32), torch.optim.AdamW(others)
    batches = random.choice(len(melodies), (steps, MELODIES), p=chances)
    for step, chosen in enumerate(track(batches, "Fitting the beat model")):
        examples = zip(*(_example(melodies[number], random) for number in chosen), strict=True)
        features, positions, weights = (torch.from_numpy(np.stack(own, 1)) for own in examples)
        scores = network(features.flatten(1, 2)).unflatten(1, (MELODIES, -1)) + weights[..., None]
        network.zero_grad()
        torch.autograd.backward(functional.cross_entropy(scores.flatten(2).flatten(0, 1), positions.flatten()))
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / WARM_UP, 1 - step / steps)
            optimiser.step()
    return {name: table.astype(np.float16) for name, table in (network.tables() | _counted(melodies)).items()}


def _chances(melodies: Sequence[Barred]) -> Array:
    """How often each is drawn. Long melodies and large genres repeat themselves, and count for less."""
    genres = np.array([melody.source.genre for melody in melodies])
    weights = np.sqrt([len(melody.notes) for melody in melodies] / np.bincount(genres)[genres] ** 0.8)
    for bar, share in METRE_SHARES.items():
        own = np.array([_bar(melody) == bar for melody in melodies])
        weights[own] *= share / max(weights[own].sum(), 1)
    return np.asarray(weights / weights.sum())


def _positions(melody: Barred, slots: Array) -> Array:
    bar = _bar(melody)
    return np.asarray(FIRST_POSITION[bar] + slots % (bar[0] * SLOTS))


def _example(melody: Barred, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Features at the true tempo and at some others, the true positions, and for how many tempos each one stands."""
    onsets, slots, period = performed(melody, NOTES, random)
    distance = np.abs(np.log(PERIODS / period))
    odds = (distance > 1.4 * BIN) * (1 + 4 * (np.abs(distance[:, None] - CONFUSED).min(1) < BIN / 2))
    rivals = random.choice(len(PERIODS), RIVALS, p=odds / odds.sum())
    periods = np.append(period * np.exp(random.uniform(-BIN, BIN) / 2), PERIODS[rivals])
    missing = NOTES - len(onsets)
    features = np.pad(note_features(onsets, periods), ((0, missing), (0, 0), (0, 0)))
    positions = np.pad(_positions(melody, slots), (0, missing), constant_values=ABSENT)
    return features, positions, np.append(0, np.log(odds.sum() / odds[rivals] / RIVALS)).astype(np.float32)[None]


def _counted(melodies: Sequence[Barred]) -> dict[str, Array]:
    """Gaps are counted by the slot in the beat alone. By the bar they would tell of each metre's usual genre."""
    gaps, notes = np.full((2, SLOTS, LONGEST_GAP + 1), 0.5), np.full(POSITIONS, 0.5)
    for melody in melodies:
        np.add.at(
            gaps[int(melody.compound)], (melody.slots[:-1] % SLOTS, np.diff(melody.slots).clip(max=LONGEST_GAP)), 1
        )
        np.add.at(notes, _positions(melody, melody.slots), 1)
    position = np.arange(POSITIONS)
    gaps = gaps[(position >= FIRST_POSITION[2, True]).astype(int), position % SLOTS]
    shares = np.concatenate([own / own.sum() for own in np.split(notes, list(FIRST_POSITION.values())[1:])])
    return {"gaps": np.log(gaps / gaps.sum(1, keepdims=True)), "shares": np.log(shares)}
