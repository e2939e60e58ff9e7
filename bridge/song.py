"""The song: the melody and settings by position, and the band that has been arranged for them."""

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from hcdmg.engine.music.band import HARMONY, PARTS, PITCHED, copy_parts, silence
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import EARLY, Array, ends, in_order, make_notes, shifted, starting_in
from hcdmg.engine.music.symbols import copy_symbols
from hcdmg.presets import CONTROLS, ControlError, Settings
from hcdmg.presets.controls import MOST_BARS

MOST_SECTIONS = 64
MOST_NOTES = 200_000
# What the song knows of each beat. `stale` marks the parts, and the harmony, that must be arranged again.
STATE = np.dtype([("heard", "?"), ("stale", "?", HARMONY + 1), ("programs", "u1", PITCHED)])
SAME_START, SAME_END = 0.1, 0.3  # quarter notes; a note that moves less has not been edited


def unmatched(notes: Array, others: Array, start: float = SAME_START, end: float = SAME_END) -> Array:
    """Which of `notes` have no like among `others`."""
    if not len(others):
        return np.ones(len(notes), bool)
    others = others[np.lexsort((others["start"], others["pitch"]))]
    keys, wanted = (table["pitch"] * 1e6 + table["start"] for table in (others, notes))
    nearest = np.searchsorted((keys[1:] + keys[:-1]) / 2, wanted)
    return np.asarray((np.abs(keys[nearest] - wanted) > start) | (np.abs(ends(others)[nearest] - ends(notes)) > end))


@dataclass(eq=False)
class Song:
    metre: Metre = field(default_factory=Metre)
    sections: list[tuple[int, Settings]] = field(default_factory=lambda: [(0, Settings())])  # by first bar
    melody: Array = field(default_factory=make_notes)
    chords: Array = field(default_factory=make_notes)  # the user's own, as played
    band: Array = field(default_factory=lambda: silence(0))
    state: Array = field(default_factory=lambda: np.zeros(0, STATE))
    identity: Identity | None = None
    tempo: float | None = None

    def copy(self) -> "Song":
        """The notes are shared, since they are replaced and never changed."""
        return replace(self, sections=list(self.sections), band=self.band.copy(), state=self.state.copy())

    # Positions

    @property
    def bars(self) -> int:
        """Up to the last one that has been heard."""
        heard = np.flatnonzero(self.state["heard"])
        return int(heard[-1]) // self.metre.beats + 1 if len(heard) else 0

    def bar_at(self, place: float) -> int:
        return max(int((place + 1e-6) // self.metre.quarters), 0)

    def beat_at(self, place: float) -> int:
        bar = self.bar_at(place)
        return bar * self.metre.beats + int((max(place, 0) + 1e-6 - bar * self.metre.quarters) // self.metre.beat)

    def place_of(self, beat: int) -> float:
        bar, within = divmod(beat, self.metre.beats)
        return bar * self.metre.quarters + within * self.metre.beat

    def rows(self, first_bar: int, last_bar: int) -> slice:
        """The beats of these bars, for which there is then room."""
        beats = self.metre.beats
        if (missing := last_bar * beats - len(self.band)) > 0:
            self.band = np.concatenate([self.band, silence(missing + 16 * beats)])
            self.state = np.concatenate([self.state, np.zeros(missing + 16 * beats, STATE)])
        return slice(first_bar * beats, last_bar * beats)

    def grid(self, first_bar: int, last_bar: int) -> Grid:
        return Grid.regular(self.metre, last_bar - first_bar, first_bar)

    def heard_bars(self) -> Array:
        return np.asarray(self.state["heard"].reshape(-1, self.metre.beats).any(1))

    def is_heard(self, beat: int) -> bool:
        return beat < len(self.state) and bool(self.state["heard"][beat])

    # Melody

    def hear(self, start: float, end: float, melody: Array, chords: Array, same_end: float = SAME_END) -> Array:
        """Let these notes replace the ones from `start` to `end`. Returns the bars that are new or changed."""
        first, last = self.beat_at(start + 0.5), self.beat_at(end - 0.3) + 1
        self.rows(0, self.bar_at(end) + 1)
        touched = [np.flatnonzero(~self.state["heard"][first:last]) + first]
        self.state["heard"][first:last] = True
        touched[0] //= self.metre.beats
        for name, new in (("melody", melody), ("chords", chords)):
            stored = getattr(self, name)
            inside = (stored["start"] >= start - EARLY) & (stored["start"] < end - EARLY)
            old, new = stored[inside], starting_in(new, start - EARLY, end - EARLY)[: MOST_NOTES - (~inside).sum()]
            # A note that is still held at `end` may yet turn out as long as before.
            clipped_old, clipped_new = (_clipped(notes, end) for notes in (old, new))
            gone, added = (
                unmatched(clipped_old, clipped_new, end=same_end),
                unmatched(clipped_new, clipped_old, end=same_end),
            )
            if gone.any() or added.any():
                setattr(self, name, in_order(np.concatenate([stored[~inside], old[~gone], new[added]])))
                edits = np.concatenate([clipped_old[gone], clipped_new[added]])
                for times in (edits["start"] + EARLY, np.maximum(ends(edits) - SAME_END, edits["start"] + EARLY)):
                    touched.append((times // self.metre.quarters).astype(int))
        return np.unique(np.concatenate(touched))

    def repeat_bar(self, bar: int, period: int) -> None:
        """Make `bar` a copy of the one `period` bars before it, band and all."""
        target, source, quarters = (
            self.rows(bar, bar + 1),
            self.rows(bar - period, bar - period + 1),
            self.metre.quarters,
        )
        self.band[target], self.state[target] = self.band[source], self.state[source]
        for name in ("melody", "chords"):
            notes = starting_in(
                getattr(self, name), (bar - period) * quarters - EARLY, (bar - period + 1) * quarters - EARLY
            )
            setattr(self, name, in_order(np.concatenate([getattr(self, name), shifted(notes, period * quarters)])))
        if self.settings_at(bar) != self.settings_at(bar - period):
            self.mark(bar, bar + 1)

    def forget(self, first_bar: int, last_bar: int) -> None:
        rows, (start, end) = (
            self.rows(first_bar, last_bar),
            np.array([first_bar, last_bar]) * self.metre.quarters - EARLY,
        )
        self.band[rows], self.state[rows] = silence(1), np.zeros(1, STATE)
        self.melody, self.chords = (n[(n["start"] < start) | (n["start"] >= end)] for n in (self.melody, self.chords))

    def in_metre(self, metre: Metre) -> "Song":
        """The same melody, with its band to be arranged anew."""
        song = Song(metre, list(self.sections), tempo=self.tempo)
        edges = np.flatnonzero(np.diff(self.state["heard"], prepend=False, append=False))
        for first, last in edges.reshape(-1, 2).tolist():
            song.hear(self.place_of(first), self.place_of(last), self.melody, self.chords)
        song.mark(0, song.bars)
        return song

    # Settings

    def settings_at(self, bar: int) -> Settings:
        return next(settings for first, settings in reversed(self.sections) if first <= bar)

    def spans(self, first_bar: int, last_bar: int) -> list[tuple[int, int, Settings]]:
        """The sections, cut to these bars."""
        stops = [first for first, _ in self.sections[1:]] + [last_bar]
        cut = [
            (max(first, first_bar), min(stop, last_bar), own)
            for (first, own), stop in zip(self.sections, stops, strict=True)
        ]
        return [span for span in cut if span[0] < span[1]]

    def change(self, name: str, value: object, first_bar: int = 0, last_bar: int = MOST_BARS) -> None:
        """Set one control in these bars, and mark what that outdates."""
        inside, outdated = [], []
        for first, last, settings in self.spans(first_bar, last_bar):
            inside.append((first, changed := settings.set(name, value)))
            outdated += [(first, last)] * (changed != settings)
        before, after = (
            [(first, own) for first, _, own in self.spans(*ends)] for ends in ((0, first_bar), (last_bar, MOST_BARS))
        )
        sections = [next(run) for _, run in groupby([*before, *inside, *after], lambda section: section[1])]
        if len(sections) > MOST_SECTIONS:
            raise ControlError(f"a song has at most {MOST_SECTIONS} sections")
        self.sections = sections
        changes, part = CONTROLS[name].changes if name in CONTROLS else "harmony", name.rpartition("/")[0]
        if changes != "playback":
            columns = [PARTS.index(part)] if part else range(HARMONY + (changes == "harmony"))
            for first, last in outdated:
                self.mark(first, last, list(columns))

    # The band

    def mark(self, first_bar: int, last_bar: int, columns: list[int] | None = None) -> None:
        """Have these parts arranged again, unless they are locked. Locked pitches also keep their chords."""
        for first, last, settings in self.spans(first_bar, min(last_bar, len(self.band) // self.metre.beats)):
            rows, locks = self.rows(first, last), [part.lock for part in settings.parts]
            wanted = np.isin(np.arange(HARMONY + 1), range(HARMONY + 1) if columns is None else columns)
            empty = self.band["chord"][rows, None] < 0
            heard = np.repeat(self.heard_bars()[first:last], self.metre.beats)[:, None]
            self.state["stale"][rows] |= heard & ((wanted & ~np.array([*locks, any(locks[1:])])) | empty)

    def stretch_around(self, bar: int) -> tuple[int, int]:
        """The bars that are arranged together with this one: heard without a gap, under the same arranging settings."""
        gaps = np.flatnonzero(~np.append(self.heard_bars(), False))
        first, last = int(gaps[gaps < bar].max(initial=-1)) + 1, int(gaps[gaps > bar].min())
        runs = [list(run) for _, run in groupby(self.spans(first, last), lambda span: _arranging(span[2]))]
        return next((run[0][0], run[-1][1]) for run in runs if run[-1][1] > bar)

    def adopt(self, rows: slice, band: Array, done: Array, programs: tuple[int, ...], current: bool) -> None:
        """Take what the planner has `done`. If the song has changed since, it will be arranged once more."""
        done = done & self.state["stale"][rows]
        copy_parts(self.band[rows], band, done[:, :HARMONY])
        copy_symbols(self.band[rows], band, done[:, HARMONY])
        np.copyto(self.state["programs"][rows], np.array(programs, np.uint8), where=done[:, 1:HARMONY])
        if current:
            self.state["stale"][rows] &= ~done


def _clipped(notes: Array, end: float) -> Array:
    clipped = notes.copy()
    clipped["length"] = np.minimum(ends(notes), end) - notes["start"]
    return clipped


def _arranging(settings: Settings) -> Settings:
    """Without what only affects playback."""
    return replace(settings.with_parts(mute=False, level=1, lock=False), humanize=None)
