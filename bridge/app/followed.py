"""hcdmg-arrange --live --follow: a file as a performance, and the beats that the band would keep with it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hcdmg.bridge.app.rehearsal import CHORD_CHANNEL, Performance, Rehearsal, channels_of, note_events
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.playing.session import Setup
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.beatfinder import Beats
from hcdmg.engine.music.notes import make_notes
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.barring import given_by, on_beats
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.runtime.request import Request
from hcdmg.engine.song.history import History
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import Version, blank_sheet
from hcdmg.presets.controls import MOST_BARS

FOUND = "The band heard {}; --played-at, --metre and --pickup overrule that"
RUNS_ON = 10.0  # seconds after the last note, by which the band's tempo has settled


class Timing(Rehearsal):
    """A rehearsal in which nothing is arranged. It notes where the transport was at each moment."""

    def __init__(self, planner: Planner, setup: Setup) -> None:
        super().__init__(planner, Song(History(Version(blank_sheet(setup.metres[0])))), setup)
        self.moments: dict[float, float] = {}

    def settle(self, time: float) -> None:
        self._due = self.session.advance(time)
        self.jobs.clear()
        if self.session.transport.rolling:
            self.moments[time] = self.session.transport.elapsed(time)


def followed_song(arranger: Arranger, source: Path, options: Options) -> tuple[Song, Request | None, Performance]:
    """The song needs its bars before it can be arranged, so the performance is played once for them alone."""
    if any(name == "intro" for name, _ in options.changes):
        raise UserError("a band that follows listens first, and plays no --intro")
    as_it_is = replace(options, beats="file", pickup=None, played_at=None)
    request, planner = arranger.request(source, as_it_is), Planner(arranger)
    try:
        performance = _performance(arranger, request, options)
        barred = on_beats(request, _beats_kept(planner, performance), FOUND)
    except UserError as error:
        raise UserError(f"{source} {error}") from error
    return arranger.song_of(barred, options), barred, performance


def _performance(arranger: Arranger, request: Request, options: Options) -> Performance:
    if not len(request.melody.notes):
        raise UserError("has no melody to follow")
    kept = {part: track.notes for part, track in request.kept.items()}
    events = note_events(request.performance.notes, request.chords.notes if request.chords else make_notes(), kept)
    seconds = request.piece.seconds(np.array([when for when, _, _ in events])).tolist()
    setup = Setup(
        options.played_at,
        MOST_BARS,  # so that the band waits through any rest
        chord_channel=CHORD_CHANNEL,
        kept=channels_of(kept),
        follow=True,
        pickup=options.pickup,
        metres=given_by(request, options).metres,
        beat_model=arranger.model.beats,
    )
    return Performance(setup, [(time, kind, values) for time, (_, kind, values) in zip(seconds, events, strict=True)])


def _beats_kept(planner: Planner, performance: Performance) -> Beats:
    """Those that the band heard while it listened, and from its entry on those that it played."""
    timing = Timing(planner, performance.setup)
    timing.perform(performance.events, float)
    timing.run_until(max(performance.events)[0] + RUNS_ON)
    if not (timing.session.following and (heard := timing.session.following.heard)):
        raise UserError("is too short to follow: the band listens for two bars before it comes in")
    times, elapsed = np.array(list(timing.moments.items())).T
    bar = heard.metre.quarters
    beats = np.arange(np.ceil(elapsed[0] / bar) * bar, elapsed[-1], heard.metre.beat)
    return replace(heard, times=np.append(heard.times[:-1], np.interp(beats, elapsed, times)))
