"""Fitting the two models that read a corpus: the melody picker and the chord CRF."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from hcdmg.engine.errors import UserError
from hcdmg.engine.model.crf import Crf
from hcdmg.engine.music import chords
from hcdmg.engine.music.crf import BY_TRANSITION, ChordCrf, observation, strength
from hcdmg.engine.music.keys import chroma_and_bass, spell_notes
from hcdmg.engine.music.notes import Array, mean, sustained
from hcdmg.engine.music.picker import named_melodies, track_features
from hcdmg.engine.training.corpus import Source, chord_symbols, read_source

FEWEST_EXAMPLES = 100  # with fewer labelled files, the base model's listener is kept
TEST_EVERY = 5


@dataclass(frozen=True, eq=False)
class NamedTracks:
    features: Array
    is_melody: Array


@dataclass(frozen=True, eq=False)
class LabelledChords:
    chroma: Array
    bass: Array
    pulse: Array
    chords: Array
    accompanied: bool  # a lead sheet's lone melody teaches transitions only


def find_labels(source: Source) -> NamedTracks | LabelledChords | None:
    try:
        piece = read_source(source)
    except UserError:
        return None
    if symbols := chord_symbols(piece):
        grid = piece.grid()
        labels = spell_notes(symbols.notes, grid)
        chroma, bass = chroma_and_bass(sustained(piece.tracks[0].notes), grid)
        kept = labels >= 0
        return LabelledChords(
            chroma[kept], bass[kept], grid.pulse[kept], labels[kept], not named_melodies(piece.tracks)
        )
    pitched = [track for track in piece.tracks if not track.is_drum]
    named = named_melodies(pitched)
    if not named or len(pitched) < 2:
        return None
    return NamedTracks(track_features(pitched), np.isin(np.arange(len(pitched)), named))


def fit_picker(examples: Sequence[NamedTracks]) -> tuple[dict[str, Array], float]:
    """The picker's tables, and how often it is right on the last fifth of the files, which it does not see."""
    width = max(len(example.is_melody) for example in examples)
    features = torch.zeros(len(examples), width, examples[0].features.shape[1])
    exists, is_melody = torch.zeros(2, len(examples), width, dtype=torch.bool)
    for index, example in enumerate(examples):
        count = len(example.is_melody)
        features[index, :count] = torch.from_numpy(example.features)
        exists[index, :count], is_melody[index, :count] = True, torch.from_numpy(example.is_melody)
    hidden, output = nn.Linear(features.shape[2], 64), nn.Linear(64, 1, bias=False)
    network = nn.Sequential(nn.Dropout(0.1), hidden, nn.ReLU(), nn.Dropout(0.2), output)
    optimiser = torch.optim.AdamW(network.parameters(), 4e-3, weight_decay=0.1)
    fitted = len(examples) - len(examples) // TEST_EVERY

    def scores(rows: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = network(features[rows])[..., 0].masked_fill(~exists[rows], -1e4).log_softmax(1)
        return result

    for _ in range(800):
        rows = torch.randint(fitted, (96,))
        optimiser.zero_grad()
        (-scores(rows).masked_fill(~is_melody[rows], -1e4).logsumexp(1).mean()).backward()
        optimiser.step()
    network.eval()
    rows = torch.arange(fitted, len(examples))
    tables = {"hidden": hidden.weight.T, "bias": hidden.bias, "output": output.weight[0]}
    arrays = {f"picker.{name}": table.detach().contiguous().numpy() for name, table in tables.items()}
    return arrays, float(is_melody[rows, scores(rows).argmax(1)].float().mean())


def fit_crf(model: Crf, examples: Sequence[LabelledChords], steps: int = 150) -> dict[str, float]:
    """Fit on four songs in five, and score the labels on the others."""
    tested = [example for example in examples[::TEST_EVERY] if example.accompanied]
    fitted = [example for example in examples if example not in tested]
    counts = np.full(model.transition_counts.shape, 0.5, np.float32)
    for example in fitted:
        run = example.chords[chords.changes(example.chords)]
        np.add.at(counts, tuple(index[run[:-1], run[1:]] for index in np.broadcast_arrays(*BY_TRANSITION)), 1)
    model.transition_counts.copy_(torch.from_numpy(counts))
    accompanied = [example for example in fitted if example.accompanied]
    observed = torch.from_numpy(np.concatenate([observation(song.chroma, song.bass) for song in accompanied]))
    strengths = torch.from_numpy(np.concatenate([strength(song.pulse) for song in accompanied]))
    labels = torch.from_numpy(np.concatenate([song.chords for song in accompanied]))
    optimiser = torch.optim.Adam(model.parameters(), 0.08)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randint(len(labels) - 48, (32, 1)) + torch.arange(48)
        optimiser.zero_grad()
        model.loss(observed[rows], strengths[rows], labels[rows]).backward()
        optimiser.step()
        schedule.step()
    decoder = ChordCrf.from_tables(model.arrays())
    found = np.concatenate([decoder.label(song.chroma, song.bass, song.pulse)[0] for song in tested])
    truth = np.concatenate([song.chords for song in tested])
    return {"songs": len(tested), "chord": mean(found == truth), "root": mean(found % 12 == truth % 12)}
