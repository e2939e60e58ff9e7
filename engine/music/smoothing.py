"""The smoothest tempo that a player's notes allow, once it is known on which beats they lie."""

import numpy as np

from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.pulsefilter import FILTER, corrected, log_density, predicted, started

WANDERS = np.array([0, 0.003, 0.006, 0.01, 0.02])  # the first is a player who keeps strict time
STRICT_BONUS = 3.0  # log odds, since one tempo is of more use in a DAW than a map that barely moves
FIRST_DOUBT = 0.05  # of the period


def beat_times(beats: Array, times: Array, periods: Array, begins: Array) -> Array:
    """The time of each whole beat from 0 to past the last note. The pulse starts anew at each note that `begins`."""
    firsts = np.flatnonzero(begins)
    stretches = zip(*(np.split(own, firsts[1:]) for own in (beats, times, periods)), strict=True)
    states = np.concatenate([_smoothed(own, when, float(np.median(period[:16]))) for own, when, period in stretches])
    distinct = np.diff(beats, prepend=-1) > 1e-6
    return _between(np.arange(np.floor(beats[-1]) + 2), beats[distinct], *states[distinct].T)


def _smoothed(beats: Array, times: Array, period: float) -> Array:
    """Each note's time and period, by Rauch, Tung and Striebel's smoother, with the wander that fits best."""
    steps = np.diff(beats)
    before, after = np.zeros((2, len(beats), len(WANDERS)), FILTER)
    after[0] = started(times[0], np.full(len(WANDERS), period), FIRST_DOUBT, WANDERS)
    for note, step in enumerate(steps.tolist(), 1):
        before[note] = predicted(after[note - 1], step)
        after[note] = corrected(before[note], times[note])
    before = before[1:]
    fits = log_density(times[1:, None] - before["time"], before["time_variance"] + before["scatter"]).sum(0)
    best = (fits + STRICT_BONUS * (WANDERS == 0)).argmax()
    (expected, spread_before), (states, spread_after) = _as_matrices(before[:, best]), _as_matrices(after[:, best])
    moves = np.eye(2) + steps[:, None, None] * np.eye(2, k=1)
    gains = np.linalg.solve(spread_before, moves @ spread_after[:-1]).mT
    for note in reversed(range(len(steps))):
        states[note] += gains[note] @ (states[note + 1] - expected[note])
    return states


def _as_matrices(pulse: Array) -> tuple[Array, Array]:
    spread = [pulse[name] for name in ("time_variance", "covariance", "covariance", "period_variance")]
    return np.stack([pulse["time"], pulse["period"]], 1), np.stack(spread, 1).reshape(-1, 2, 2)


def _between(wanted: Array, beats: Array, times: Array, periods: Array) -> Array:
    """A cubic from note to note, so that the tempo glides through a rest. Beyond the ends it holds."""
    inside = wanted.clip(beats[0], beats[-1])
    found = np.interp(inside, beats, times) + (wanted - inside) * np.interp(wanted, beats, periods)
    if len(beats) > 1:
        left = (np.searchsorted(beats, inside, "right") - 1).clip(max=len(beats) - 2)
        span = np.diff(beats)[left]
        share, mean = (inside - beats[left]) / span, np.diff(times)[left] / span
        found += (
            span * share * (1 - share) * ((periods[left] - mean) * (1 - share) - (periods[left + 1] - mean) * share)
        )
    return np.asarray(found[0] + np.append(0, np.diff(found).clip(periods.min() / 2).cumsum()))
