"""From the messages of one channel to its notes."""

import numpy as np

from hcdmg.engine.music.channels import SUSTAIN
from hcdmg.engine.music.events import NOTE_ON, controller
from hcdmg.engine.music.notes import EARLY, Array, ends, firsts, in_order, make_notes

LONGEST_PEDAL = 16  # quarter notes
UNRELEASED_AT_END = 4


def paired_notes(messages: Array) -> Array:
    """Overlapping notes of one pitch end in the order in which they began. A lost message affects only its own note."""
    keys = messages[messages["kind"] <= NOTE_ON]
    keys = keys[np.argsort(keys["number"], kind="stable")]
    pitch, is_on = keys["number"].astype(int), (keys["kind"] == NOTE_ON) & (keys["value"] > 0)
    stray = _closes_nothing(pitch, is_on)
    unreleased = _closes_nothing(pitch[::-1], ~is_on[::-1])[::-1][is_on]
    notes = make_notes(keys["time"][is_on], 0, pitch[is_on], keys["value"][is_on])
    end = _next_strike(notes)
    end[~unreleased] = keys["time"][~is_on & ~stray]
    notes["length"] = end - notes["start"]
    return in_order(notes[~unreleased | (notes["length"] > 0)])


def _closes_nothing(pitch: Array, opens: Array) -> Array:
    """Which closing messages find no open one of their pitch. Each pitch's messages lie together."""
    steps, heads = np.where(opens, 1, -1), firsts(pitch)
    run = np.repeat(np.arange(len(heads)), np.diff(heads, append=len(pitch)))
    depth = np.cumsum(steps)
    depth -= (depth - steps)[heads][run]
    apart = run * len(pitch)  # lets one running minimum start afresh at each pitch
    deepest = np.minimum.accumulate(np.minimum(depth, 0) - apart) + apart
    before = np.roll(deepest, 1)
    before[heads] = 0
    return np.asarray(deepest < before)


def _next_strike(notes: Array) -> Array:
    """Where each note would end for want of a Note Off. The notes are sorted by pitch, then by time."""
    starts = np.sort(notes["start"])
    following = np.append(starts, starts[-1:] + UNRELEASED_AT_END)[np.searchsorted(starts, notes["start"] + EARLY)]
    again = np.where(np.diff(notes["pitch"], append=-1) == 0, np.roll(notes["start"], -1), np.inf)
    return np.asarray(np.minimum(following, again))


def pedal_lengths(notes: Array, messages: Array) -> Array:
    """How long the sustain pedal holds each note after its release. A pedal that is never lifted holds nothing."""
    moves = controller(messages, SUSTAIN)
    changes = moves["time"][np.diff(moves["value"] >= 64, prepend=False)]
    latest = np.searchsorted(changes, ends(notes))
    held = (latest % 2 == 1) & (latest < len(changes))
    return np.where(held, np.append(changes, 0)[latest] - ends(notes), 0).clip(0, LONGEST_PEDAL)
