"""The planner: it runs the model on jobs, and holds nothing but caches."""

import numpy as np

from hcdmg.bridge.jobs import Answer, Arrange, Embed, Failure, Follow, Job, Notice, Plan, Stretch
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import HARMONY
from hcdmg.engine.music.keys import spell_notes
from hcdmg.engine.music.melody import encode_melody, only_heard
from hcdmg.engine.music.outline import regular_outline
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
        rows, melody = slice(first, first + len(stretch.grid)), encode_melody(stretch.melody, around)
        melody[rows] = only_heard(melody[rows], stretch.heard)
        user_chords = spell_notes(stretch.chords, around) if len(stretch.chords) else None
        keys, certainty = self.arranger.keys(stretch.settings, around, melody, user_chords)
        outline = regular_outline(stretch.grid, stretch.identity.first_bar)
        outline["key"], outline["certainty"], outline["cue"] = keys[rows], certainty[rows], stretch.cue
        return self.arranger.composer(stretch.settings, stretch.identity, stretch.grid, melody[rows], outline)

    def _arrange(self, job: Arrange) -> Plan:
        stretch, composer = job.stretch, self._composer(job.stretch)
        user_chords = spell_notes(stretch.chords, stretch.grid) if len(stretch.chords) else None
        rows = next(composer.windows(stretch.band, job.stale, user_chords))
        return Plan(rows.start, stretch.band[rows], job.stale[rows], composer.sound.touch.programs)

    def _follow(self, job: Follow) -> Plan | None:
        stretch, beat, composer = job.stretch, job.beat, self._composer(job.stretch)
        band = stretch.band
        chord = int(spell_notes(stretch.chords, stretch.grid)[beat]) if len(stretch.chords) else -1
        if chord < 0:
            chord = composer.settle_chord(beat, int(band["chord"][beat - 1]) if beat else -1)
        if job.planned and chord == band["chord"][beat]:
            return None
        done = np.ones((len(band) - beat, HARMONY + 1), bool)
        done[:, 0] = not job.planned  # a new chord leaves the drums alone
        composer.follow(band, beat, chord, ~done[0, :HARMONY])
        return Plan(beat, band[beat:], done, composer.sound.touch.programs)
