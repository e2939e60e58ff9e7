"""What the bridge is doing, in one frozen value for the terminal view and for OSC."""

from dataclasses import dataclass

import numpy as np

from hcdmg.bridge.desk import WHOLE_SONG, Desk
from hcdmg.bridge.session import Session
from hcdmg.engine.music.keys import KEY_NAMES, key_of
from hcdmg.engine.music.signatures import signature_of
from hcdmg.engine.music.symbols import Symbol
from hcdmg.presets import Settings

BARS_SHOWN = 32


@dataclass(frozen=True)
class Status:
    state: str  # what the band does, or why it is silent
    playing: bool
    tempo: float | None
    metre: str
    bar: int  # from 0, as is the beat
    beat: int
    key: str
    chord: str
    next_chord: str
    style: str
    section: str
    settings: Settings
    active: tuple[bool, ...]
    first_shown: int
    heard: tuple[bool, ...]


def status_of(session: Session, desk: Desk) -> Status:
    song, transport, settings = session.song, session.transport, desk.settings
    bar, beat = divmod(song.beat_at(session.place) if transport.rolling else 0, song.metre.beats)
    playing = session.conductor.mode != "silent"
    ahead = session.conductor.chords_ahead(session.place).tolist() if playing else []
    # Live, the chords ahead are only this one held over.
    coming = [symbol for symbol in map(Symbol._make, dict.fromkeys(ahead)) if symbol.chord >= 0][:2]
    first = bar // BARS_SHOWN * BARS_SHOWN
    near = song.band["chord"][max(bar - 16, 0) * song.metre.beats : (bar + 16) * song.metre.beats]
    key = settings.key if isinstance(settings.key, int) else key_of(near[near >= 0]) if (near >= 0).any() else None
    sharps = signature_of(key_of(np.array([symbol.chord for symbol in coming], int)) if key is None else key).sharps
    names = [symbol.name(sharps) for symbol in coming] + ["", ""]
    elapsed = transport.elapsed(session.time)
    sounding = {part for part, _ in session.player.sounding}
    return Status(
        state=_state(session),
        playing=playing,
        tempo=transport.tempo and round(transport.tempo),
        metre=str(song.metre),
        bar=bar,
        beat=beat,
        key="" if key is None else KEY_NAMES[key],
        chord=names[0],
        next_chord=names[1],
        style=style_name(settings) + " (loading the text encoder)" * bool(desk.fetching),
        section="" if desk.focus == WHOLE_SONG else f"bars {desk.focus[0] + 1} to {desk.focus[1]}",
        settings=settings,
        active=tuple(
            playing and (part in sounding or 0 <= elapsed - struck < 0.4)
            for part, struck in enumerate(session.player.last_struck)
        ),
        first_shown=first,
        heard=tuple(song.is_heard((shown + 1) * song.metre.beats - 1) for shown in range(first, first + BARS_SHOWN)),
    )


def style_name(settings: Settings) -> str:
    if settings.prompt:
        return f'"{settings.prompt}"'
    return "{} to {}, {:.0%}".format(*settings.blend) if settings.blend else settings.style


def _state(session: Session) -> str:
    transport, conductor = session.transport, session.conductor
    if not transport.rolling:
        return "Silent: " + _why_stopped(session)
    if not any(session.song.settings_at(session.song.bar_at(session.place)).levels):
        return "Silent: every part is muted"
    if conductor.mode != "silent":
        return "Playing the arrangement" if conductor.mode == "arranged" else "Following live: this melody is new"
    if conductor.ended:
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
    clock = session.time - transport.clock.arrived < 1
    if transport.lost_clock:
        return "the clock stopped without a Stop; check the cable, or press play again"
    if transport.has_master:
        return "the transport is stopped; press play"
    if transport.given_tempo:
        return "waiting for the first note, which is the downbeat"
    if clock:
        return "clock arrives but no Start came; stop the DAW and press play again"
    if session.last_note_time > -np.inf:
        return "notes arrive but no clock; have the DAW send MIDI clock to this port, or give a tempo (--tempo, or tap)"
    return "nothing has arrived yet; press play in the DAW"
