"""Reading the chords that the user plays: in any voicing, as blocks, broken, or as bass and chord in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise, takewhile

import numpy as np

from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.keys import estimate_scale, scale_tones
from hcdmg.engine.music.melody import LEGATO_OVERLAP
from hcdmg.engine.music.notes import EARLY, Array, in_order
from hcdmg.engine.music.symbols import EXTENSIONS, INTERVALS, SYMBOL, Symbol

LOWEST_KEY = 21  # of a piano; what lies below switches articulations
ROLLED = 0.12  # quarter notes between the notes of one strike
# What a reading costs. A note outside the chord costs 1.
FOREIGN_BASS, INVERSION, EXTENDED, OUT_OF_KEY = 0.6, 0.15, 0.02, 0.01
NO_ROOT, NO_THIRD, NO_FIFTH, NO_OTHER = 1.2, 0.7, 0.2, 0.9
# What a way to divide a bar costs, on top of its readings.
NEW_FIGURE, WITHIN_FIGURE, EXTRA_TONE, TOO_FEW_TONES = 0.1, 0.45, 0.3, 0.5


def _omission(intervals: tuple[int, ...], interval: int) -> float:
    """Shells leave out the fifth. A suspended chord is not one without it."""
    has_third = 3 in intervals or 4 in intervals
    usual = {0: NO_ROOT, 3: NO_THIRD, 4: NO_THIRD, 7: NO_FIFTH if has_third or 10 in intervals else NO_OTHER}
    return usual.get(interval, NO_OTHER) * (interval in intervals)


# The rarer qualities can be typed. Among played notes they would only explain a passing note away.
_READ = list(takewhile(lambda quality: quality != "5", INTERVALS))
_CANDIDATES = [(root, quality) for quality in _READ for root in range(12)]
_OMISSIONS = np.array(
    [[_omission(INTERVALS[quality], (tone - root) % 12) for tone in range(12)] for root, quality in _CANDIDATES]
)
_ROOTS = np.array([root for root, _ in _CANDIDATES])
_IS_EXTENDED = np.array([quality in EXTENSIONS for _, quality in _CANDIDATES])


@dataclass(frozen=True)
class Strike:
    beat: int
    pitches: tuple[int, ...]  # rising, with those that are still held
    is_block: bool  # it states a chord on its own
    held_until: float


def read_chords(notes: Array, melody: Array, grid: Grid, until_next: bool = False) -> Array:
    """A symbol for each beat. A chord lasts while it is held or to the end of its bar, or else `until_next`.

    Where a chord has no third, the scale of `notes` and `melody` gives it one.
    """
    symbols = np.full(len(grid), np.array(Symbol(), SYMBOL))
    notes = in_order(notes[notes["pitch"] >= LOWEST_KEY])
    scale = int(estimate_scale(np.bincount(np.append(notes["pitch"], melody["pitch"]) % 12, minlength=12)))
    strikes = [strike for strike in _strikes(notes, grid) if strike.beat < len(grid)]
    strikes = strikes[max(sum(strike.beat < 0 for strike in strikes) - 1, 0) :]
    for bar, own in groupby(strikes, lambda strike: -1 if strike.beat < 0 else int(grid.bar[strike.beat])):
        for span in _divide(list(own), scale):
            first, held_until = max(span[0].beat, 0), max(strike.held_until for strike in span)
            held_to = int(np.searchsorted(grid.edges, held_until - LEGATO_OVERLAP))
            last = len(grid) if until_next else max(grid.first_beat(bar + 1), held_to)
            # A stab on the second beat, after a rest, is the backbeat of its bar's chord.
            is_backbeat = first == grid.first_beat(bar) + 1 and span[0].held_until < grid.edges[first + 1]
            first -= is_backbeat and not until_next and symbols["chord"][first - 1] < 0
            symbols[first:last] = _reading(_pitch_classes(span), _bass(span) % 12, scale)[1]
    return symbols


def _strikes(notes: Array, grid: Grid) -> Iterator[Strike]:
    rows, heads = notes.tolist(), np.flatnonzero(np.diff(notes["start"], prepend=-np.inf) > ROLLED).tolist()
    times = np.append(notes["start"][heads], np.inf)
    beats = (np.searchsorted(grid.edges, times + EARLY, "right") - 1).tolist()
    held: list[tuple[int, float, float]] = []  # pitch, release of the key, and release of the pedal
    before = Strike(-2, (), False, 0)
    for index, (head, tail) in enumerate(pairwise([*heads, len(rows)])):
        time, beat = times[index], beats[index]
        struck = [(pitch, start + length, start + length + pedal) for start, length, pitch, _, pedal in rows[head:tail]]
        is_full, lowest = len({note[0] % 12 for note in struck}) >= 3, min(struck)[0]
        # A whole new chord hides what only the pedal holds, except a bass.
        held = [note for note in held if note[1 if is_full and note[0] >= lowest else 2] > time + LEGATO_OVERLAP]
        is_tied_on = before.is_block and len(held) >= 2
        held = [*{note[0]: note for note in (*held, *struck)}.values()]
        pitches, held_until = tuple(sorted(note[0] for note in held)), max(note[2] for note in held)
        is_chord = len({pitch % 12 for pitch in pitches}) >= 3 and (len(struck) > 1 or is_tied_on)
        stands_alone = times[index + 1] - time >= 2 - EARLY and beat - before.beat >= 2
        if is_chord and 0 <= beat < len(grid):
            middle, end = grid.edges[beat : beat + 2].mean(), grid.edges[beat + 1]
            is_early = time > middle - EARLY and min(note[2] for note in struck) > end + LEGATO_OVERLAP
            if not is_early and before.is_block and before.beat == beat:
                continue  # a beat has one chord
            beat += bool(is_early)
        yield (before := Strike(max(beat, before.beat), pitches, bool(is_chord or stands_alone), held_until))


def _divide(strikes: list[Strike], scale: int) -> list[list[Strike]]:
    """The cheapest way to cut one bar's strikes into chords, between beats."""
    cuts = [index for index, strike in enumerate(strikes) if not index or strike.beat != strikes[index - 1].beat]
    best: dict[int, tuple[float, list[list[Strike]]]] = {0: (0.0, [])}
    for last in [*cuts[1:], len(strikes)]:
        options = []
        for first in (cut for cut in cuts if cut < last):
            span = strikes[first:last]
            if span[0].beat == span[-1].beat or not _holds_a_change(span):
                tones = _pitch_classes(span)
                cost = best[first][0] + _reading(tones, _bass(span) % 12, scale)[0]
                cost += EXTRA_TONE * max(len(tones) - 3, 0) * len(span) / len(strikes)
                cost += TOO_FEW_TONES * (len(tones) < 3)
                cost += NEW_FIGURE if not first or _opens_figure(strikes, first) else WITHIN_FIGURE
                options.append((cost, [*best[first][1], span]))
        best[last] = min(options, key=lambda option: option[0])
    return best[len(strikes)][1]


def _holds_a_change(span: Sequence[Strike]) -> bool:
    """Whether two blocks differ. A chord after its bass, or repeated without it, is no change."""
    first, *others = [strike for strike in span if strike.is_block] or span[:1]
    tones = _pitch_classes([first])
    for other in others:
        one_hand = len(other.pitches) < len(first.pitches) and other.pitches[0] > first.pitches[0] + 7
        new_bass = first is span[0] and (other.pitches[0] - first.pitches[0]) % 12
        own = _pitch_classes([other])
        completes = len(tones) < 3 <= len(own) and tones < own
        if not completes and (not own <= tones if one_hand else new_bass or own != tones):
            return True
        first, tones = (other, own) if completes else (first, tones)
    return False


def _opens_figure(strikes: Sequence[Strike], index: int) -> bool:
    """Whether the bar's broken chord starts over here, from the bass or in the same shape, and with new notes."""
    if _pitch_classes(strikes[index:]) <= _pitch_classes(strikes[:index]):
        return False
    line = np.array([strike.pitches[0] for strike in strikes])
    steps = np.sign(np.diff(line)).tolist()
    shape = steps[: min(index - 1, 3)]
    runs_on = len(set(steps[:index])) == 1
    same_shape = steps[index : index + len(shape)] == shape and line[index] - line[0] < 12 and not runs_on
    return bool(same_shape or (steps[0] > 0 and steps[index - 1 : index + 1] == [-1, 1]))


def _pitch_classes(span: Sequence[Strike]) -> frozenset[int]:
    return frozenset(pitch % 12 for strike in span for pitch in strike.pitches)


def _bass(span: Sequence[Strike]) -> int:
    """The lowest note, except that a bass which alternates between chords is named by its first."""
    first, lowest = span[0].pitches[0], min(strike.pitches[0] for strike in span)
    return first if first - lowest <= 7 and any(len(strike.pitches) > 1 for strike in span[1:]) else lowest


@cache
def _reading(tones: frozenset[int], bass: int, scale: int) -> tuple[float, Symbol]:
    """The symbol that fits these pitch classes best, and how badly."""
    played = np.isin(np.arange(12), list(tones))
    misfit = _OMISSIONS @ ~played + (_OMISSIONS == 0) @ (played * np.where(np.arange(12) == bass, FOREIGN_BASS, 1))
    foreign = (_OMISSIONS > 0) @ (~played * ~scale_tones(scale)).astype(float)
    best = int(np.argmin(misfit + INVERSION * (bass != _ROOTS) + EXTENDED * _IS_EXTENDED + OUT_OF_KEY * foreign))
    root, quality = _CANDIDATES[best]
    if quality in ("add9", "madd9") and (bass - root) % 12 == 2:
        quality = EXTENSIONS[quality].plain  # F/G, as it is written
    return float(misfit[best]), Symbol.of(root, quality, bass)
