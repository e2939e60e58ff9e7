"""The bridge's own objects on a simulated clock, with a planner that answers at once."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hcdmg.bridge.jobs import Answer, Job
from hcdmg.bridge.planner import Planner
from hcdmg.bridge.session import Session, Setup
from hcdmg.bridge.song import Song
from hcdmg.bridge.take import ROW, take_piece
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.notes import EARLY, Array, ends, make_notes, starting_in
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.score import EARLIEST
from hcdmg.engine.music.symbols import SYMBOL
from hcdmg.engine.runtime.request import Request
from hcdmg.presets import Settings

CHORD_CHANNEL = 1


class Rehearsal:
    """A session together with its planner, output and recorder."""

    def __init__(self, planner: Planner, song: Song, setup: Setup) -> None:
        self.planner = planner
        self.jobs: list[tuple[Job, Callable[[Answer], None]]] = []
        self.rows: list[Array] = []
        self.session = Session(
            song, setup, planner.arranger.sounds.library, lambda *job: self.jobs.append(job), self, self
        )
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


def first_pass(planner: Planner, request: Request, settings: Settings, bars: int | None = None) -> Piece:
    """What the bridge would play on hearing this melody for the first time."""
    piece, melody = request.piece, request.melody.notes
    metre = (
        piece.metres[-1][1]
        if len(piece.metres) == 2 and piece.metres[1][0] < piece.metres[1][1].quarters
        else piece.metres[0][1]
    )
    lead = -piece.metres[-1][0] % metre.quarters if metre != piece.metres[0][1] else 0.0  # pads a pickup bar
    end = (bars or math.ceil((ends(melody).max(initial=1) + lead - EARLY) / metre.quarters)) * metre.quarters
    unmixed = settings.with_parts(mute=False, level=1)
    rehearsal = Rehearsal(planner, Song(metre, [(0, unmixed)]), Setup(piece.tempos[0][1], chord_channel=CHORD_CHANNEL))
    session, symbols = rehearsal.session, []
    grid = session.song.grid(0, round(end / metre.quarters))
    events: list[tuple[float, int, tuple[float, ...]]] = [(at + lead, 0, (tempo,)) for at, tempo in piece.tempos[1:]]
    for channel, notes in enumerate((melody, request.chords.notes if request.chords else make_notes())):
        for start, length, pitch, velocity, pedal in notes.tolist():
            events += [
                (start + lead, 2, (channel, pitch, velocity)),
                (start + lead + length + pedal, 1, (channel, pitch, 0)),
            ]
    events += [(middle, 3, ()) for middle in ((grid.edges[:-1] + grid.edges[1:]) / 2).tolist()]
    session.play(0.0)
    for place, kind, values in sorted(event for event in events if event[0] < end):
        rehearsal.run_until(time := session.transport.time_of(place))
        if kind == 0:
            session.transport.set_tempo(time, values[0])
        elif kind == 3:
            symbols.append(session.conductor.chords_ahead(place)[0].item())
        else:
            session.note(time, *map(int, values))
        rehearsal.settle(time)
    rehearsal.run_until(time := session.transport.time_of(end - EARLIEST))
    session.close(session.transport.time_of(end))
    take = take_piece(np.concatenate([np.zeros(0, ROW), *rehearsal.rows]))
    parts = (
        [starting_in(track.notes, lead, end) for track in take.tracks[1:]] if take else [make_notes() for _ in PARTS]
    )
    for notes in parts:
        notes["start"] -= lead
    on_input_bars = replace(grid, edges=(grid.edges - lead).clip(0))
    named = request.markers(np.array(symbols, SYMBOL), on_input_bars, settings)
    return request.finished(parts, session.conductor.programs or (0, 0, 0), named, settings)
