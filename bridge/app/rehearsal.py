"""The bridge's own objects on a simulated clock, with a planner that answers at once."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hcdmg.bridge.planning.jobs import Callback, Job
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.playing.session import Session, Setup
from hcdmg.bridge.playing.take import ROW, take_piece
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import PARTS, PITCHED
from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.notes import EARLY, Array, ends, make_notes, shifted, starting_in
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.score import EARLIEST, mixed
from hcdmg.engine.music.symbols import SYMBOL
from hcdmg.engine.runtime.request import Request
from hcdmg.engine.song.history import History
from hcdmg.engine.song.notes import with_band, with_kept
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import harmonised
from hcdmg.engine.song.version import Version

CHORD_CHANNEL = 1
TEMPO, NOTE_OFF, NOTE_ON, CHORD = range(4)  # what happens, in its order within one moment
type Event = tuple[float, int, tuple[float, ...]]  # when, what happens, and with which values


class Rehearsal:
    """A session together with its planner, output and recorder."""

    def __init__(self, planner: Planner, song: Song, setup: Setup) -> None:
        self.planner = planner
        self.jobs: list[tuple[Job, Callback]] = []
        self.rows: list[Array] = []
        self.session = Session(song, setup, planner.arranger.library, lambda *job: self.jobs.append(job), self, self)
        self._due = 0.0

    def run_until(self, time: float) -> None:
        while self._due < time:
            self.settle(self._due)

    def settle(self, time: float) -> None:
        """Call after each event."""
        self._due = self.session.advance(time)
        while self.jobs:
            job, callback = self.jobs.pop(0)
            callback(self.planner.answer(job))
            self._due = self.session.advance(time)

    def perform(self, events: list[Event], time_of: Callable[[float], float]) -> Array:
        """Returns the band's chord at each event that asks for it."""
        session, transport, symbols = self.session, self.session.transport, []
        for when, kind, values in sorted(events):
            self.run_until(time := time_of(when))
            if kind == TEMPO:
                transport.own.set_tempo(time, values[0])
            elif kind == CHORD:
                symbols.append(session.conductor.chords_ahead(transport.place(transport.elapsed(time)))[0].item())
            else:
                session.note(time, *map(int, values))
            self.settle(time)
        return np.array(symbols, SYMBOL)

    def note(self, part: int, pitch: int, velocity: int) -> None:
        """The take has the notes."""

    def program(self, part: int, program: int) -> None:
        """And the programs."""

    def all_notes_off(self) -> None:
        """Each note has had its own Note Off."""

    def report(self, message: str) -> None:
        raise UserError(message)

    def append(self, rows: Array) -> None:
        self.rows.append(rows)

    def finish(self) -> None:
        """The rows stay in memory."""


@dataclass(frozen=True)
class Performance:
    """What the bridge is sent, timed in seconds, if it is to follow that."""

    setup: Setup
    events: list[Event]


def channels_of(kept: Iterable[str]) -> dict[str, int]:
    return {part: CHORD_CHANNEL + 1 + PARTS.index(part) for part in kept}


def note_events(melody: Array, chords: Array, kept: Mapping[str, Array]) -> list[Event]:
    lanes = {0: melody, CHORD_CHANNEL: chords} | {channel: kept[part] for part, channel in channels_of(kept).items()}
    events: list[Event] = []
    for channel, notes in lanes.items():
        for start, length, pitch, velocity, pedal in notes.tolist():
            events += [
                (start, NOTE_ON, (channel, pitch, velocity)),
                (start + length + pedal, NOTE_OFF, (channel, pitch, 0)),
            ]
    return events


def first_pass(
    planner: Planner, request: Request, song: Song, bars: int | None = None, followed: Performance | None = None
) -> Piece:
    """What the bridge would play on hearing this song for the first time, with its settings and its typed chords.

    If it has `followed` a performance, the song's tempo map must be the beats that it kept then.
    """
    version, chart = song.now, Chart() if request.chords else song.now.chart
    melody, tempos = harmonised(version.melody), version.sheet.tempos
    grid = version.grid.bars(0, bars or version.grid.bar_at(ends(melody).max(initial=1) - EARLY) + 1)
    end = grid.edges[-1]
    unmixed = tuple((first, own.with_parts(mute=False, level=1)) for first, own in version.settings)
    kept = {part: version.played[part] for part in PARTS if len(version.played[part])}
    setup = followed.setup if followed else Setup(tempos[0][1], chord_channel=CHORD_CHANNEL, kept=channels_of(kept))
    rehearsal = Rehearsal(planner, Song(History(Version(version.sheet, settings=unmixed, chart=chart))), setup)
    session, middles = rehearsal.session, (grid.edges[:-1] + grid.edges[1:]) / 2
    time_of: Callable[[float], float]
    if followed:
        first_note = min(time for time, kind, values in followed.events if kind == NOTE_ON and not values[0])
        wait = first_note - float(version.sheet.seconds(version.melody["start"].min()))
        *looks, stop, close = (version.sheet.seconds(np.append(middles, [end - EARLIEST, end])) + wait).tolist()
        events, time_of = followed.events, float
    else:
        moved = version.melody["start"][:1].sum() - request.performance.notes["start"][:1].sum()  # by an intro
        events = note_events(melody, shifted(request.chords.notes, moved) if request.chords else make_notes(), kept)
        events += [(at, TEMPO, (tempo,)) for at, tempo in tempos[1:]]
        looks, stop, close, time_of = middles.tolist(), end - EARLIEST, end, session.transport.time_of
        session.play(0.0)
    events = [event for event in events if event[0] < close] + [(look, CHORD, ()) for look in looks]
    symbols = rehearsal.perform(events, time_of)
    rehearsal.run_until(time_of(stop))
    # The song began late for a band that forgot the first notes in a long pause.
    late = round(2 * (end - session.transport.elapsed(time_of(close)))) / 2
    session.close(time_of(close))
    take = take_piece(np.concatenate([np.zeros(0, ROW), *rehearsal.rows]))
    parts = [track.notes for track in take.tracks[1:]] if take else [make_notes() for _ in PARTS]
    played = [starting_in(shifted(notes, late), 0, end) for notes in parts]
    programs = [(0.0, session.conductor.programs or (0,) * PITCHED)]
    return with_band(
        replace(version, sections=()),
        mixed([own.copy() for own in with_kept(played, version)], song.settings_at(0).levels),
        programs,
        symbols,
        grid,
    )
