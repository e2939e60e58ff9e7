"""No note hangs, whatever happens, and nothing drifts or grows."""

import gc
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from studio import Studio
from tunes import moved, tune

from hcdmg.bridge.planning.process import DIED
from hcdmg.presets import BUILT_IN, PARTS, ControlError

TUNE = tune(12)
CONTROL = st.one_of(
    st.tuples(
        st.sampled_from(
            ["reroll", "undo", "redo", "fill", "end", "clear", "panic", "play", "stop", "tap", "pad/reroll"]
        )
    ),
    st.tuples(st.just("style"), st.sampled_from(BUILT_IN)),
    st.tuples(st.sampled_from(["density", "swing", "humanize", "energy", "bass/level"]), st.floats(0, 1)),
    st.tuples(st.sampled_from([f"{part}/{switch}" for part in PARTS for switch in ("mute", "lock")]), st.booleans()),
    st.tuples(st.just("metre"), st.sampled_from(["4/4", "3/4", "6/8", "7/8", "1/8"])),
    st.tuples(st.just("tempo"), st.integers(20, 300)),
    st.tuples(st.just("chords"), st.sampled_from(["Am F", "3: N.C. | G/B", "", "?"])),
    st.tuples(st.just("form"), st.sampled_from(["1:verse 3:chorus", "2:solo", ""])),
    st.tuples(st.sampled_from(["intro", "suggest", "bass/keep", "drums/keep"]), st.integers(0, 3)),
    st.tuples(st.just("section"), st.integers(0, 4), st.integers(0, 8)),
    st.tuples(st.just("sync"), st.floats(0, 40), st.integers(60, 200)),
    st.tuples(st.just("note"), st.integers(0, 127), st.integers(0, 127)),
    st.tuples(st.just("melody"), st.integers(0, 127), st.floats(0, 40), st.floats(0, 9), st.integers(0, 127)),
)
ROLL = st.tuples(st.just("roll"), st.integers(1, 200), st.sampled_from([0, 0, 1, None]), st.booleans())
STEP = st.one_of(
    ROLL,
    ROLL,
    st.tuples(st.just("control"), CONTROL),
    st.tuples(st.just("locate"), st.integers(0, 120), st.booleans()),
    st.tuples(st.sampled_from(["start", "stop", "planner"])),
    st.tuples(st.just("wait"), st.floats(0, 3)),
    st.tuples(st.just("tempo"), st.integers(40, 260)),
)


class Unreliable(Studio):
    planner_is_dead = False

    def settle(self, time):
        if self.planner_is_dead:
            self._due = self.session.advance(time)
        else:
            super().settle(time)

    def toggle_planner(self):
        self.planner_is_dead ^= True
        jobs, self.jobs[:] = list(self.jobs), []
        for _, callback in jobs:
            callback(DIED)


@settings(max_examples=60)
@given(st.lists(STEP, min_size=8, max_size=30), st.sampled_from([None, 2]), st.sampled_from([0, 0.08]))
def test_every_note_on_gets_its_note_off(arranger, steps, bars, latency):
    studio, place = Unreliable(arranger, jitter=0.002, bars=bars, latency=latency), 6.0
    studio.start()
    studio.roll(TUNE, 0, place)
    for kind, *values in steps:
        if kind == "roll":
            ticks, semitones, clock = values
            notes = [] if semitones is None else moved(TUNE, semitones)
            studio.roll(notes, place, place := place + ticks / 24, clock)
        elif kind == "control":
            with suppress(ControlError):
                studio.control(*values[0])
        elif kind == "locate":
            studio.locate(place := values[0] / 4, values[1])
        elif kind == "tempo":
            studio.bpm = values[0]
        else:
            getattr(studio, "toggle_planner" if kind == "planner" else kind)(*values)
    studio.stop()
    assert any(sent.velocity for sent in studio.sent)
    assert not studio.sounding
    assert set(studio.reports) <= {DIED.cause}


def test_a_dead_planner_makes_no_hole(arranger):
    studio = Unreliable(arranger)
    known = studio.loop(TUNE, 2)[1]
    studio.toggle_planner()
    studio.control("style", "jazz")
    assert studio.loop(TUNE, 1) == [known]
    studio.toggle_planner()
    studio.loop(TUNE, 1)
    assert studio.loop(TUNE, 1) != [known]


def test_two_hours_of_looping_neither_drift_nor_grow(arranger):
    studio = Studio(arranger, bpm=40, jitter=0.002)
    known = studio.loop(TUNE, 2)[1]

    def memory_after(minutes):
        for _ in range(round(minutes * 40 / 16)):
            studio.sent.clear()
            studio.rows.clear()  # the bridge appends these to a file
            assert studio.loop(TUNE, 1) == [known]
        gc.collect()
        sys._clear_internal_caches()  # they are bounded, but fill slowly with the names that numpy looks up
        return tracemalloc.get_traced_memory()[0], len(gc.get_objects())

    _, objects = memory_after(100)
    tracemalloc.start()
    before, _ = memory_after(4)
    after, objects_after = memory_after(16)
    tracemalloc.stop()
    assert after - before < 20_000
    assert objects_after - objects < 200
    assert np.abs(studio.lateness(0, 1.0)).max() < 1.5
