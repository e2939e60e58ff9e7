"""The planner: it runs the model on jobs, and holds nothing but caches."""

from dataclasses import replace

from hcdmg.bridge.planning.jobs import (
    Answer,
    Arrange,
    Failure,
    Follow,
    Job,
    Notice,
    ReadFile,
    Reading,
    Suggest,
    Suggestions,
    TakePresets,
)
from hcdmg.engine.errors import cause_of
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.stretch import stretch_from


class Planner:
    def __init__(self, arranger: Arranger) -> None:
        self.arranger = arranger

    def first_jobs(self) -> list[Job]:
        """To warm up with: the first of each kind is slow, also on each thread."""
        song, _ = self.arranger.song_for([(60 + 2 * beat % 5, beat, 1, 90) for beat in range(12)], Options(loop=True))
        live = replace(stretch_from(song.now, 0), sections=None)
        return [Arrange(stretch_from(song.now, 0)), Follow(live, beat=4, planned=False)]

    def answer(self, job: Job) -> Answer:
        try:
            return self._work_on(job)
        except Exception as error:  # whoever asked waits for an answer
            return Failure(cause_of(error))

    def _work_on(self, job: Job) -> Answer:
        if isinstance(job, Arrange):
            return self.arranger.filling(job.stretch).fill(windows=1)
        if isinstance(job, Follow):
            return self.arranger.filling(job.stretch).follow(job.beat, job.planned)
        if isinstance(job, Suggest):
            return Suggestions(self.arranger.filling(job.stretch).suggest(job.bar))
        if isinstance(job, ReadFile):
            return self._read(job)
        if isinstance(job, TakePresets):
            for name, preset in job.presets.items():
                self.arranger.library.stand_in(name, preset)
            return None
        notice = self.arranger.resolver.prepare(job.settings)
        return Notice(notice) if notice else None

    def _read(self, job: ReadFile) -> Reading:
        options = Options.of(job.settings, bars=job.loop_bars, loop=bool(job.loop_bars), **job.file.choices)
        options = replace(options, changes=[*options.changes, *job.file.changes])
        song, request = self.arranger.song_for(job.file.piece, options)
        assert request  # only a song has none
        return Reading(replace(song.now, title=job.file.title), request.melody_tracks, request.bars_found)
