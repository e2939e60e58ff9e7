"""A Kalman filter of a player's pulse: when the latest note was due, and how long a beat is."""

import numpy as np

from hcdmg.engine.music.notes import Array

# In seconds. `scatter` is the variance of the notes around the pulse, and is learned as they come. `wander` is by what
# share the period changes in a beat.
FILTER = np.dtype(
    [(name, "f8") for name in ("time", "period", "time_variance", "covariance", "period_variance", "scatter", "wander")]
)
SLIP = 1.5  # times the wander, by which the pulse also moves without a change of tempo
USUAL_SCATTER, LEAST_SCATTER = 0.025, 0.018
SCATTER_MEMORY = 12  # notes
TAILS = 20  # degrees of freedom


def started(time: float, periods: Array, doubt: float, wander: Array | float) -> Array:
    """`doubt` is a share of the period."""
    pulse = np.zeros(len(periods), FILTER)
    pulse["time"], pulse["period"], pulse["period_variance"] = time, periods, (doubt * periods) ** 2
    pulse["time_variance"] = pulse["scatter"] = USUAL_SCATTER**2
    pulse["wander"] = wander
    return pulse


def predicted(pulse: Array, beats: Array | float) -> Array:
    later, period, spread = pulse.copy(), pulse["period"], pulse["period_variance"]
    wander = np.square(pulse["wander"] * period) * beats
    later["time"] += beats * period
    later["time_variance"] += beats * (2 * pulse["covariance"] + beats * (spread + wander / 3)) + SLIP**2 * wander
    later["covariance"] += beats * (spread + wander / 2)
    later["period_variance"] += wander
    return later


def corrected(pulse: Array, time: float) -> Array:
    """After a note at `time`. One that is far off counts for less."""
    after, error, doubt = pulse.copy(), time - pulse["time"], pulse["time_variance"] + pulse["scatter"]
    surprise = error**2 / doubt
    spread = pulse["time_variance"] + pulse["scatter"] * np.maximum(surprise / 4, 1)
    time_gain, period_gain = pulse["time_variance"] / spread, pulse["covariance"] / spread
    after["time"] += time_gain * error
    after["period"] *= np.exp(period_gain * error / pulse["period"])
    after["period_variance"] -= period_gain * pulse["covariance"]
    after["covariance"] *= 1 - time_gain
    after["time_variance"] *= 1 - time_gain
    after["scatter"] = np.maximum(
        pulse["scatter"] * (1 + (np.minimum(surprise, 6) - 1) / SCATTER_MEMORY), LEAST_SCATTER**2
    )
    return after


def log_density(error: Array, variance: Array) -> Array:
    """Of a note that is so far from where it was expected. Student's t, since players slip."""
    return np.asarray(-np.log(2 * np.pi * variance) / 2 - (TAILS + 1) / 2 * np.log1p(error**2 / (TAILS * variance)))
