"""What the bridge is doing, in one frozen value that every surface shows."""

from dataclasses import dataclass, field

import numpy as np

from hcdmg.bridge.clock.midi_clock import State
from hcdmg.bridge.playing.conductor import Mode
from hcdmg.bridge.playing.session import Session
from hcdmg.engine.music.keys import KEY_NAMES
from hcdmg.engine.music.signatures import signature_of
from hcdmg.engine.music.symbols import Symbol
from hcdmg.engine.music.tonality import key_of_chords
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import WHOLE_SONG, Bars
from hcdmg.presets import Settings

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
    loading: bool  # a style waits for the text encoder or for its file
    unsaved: str  # why, if a write has failed

    def settings_in(self, selection: Bars | None) -> Settings:
        """Those that a surface shows: of its selection, else of where the song is."""
        return self.song.settings_at(selection[0] if selection and selection != WHOLE_SONG else self.bar)


def snapshot_of(session: Session, loading: bool = False, unsaved: str = "") -> Snapshot:
    version, transport, playing = session.song.now, session.transport, session.conductor.is_playing
    place = session.place if transport.rolling else 0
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
        state=_state(session),
        playing=playing,
        clock=transport.source.name if transport.source else "",
        tempo=transport.tempo and round(transport.tempo),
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
        loading=loading,
        unsaved=unsaved,
    )


def _state(session: Session) -> str:
    transport, conductor = session.transport, session.conductor
    if not transport.rolling:
        return "Silent: " + _why_stopped(session)
    if not any(session.song.settings_at(session.bar).levels):
        return "Silent: every part is muted"
    if conductor.mode is Mode.ARRANGED:
        return "Playing the arrangement"
    if conductor.mode is Mode.LIVE:
        return f"Silent: {conductor.failure}" if conductor.failure else "Following live: this melody is new"
    ending = session.song.now.ending
    if conductor.mode is Mode.ENDED or (ending is not None and session.bar > ending):
        return "Silent: the band has ended; stop and play to start again"
    if session.arranging.failure:
        return f"Silent: {session.arranging.failure}"
    if transport.elapsed(session.time) < 0:
        return "Counting in"
    if session.listener.first_note is None:
        return "Silent: no melody is known here, and none is arriving; is the track routed to the input port?"
    return "Listening: the band comes in at the next bar"


def _why_stopped(session: Session) -> str:
    transport = session.transport
    clock = session.time - transport.midi.fit.arrived < 1
    if transport.midi.state is State.LOST:
        return "the clock stopped without a Stop; check the cable, or press play again"
    if transport.has_master:
        return "the transport is stopped; press play"
    if transport.own.given_tempo:
        return "waiting for the first note, which is the downbeat"
    if clock:
        return "clock arrives but no Start came; stop the DAW and press play again"
    if session.last_note_time > -np.inf:
        return "notes arrive but no clock; have the DAW send MIDI clock to this port, or give a tempo (--tempo, or tap)"
    return "nothing has arrived yet; press play in the DAW"
