"""The tables of the form: the finder's network, and what is counted in the corpus beside it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hcdmg.engine.music.formfinder import HEADS, NETWORK, run_network, steady_rise
from hcdmg.engine.music.groove import ROWS
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import LONGEST_SECTION
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.sectionnames import NAMES
from hcdmg.engine.training.corpus import Source
from hcdmg.engine.training.formfinder import STEPS, example, fit_network
from hcdmg.engine.training.labelling import FEWEST_EXAMPLES
from hcdmg.engine.training.screening import each_source
from hcdmg.engine.training.songs import Song, measure_song, phrased_songs

LENGTH_WEIGHT = 0.15  # of a phrase length's rarity; the network's scores hold most of it already
CALIBRATED_ON = 2000  # songs


def fit_form(folder: Path, sources: Sequence[Source], picker: MelodyPicker, jobs: int) -> dict[str, Array]:
    """Nothing if the folder has too few songs with phrase labels, or with markers that name their sections."""
    if len(phrased := phrased_songs(folder, tested=False)) < FEWEST_EXAMPLES:
        return {}
    trained_on = [source for source in sources if not source.held_out]
    songs = [song for song in each_source(partial(measure_song, picker), trained_on, "Measuring songs", jobs) if song]
    return form_tables(songs, phrased) if sum(song.is_marked for song in songs) >= FEWEST_EXAMPLES else {}


def form_tables(songs: Sequence[Song], phrased: Sequence[Song], steps: int = STEPS) -> dict[str, Array]:
    """Those of `FormFinder` and of `Dynamics`."""
    marked = [song for song in songs if song.is_marked]
    network = fit_network(songs, phrased, marked, steps)
    tables = dict(zip(NETWORK, network, strict=True)) | _calibration(network, songs[:: len(songs) // CALIBRATED_ON + 1])
    tables |= {"phrase_prices": _phrase_prices(phrased), "name_energies": _name_energies(marked)} | _dynamics(songs)
    return {f"form.{name}": np.asarray(table, np.float32) for name, table in tables.items()}


def _calibration(network: Sequence[Array], songs: Sequence[Song]) -> dict[str, Array]:
    fills, fill_scores, spreads = [], [], []
    for song in songs:
        features, views, labels = example(song)
        scores = dict(zip(HEADS, run_network(network, features, views).T, strict=False))
        fills.append(labels["fill"] > 0)
        fill_scores.append(scores["fill"])
        levels = labels["level"], scores["level"]
        spreads.append([_energies(level - steady_rise(level), labels).std() for level in levels])
    order = np.argsort(-(ranked := np.concatenate(fill_scores)))
    hits = np.concatenate(fills)[order].cumsum()
    f_scores = 2 * hits / (hits[-1] + np.arange(1, len(hits) + 1))
    theirs, ours = np.median(spreads, 0)
    return {"fill_from": ranked[order[f_scores.argmax()]], "energy_scale": theirs / ours}


def _energies(level: Array, labels: Array) -> Array:
    """For each bar, the mean of `level` in its section, above that of the song."""
    section = np.cumsum(labels["section"]).astype(int)
    return np.asarray((np.bincount(section, level) / np.bincount(section).clip(1))[section] - level.mean())


def _phrase_prices(phrased: Sequence[Song]) -> Array:
    lengths = np.concatenate([np.diff(np.flatnonzero(song.labels["phrase"])) for song in phrased])
    counts = np.bincount(lengths, minlength=LONGEST_SECTION + 1)[: LONGEST_SECTION + 1] + 1
    return np.asarray(LENGTH_WEIGHT * np.log(counts.max() / counts))


def _name_energies(marked: Sequence[Song]) -> Array:
    """Medians, since count-ins and fades are far quieter than what is meant by an intro or an outro."""
    names = np.concatenate([song.labels["name"] for song in marked])
    levels = np.concatenate([song.labels["level"] - song.labels["level"][song.sung].mean() for song in marked])
    return np.array([np.median(levels[names == name]) if name in names else 0 for name in range(len(NAMES))])


def _dynamics(songs: Sequence[Song]) -> dict[str, Array]:
    """Each song's onsets in its weaker sections and in its stronger ones, against what an even spread would give.

    People also add players, which a band of four cannot. Its loudness makes up for whatever its onsets leave over.
    """
    found, even, energies, bars = np.ones((2, ROWS, 2)), np.ones((2, ROWS, 2)), np.zeros(2), np.zeros(2)
    for song in songs:
        labels, onsets = song.labels[song.sung], song.onsets[song.sung]
        energy = _energies(labels["level"], labels)
        for side, own in enumerate((energy <= 0, energy > 0)):
            found[side] += onsets[own].sum(0)
            even[side] += onsets.mean(0) * own.sum()
            energies[side] += energy[own].sum()
            bars[side] += own.sum()

    def slope(ratios: Array) -> Array:
        return np.asarray(np.log2(ratios[1] / ratios[0]) / np.diff(energies / bars))

    return {"onsets": slope(found / even), "loudness": 1 - slope(found.sum((1, 2)) / even.sum((1, 2)))}
