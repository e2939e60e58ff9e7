"""Simulated playing: a melody of the corpus at a tempo that wanders, with loose timing and some slips."""

import numpy as np

from hcdmg.engine.music.beatmodel import TEMPOS
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.notes import Array, ends
from hcdmg.engine.music.onsets import make_onsets
from hcdmg.engine.training.barred import Barred

FROM_THE_START, FROM_A_PHRASE = 0.2, 0.5  # shares of the excerpts; the others are cut at a bar line
MOST_WANDER, MOST_SCATTER = 0.012, 0.03  # of the tempo from beat to beat; seconds
JIG_TEMPOS = 55, 130  # the corpus's 6/8 is mostly slow songs


def performed(melody: Barred, count: int, random: np.random.Generator) -> tuple[Array, Array, float]:
    """An excerpt of up to `count` onsets, the slot of each, and the usual length of a beat in seconds."""
    first = _first_note(melody, count, random)
    notes, slots = melody.notes[first : first + count], melody.slots[first : first + count]
    if random.random() < 0.15:
        played = random.random(len(notes)) > 0.05
        notes, slots = notes[played], slots[played]
    period = 60 / _tempo(melody, random)
    beats = np.arange(np.floor(notes["start"][0]), ends(notes).max() + 2)
    wander = np.cumsum(random.normal(0, random.uniform(0, MOST_WANDER), len(beats)))
    seconds = np.cumsum(period * np.exp((wander - wander.mean()).clip(-0.1, 0.1)))
    start, end = (np.interp(own, beats, seconds) for own in (notes["start"], ends(notes)))
    held = (end - start) * random.uniform(random.uniform(0.5, 1), 1.05, len(notes))
    start += random.normal(0, max(random.uniform(-0.2, 1), 0) * MOST_SCATTER, len(notes))
    pitch = notes["pitch"] + random.integers(-2, 3, len(notes)) * (random.random(len(notes)) < 0.01)
    velocity = notes["velocity"] * (random.random() < 0.7) + random.normal(0, random.choice([0, 0, 6]), len(notes))
    onsets, order = make_onsets(start, start + held, pitch, velocity), np.argsort(start)
    return onsets, slots[order[np.searchsorted(start[order], onsets["time"])]], period


def _first_note(melody: Barred, count: int, random: np.random.Generator) -> int:
    kind, gaps = random.random(), np.diff(melody.slots[: max(len(melody.slots) - count // 2, 2)])
    if kind < FROM_THE_START or (melody.opens and len(melody.slots) < count):
        return 0
    if kind < FROM_THE_START + FROM_A_PHRASE:
        starts = np.flatnonzero(gaps >= 2 * SLOTS)
    else:
        starts = np.flatnonzero(np.diff(melody.slots[: len(gaps) + 1] // (melody.beats * SLOTS)))
    return int(random.choice(starts)) + 1 if len(starts) else 0


def _tempo(melody: Barred, random: np.random.Generator) -> float:
    tempo = melody.tempo * np.exp(random.normal(0, 0.1))
    if melody.compound and random.random() < 0.5:
        tempo = random.uniform(*JIG_TEMPOS)
    return float(np.clip(tempo, TEMPOS[0], TEMPOS[-1]))
