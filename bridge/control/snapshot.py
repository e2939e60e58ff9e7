"""What the bridge is doing, in one frozen value that every surface shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from hcdmg.bridge.control.state import LATELY, Surroundings, state_of
from hcdmg.bridge.playing.session import Session
from hcdmg.engine.music.keys import KEY_NAMES
from hcdmg.engine.music.signatures import signature_of
from hcdmg.engine.music.symbols import Symbol
from hcdmg.engine.music.tonality import key_of_chords
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets import PARTS, Settings

BARS_FOR_KEY = 16  # on each side


@dataclass(frozen=True)
class Snapshot:
    song: Song = field(compare=False)  # a copy
    revision: int
    state: str  # what the band does, or why it is silent
    playing: bool
    clock: str
    tempo: float | None
    metre: str
    bar: int  # from 0, as is the beat
    beat: int
    key: str
    chord: str
    next_chord: str
    active: tuple[bool, ...]  # by part
    soloed: tuple[str, ...]
    kept: Mapping[str, int]  # the channel, from 1, of each part that the user plays
    rolling: bool
    place: float = field(compare=False)  # in quarter notes; while stopped, where the own clock would start
    rate: float = field(compare=False)  # quarter notes a second
    loop: tuple[float, float] | None
    notes_arrive: bool
    clock_arrives: bool
    around: Surroundings

    def settings_in(self, selection: Bars | None) -> Settings:
        """Those that a surface shows: of its selection, else of where the song is."""
        return self.song.settings_at(selection[0] if selection and selection != WHOLE_SONG else self.bar)


def snapshot_of(session: Session, around: Surroundings | None = None) -> Snapshot:
    version, transport, playing = session.song.now, session.transport, session.conductor.is_playing
    place, around = session.place if transport.rolling else transport.own.start, around or Surroundings()
    bar = version.grid.bar_at(place)
    ahead = session.conductor.chords_ahead(place).tolist() if playing else []
    # Live, the chords ahead are only this one held over.
    coming = [symbol for symbol in map(Symbol._make, dict.fromkeys(ahead)) if symbol.chord >= 0][:2]
    near = version.band["chord"][version.grid.rows(bar - BARS_FOR_KEY, bar + BARS_FOR_KEY)]
    given = version.settings_at(bar).key
    key = given if isinstance(given, int) else key_of_chords(near) if (near >= 0).any() else None
    spelled_in = key_of_chords(np.array([symbol.chord for symbol in coming], int)) if key is None else key
    names = [version.chart.spelled.get(own) or own.name(signature_of(spelled_in).sharps) for own in coming] + ["", ""]
    elapsed = transport.elapsed(session.time)
    sounding = {part for part, _ in session.player.sounding}
    return Snapshot(
        song=session.song.copy(),
        revision=session.song.revision,
        state=state_of(session, around),
        playing=playing,
        clock=_clock_name(session),
        tempo=round(session.tempo) if transport.tempo or version.sheet.tempos else None,
        metre=str(version.metre_at(place)),
        bar=bar,
        beat=version.grid.beat_at(place) - version.grid.first_beat(bar),
        key="" if key is None else KEY_NAMES[key],
        chord=names[0],
        next_chord=names[1],
        active=tuple(
            playing and (part in sounding or 0 <= elapsed - struck < 0.4)
            for part, struck in enumerate(session.player.last_struck)
        ),
        soloed=tuple(PARTS[part] for part in sorted(session.player.soloed)),
        kept={lane: channel + 1 for channel, lane in session.listener.lane_of_channel.items() if lane in PARTS},
        rolling=transport.rolling,
        place=place,
        rate=transport.rate,
        loop=transport.loop if transport.rolling else transport.own.loop,
        notes_arrive=session.time - session.last_note_time < LATELY,
        clock_arrives=session.time - transport.midi.fit.arrived < LATELY,
        around=around,
    )


def _clock_name(session: Session) -> str:
    """Of the source that leads, or else of the one that the band waits for."""
    transport = session.transport
    masters = [source for source in transport.sources if source.is_master]
    source = transport.source or next(iter(masters), session.following.clock if session.following else None)
    return source.name if source else ""
