"""What the model must know of a stretch before it writes a note: its melody, keys, form and given chords."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.melody import encode_melody, melody_chroma, only_heard
from hcdmg.engine.music.notes import EARLY, Array, mean
from hcdmg.engine.music.outline import ENDING, mark_close, regular_outline
from hcdmg.engine.music.sectionnames import UNSUNG, section_kind
from hcdmg.engine.music.sections import Section, outline_of_form
from hcdmg.engine.music.symbols import OPEN, SYMBOL
from hcdmg.engine.music.tonality import keys_of
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.kept import Kept
from hcdmg.engine.song.stretch import Stretch, harmonised
from hcdmg.engine.song.version import MELODY, PLAYED_CHORDS

OPEN_KEYS = (0, 21)  # with nothing to go by, C or A minor
ENERGY_OCTAVES = 1.6  # from one end of the fader to the other


@dataclass(frozen=True, eq=False)
class Analysis:
    model: Model
    stretch: Stretch

    @cached_property
    def _tune(self) -> Array:
        return harmonised(self.stretch.played[MELODY])

    @cached_property
    def melody(self) -> Array:
        return only_heard(encode_melody(self._tune, self.stretch.grid), self.stretch.beats["heard"])

    @cached_property
    def user_symbols(self) -> Array:
        """The chords that the user gave, else those that they played."""
        stretch = self.stretch
        given = self._chart.symbols(stretch.grid)
        if not len(stretch.played[PLAYED_CHORDS]):
            return given
        played = read_chords(stretch.played[PLAYED_CHORDS], self._tune, stretch.grid, until_next=True)
        return np.where(given == np.array(OPEN, SYMBOL), played, given)

    @property
    def _chart(self) -> Chart:
        """A progression stops with the melody, so that the band can end at home. With none, its first chord ends it."""
        chart, ending = self.stretch.chart, self.stretch.ending
        if ending is None or ending in chart.bars or not chart.progression:
            return chart
        last = chart.at(ending)
        if not len(self._tune):
            last = last[:1] if (ending - chart.origin) % len(chart.progression) == 0 else last
        elif self._tune["start"][-1] < self.stretch.grid.bar_start(ending) - EARLY:
            last = (OPEN,)
        return chart.with_bars(range(ending, ending + 1), (last,))

    @cached_property
    def kept(self) -> Kept | None:
        return Kept.of(self.stretch.played, self._tune, self.stretch.grid, self.model)

    @cached_property
    def user_chords(self) -> Array:
        """The nearest that the networks know, and below 0 where the choice is theirs."""
        return self.user_symbols["chord"].astype(int)

    @cached_property
    def keys(self) -> tuple[Array, Array]:
        """Each beat's key and its certainty: the user's, else that of their chords, else that of the melody."""
        settings, grid, melody = self.stretch.settings, self.stretch.grid, self.melody
        certain, has_melody = np.ones(len(grid)), melody["onset"].any()
        if isinstance(settings.key, int):
            return np.full(len(grid), settings.key), certain
        if mean(self.user_chords >= 0) > (0.5 if has_melody else 0):
            return keys_of(self.user_chords, melody_chroma(melody)), certain
        if self.kept and self.kept.is_pitched:
            return keys_of(self.kept.progression, melody_chroma(melody)), certain
        if has_melody:
            return self.model.keyfinder.keys(melody, grid.pulse, self._holds_the_end)
        return np.full(len(grid), OPEN_KEYS[settings.seed % len(OPEN_KEYS)]), certain

    @property
    def _holds_the_end(self) -> bool:
        return self.stretch.ending is not None and self.stretch.ending <= self.stretch.grid.bar[-1]

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        stretch = self.stretch
        if stretch.sections != ():
            return stretch.sections or ()
        return self.model.formfinder.sections(self.melody, stretch.grid, stretch.named, loop=stretch.ending is None)

    @cached_property
    def outline(self) -> Array:
        stretch, grid = self.stretch, self.stretch.grid
        raised = 0.0 if stretch.settings.energy is None else ENERGY_OCTAVES * (stretch.settings.energy - 0.5)
        if self.sections:
            outline = outline_of_form(self.sections, grid, raised)
        else:
            outline = regular_outline(grid, stretch.identity.first_bar)
            outline["energy"] = raised
        outline["key"], outline["certainty"] = self.keys
        if self._holds_the_end:
            outline["cue"][grid.bar == stretch.ending] = ENDING
            mark_close(outline, self.melody, grid)
        if stretch.cue:
            outline["cue"] = stretch.cue * (grid.bar == grid.bar[-1])
        return outline

    @cached_property
    def instrumental(self) -> Array:
        """The empty bars of the band's own sections. Told that the melody rests there, the networks hold one chord."""
        grid = self.stretch.grid
        if not len(self._tune):
            return np.asarray(self.outline["cue"] != ENDING)
        own = [
            bar
            for each in self.sections
            if section_kind(each.name) in UNSUNG
            for bar in range(each.first_bar, each.end)
        ]
        if not own:
            return np.zeros(len(grid), bool)
        sung = np.unique(grid.bar[self.melody["pitch"].any(1)])
        return np.isin(grid.bar, np.setdiff1d(own, sung))

    @cached_property
    def guide(self) -> Array | None:
        """The melody with its first phrase also in the intro, which so gets the song's own chords."""
        grid, intro = self.stretch.grid, self.outline["intro"] & self.instrumental
        entry = next((each.first_bar for each in self.sections if section_kind(each.name) != "intro"), grid.bar[-1] + 1)
        bars = np.unique(grid.bar[intro & (grid.bar < entry)]).tolist()
        if not bars:
            return None
        guide, phrase = only_heard(self.melody, self.melody["heard"] & ~self.instrumental), 8 if len(bars) >= 7 else 4
        for bar in bars:
            later = entry + (bar - entry) % phrase
            own, theirs = grid.rows(bar, bar + 1), grid.rows(later, later + 1)
            if own.stop - own.start == theirs.stop - theirs.start:
                guide[own] = guide[theirs]
        return guide
