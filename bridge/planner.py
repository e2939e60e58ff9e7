"""The planner: it runs the model on jobs, and holds nothing but caches."""

import numpy as np

from hcdmg.bridge.jobs import Answer, Arrange, Embed, Failure, Follow, Job, Notice, Plan, Stretch
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.melody import encode_melody, only_heard
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.music.outline import regular_outline
from hcdmg.engine.music.symbols import extend_chords, symbols_of
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.composer import Composer
from hcdmg.presets import ControlError


class Planner:
    def __init__(self, arranger: Arranger) -> None:
        self.arranger = arranger

    def answer(self, job: Job) -> Answer:
        try:
            if not isinstance(job, Embed):
                return self._arrange(job) if isinstance(job, Arrange) else self._follow(job)
            notice = self.arranger.sounds.prepare(job.settings)
        except (UserError, ControlError) as error:
            return Failure(str(error))
        return Notice(notice) if notice else None

    def _composer(self, stretch: Stretch) -> Composer:
        around, first = stretch.around, stretch.around.first_beat(stretch.grid.bar[0])
        rows, tune = slice(first, first + len(stretch.grid)), principal_notes(stretch.melody)
        melody = encode_melody(tune, around)
        melody[rows] = only_heard(melody[rows], stretch.heard)
        played = read_chords(stretch.chords, tune, around, until_next=True)["chord"] if len(stretch.chords) else None
        keys, certainty = self.arranger.keys(stretch.settings, around, melody, played)
        outline = regular_outline(stretch.grid, stretch.identity.first_bar)
        outline["key"], outline["certainty"], outline["cue"] = keys[rows], certainty[rows], stretch.cue
        return self.arranger.composer(stretch.settings, stretch.identity, stretch.grid, melody[rows], outline)

    def _arrange(self, job: Arrange) -> Plan:
        stretch, composer = job.stretch, self._composer(job.stretch)
        symbols = read_chords(stretch.chords, stretch.melody, stretch.grid, until_next=True)
        user_chords = symbols["chord"].astype(int) if len(stretch.chords) else None
        stale = self._harmonise(stretch, job.wider, job.stale) if job.wider else job.stale
        rows = next(composer.windows(stretch.band, stale, user_chords), slice(0, len(stale)))
        extend_chords(stretch.band, symbols)
        return Plan(rows.start, stretch.band[rows], job.stale[rows], composer.sound.touch.programs)

    def _harmonise(self, stretch: Stretch, wider: Stretch, stale: Array) -> Array:
        """Choose the stretch's stale chords among its neighbours'. Returns what is still stale."""
        first = wider.grid.first_beat(stretch.grid.bar[0])
        rows, chords_only = slice(first, first + len(stale)), np.zeros((len(wider.band), HARMONY + 1), bool)
        chords_only[rows, HARMONY] = stale[:, HARMONY]
        played = read_chords(wider.chords, wider.melody, wider.grid, until_next=True)["chord"].astype(int)
        for _ in self._composer(wider).windows(wider.band, chords_only, played if len(wider.chords) else None):
            pass
        stretch.band["chord"] = wider.band["chord"][rows]
        return np.asarray(stale & ~chords_only[rows])

    def _follow(self, job: Follow) -> Plan | None:
        stretch, beat, composer = job.stretch, job.beat, self._composer(job.stretch)
        band = stretch.band
        symbol = read_chords(stretch.chords, stretch.melody, stretch.grid, until_next=True)[beat]
        if (chord := int(symbol["chord"])) < 0:
            chord = composer.settle_chord(beat, int(band["chord"][beat - 1]) if beat else -1)
        if job.planned and (chord, symbol["extension"], symbol["slash"]) == symbols_of(band)[beat].item():
            return None
        done = np.ones((len(band) - beat, HARMONY + 1), bool)
        done[:, 0] = not job.planned  # a new chord leaves the drums alone
        composer.follow(band, beat, chord, ~done[0, :HARMONY])
        extend_chords(band[beat:], symbol)
        return Plan(beat, band[beat:], done, composer.sound.touch.programs)
