"""Ableton Link. It shares tempo, phase in the bar, start and stop, but no place in the song."""

import math
from time import perf_counter

from hcdmg.bridge.clock.timeline import PATIENCE, ClockSource, Timeline
from hcdmg.engine.music.notes import EARLY

LOOK_EVERY = 0.005  # seconds; a change of tempo is followed that much late
LOOK_WHILE_STOPPED = 0.02
OUT_OF_PHASE = 0.2  # quarter notes; Link moves the beat by more when it joins other peers


class LinkClock(ClockSource):
    name = "Link"
    is_master = True

    def __init__(self, timeline: Timeline, tempo: float) -> None:
        from link import Link  # an extra, for its licence

        super().__init__(timeline)
        self._link = Link(tempo)
        self._link.startStopSyncEnabled = self._link.enabled = True
        self._bar = 4.0  # quarter notes; Link's quantum
        self._origin = 0.0  # Link's beat at the start of the song
        self._was_playing = False
        self._last_note = math.inf  # its time, if a note started the band

    @property
    def peers(self) -> int:
        return int(self._link.numPeers())

    def watch(self, bar: float, first_bar: float) -> float:
        """`bar` and `first_bar` are lengths, which differ with a pickup. Returns when to call again."""
        state, timeline = self._link.captureAppSessionState(), self.timeline
        time, beat, tempo = self._reading(bar)
        is_playing, has_other_bars = state.isPlaying(), bar != self._bar
        has_stopped = self._was_playing and not is_playing
        if self.leads and (has_stopped or has_other_bars or timeline.quarters(time - self._last_note) > PATIENCE * bar):
            timeline.halt(time)
        self._bar, self._was_playing = bar, is_playing
        if self.leads:
            self._last_note = math.inf if is_playing else self._last_note
            self._follow(time, beat, tempo)
        elif not timeline.source:
            timeline.anchor(time, 0.0, tempo)
            if is_playing:
                start = max(state.beatAtTime(state.timeForIsPlaying(), bar), beat)
                self._start(math.ceil((start - OUT_OF_PHASE) / bar) * bar + bar - first_bar)
        return time + (LOOK_EVERY if self.leads else LOOK_WHILE_STOPPED)

    def _reading(self, bar: float) -> tuple[float, float, float]:
        """Our time, with Link's beat and tempo then. The two clocks differ, so they are read together."""
        state, clock = self._link.captureAppSessionState(), self._link.clock()
        time, micros = perf_counter(), clock.micros()
        return time, state.beatAtTime(micros, bar), state.tempo()

    def _start(self, origin: float) -> None:
        time, beat, tempo = self._reading(self._bar)
        self._origin, self._last_note, position = origin, math.inf, beat - origin
        began = max(position, 0.0) // EARLY * EARLY if position > OUT_OF_PHASE else 0.0
        self.timeline.anchor(time, position - began, tempo)
        self.timeline.jump(self, 0.0, began)

    def _follow(self, time: float, beat: float, tempo: float) -> None:
        timeline = self.timeline
        elapsed = timeline.elapsed(time)
        error = beat - self._origin - timeline.position(elapsed)
        if abs(error) < OUT_OF_PHASE:
            timeline.anchor(time, elapsed + error, tempo)
            return
        self._origin += round(error / self._bar) * self._bar  # the nearest place in the song that has this phase
        self._origin -= self._bar * (beat < self._origin)
        timeline.anchor(time, elapsed, tempo)
        timeline.jump(self, elapsed, beat - self._origin)

    def note_played(self, time: float) -> None:
        """Many peers share no start, so a note starts the band too, in the bar that it falls in."""
        if not self.timeline.source:
            self._start((self._reading(self._bar)[1] + EARLY) // self._bar * self._bar)
            self._last_note = time
        elif self._last_note < math.inf:
            self._last_note = time

    def set_playing(self, playing: bool) -> None:
        """For all peers."""
        state = self._link.captureAppSessionState()
        state.setIsPlaying(playing, self._link.clock().micros())
        self._link.commitAppSessionState(state)
        if not playing and self.leads:
            self.timeline.halt(perf_counter())

    def set_tempo(self, tempo: float) -> None:
        state = self._link.captureAppSessionState()
        state.setTempo(tempo, self._link.clock().micros())
        self._link.commitAppSessionState(state)

    def close(self) -> None:
        self._link.enabled = False
