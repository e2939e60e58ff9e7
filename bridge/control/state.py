"""What the band is doing in one line, or why it is silent and the cure."""

import math
from dataclasses import dataclass

from hcdmg.bridge.clock.midi_clock import State
from hcdmg.bridge.playing.conductor import Mode
from hcdmg.bridge.playing.session import Session
from hcdmg.presets import PARTS

LATELY = 1.0  # seconds
PAUSE = 8.0  # after which the user has stopped playing


@dataclass(frozen=True)
class Surroundings:
    """What the bridge knows beyond the session."""

    loading: bool = False  # a style waits for the text encoder, or a file is being read
    unsaved: str = ""  # why, if a write has failed
    midi_in: str = ""  # the port's name, if one is open
    midi_out: str = ""
    osc: str = ""  # where it listens
    device: str = ""
    sound: str = "off"  # or starting, on, failed
    sound_failure: str = ""
    guide: bool = True
    link_peers: int | None = None  # None without Link
    is_heard: bool = True  # the band goes somewhere


def state_of(session: Session, around: Surroundings) -> str:
    transport, conductor = session.transport, session.conductor
    if session.is_listening:
        return "Listening for your pulse: the band comes in on a downbeat, after about two bars"
    if not transport.rolling:
        return "Silent: " + _why_stopped(session, around)
    levels = session.song.settings_at(session.bar).levels
    if not any(levels):
        return "Silent: every part is muted; unmute one"
    if not any(levels[part] for part in session.player.soloed or range(len(PARTS))):
        return "Silent: the part that is soloed is muted; unmute it, or end the solo"
    if conductor.is_playing and not around.is_heard:
        return "Silent: " + (around.sound_failure or "no MIDI output is open; turn on the sound (--sound)")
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
    if session.listener.first_note is None and session.keeps_own_time:
        return "Silent: no melody is known in this bar; play one, or go back to the song's bars"
    if session.listener.first_note is None:
        return "Silent: no melody is known here, and none is arriving; is the track routed to the input port?"
    return "Listening: the band comes in at the next bar"


def _why_stopped(session: Session, around: Surroundings) -> str:
    transport = session.transport
    clock = session.time - transport.midi.fit.arrived < LATELY
    if transport.midi.state is State.LOST:
        return "the clock stopped without a Stop; check the cable, or press play again"
    if around.link_peers == 0:
        return "Link has no peers; turn it on in the other program, or press play here"
    if around.link_peers:
        return "Link's peers are stopped; play a note, or start one that has Start Stop Sync on"
    if transport.has_master:
        return "the transport is stopped; press play"
    if session.following:
        return "waiting for you; just play, or tap a bar to count the band in"
    if transport.own.given_tempo:
        return "waiting for play, or for the first note" + ", which is the downbeat" * (not session.setup.pickup)
    if clock:
        return "clock arrives but no Start came; stop the DAW and press play again"
    has_song = session.song.now.bars and session.song.now.sheet.tempos
    if session.time - session.last_note_time < (PAUSE if has_song else math.inf):
        return "notes arrive but no clock; have the DAW send MIDI clock to this port, or give a tempo (--tempo, or tap)"
    if has_song:
        return "stopped; press play, here or in the DAW"
    if around.sound == "starting":
        return "the speakers are starting"
    return "nothing has arrived yet; press play in the DAW"
