"""A simulated DAW around the bridge's own session, with the shipped model."""

import random
from collections import namedtuple

import numpy as np

from hcdmg.bridge.app.rehearsal import Rehearsal
from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.bridge.control.dispatcher import Dispatcher
from hcdmg.bridge.control.snapshot import snapshot_of
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.playing.session import Setup
from hcdmg.bridge.playing.take import take_piece
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.song.history import History
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.version import Version, blank_sheet
from hcdmg.presets import CONTROLS, ControlError, Settings

PART_NAMES = ("Drums", "Bass", "Chords", "Pad")
Sent = namedtuple("Sent", "time part pitch velocity")


def empty_song(metre=None):
    return Song(History(Version(blank_sheet(metre or Metre()), settings=((0, Settings(humanize=0)),))))


class Studio(Rehearsal, Surface):
    def __init__(self, arranger, song=None, bpm=120, jitter=0.0, **setup):
        super().__init__(Planner(arranger), song or empty_song(), Setup(**setup))
        self.song, self.transport, self.clock = self.session.song, self.session.transport, self.session.transport.midi
        self.dispatcher = Dispatcher(self.session, {})
        self.time, self.bpm, self.jitter, self.random = 1.0, bpm, jitter, random.Random(0)
        self.sent, self.sounding, self.reports, self.replies, self.takes = [], set(), [], [], []
        self.refusals = []  # apart from `reports`, to which the writer's thread may add at any moment

    def reply(self, sender, name, *values):
        (self.reports if name == "error" else self.replies).extend(values)
        self.refusals.extend(values if name == "error" else ())

    def note(self, part, pitch, velocity):
        assert ((part, pitch) in self.sounding) != bool(velocity), "each Note On needs its own Note Off"
        (self.sounding.add if velocity else self.sounding.remove)((part, pitch))
        self.sent.append(Sent(self.session.time, part, pitch, velocity))

    def report(self, message):
        self.reports.append(message)

    def finish(self):
        self.takes.append(take_piece(np.concatenate(self.rows)))
        self.rows.clear()

    @property
    def state(self):
        return snapshot_of(self.session).state

    @property
    def settings(self):
        return snapshot_of(self.session).settings_in(self.selection)

    @property
    def piece(self):
        return song_piece(self.song, self.session.library)

    def at(self, time, action, *arguments):
        self.run_until(time)
        action(time, *arguments)
        self.settle(time)

    def wait(self, seconds):
        self.time += seconds
        self.run_until(self.time)
        self.settle(self.time)

    def control(self, name, *values):
        """Raises what is refused at once. Later errors go to `reports`."""
        self.run_until(self.time)
        self.refusals.clear()
        self.dispatcher.dispatch(Command(self.time, CONTROLS[name], CONTROLS[name].read(values), self))
        for refusal in self.refusals:
            assert "internal error" not in refusal
            self.reports.remove(refusal)
            raise ControlError(refusal)
        self.settle(self.time)

    def load(self, notes):
        self.control("melody", *(value for note in notes for value in note))

    def start(self):
        self.at(self.time - 0.001, self.clock.start)

    def stop(self):
        self.at(self.time - 0.002, self.clock.stop)
        self.wait(0.2)

    def locate(self, quarters, stopping=True, unit=4):
        """As Ardour does, or without `stopping` as Live does."""
        if stopping:
            self.at(self.time - 0.003, self.clock.stop)
        self.at(self.time - 0.002, self.clock.locate, round(quarters * unit))
        if stopping:
            self.at(self.time - 0.001, lambda _: self.clock.resume())

    def roll(self, notes, start, end, clock=True, channel=0):
        """Play from one position to another. Returns the strikes of the band, as `tunes.strikes` does."""
        began, beat = self.time, 60 / self.bpm
        events = [
            (tick / 24 + (self.random.uniform(-1, 1) * self.jitter / beat if tick else 0), 0, self.clock.tick)
            for tick in range(round((end - start) * 24) * clock)
        ]
        for pitch, first, length, velocity, *own in notes:
            if start <= first < end:
                events.append((first - start, 2, self.session.note, *(own or [channel]), pitch, velocity))
                events.append(
                    (min(first + length, end - 0.02) - start, 1, self.session.note, *(own or [channel]), pitch, 0)
                )
        for place, _, *action in sorted(events, key=lambda event: event[:2]):
            self.at(began + place * beat, *action)
        self.time = began + (end - start) * beat
        self.run_until(self.time - 0.004)
        return self.strikes(began, self.time)

    def strikes(self, began, ended):
        began, ended = began - self.session.setup.latency, ended - self.session.setup.latency
        return {
            (round((sent.time - began) * self.bpm / 5), PART_NAMES[sent.part], sent.pitch)
            for sent in self.sent
            if sent.velocity and began - 0.02 <= sent.time < ended - 0.02
        }

    def loop(self, notes, passes, start=0, end=16, **how):
        played = []
        for _ in range(passes):
            self.locate(start, **how)
            played.append(self.roll(notes, start, end))
        return played

    def lateness(self, since, origin):
        """In ms, from the nearest twelfth of a quarter note."""
        twelfths = np.array(
            [(sent.time - origin) * self.bpm / 5 for sent in self.sent if sent.velocity and sent.time > since]
        )
        return (twelfths - np.round(twelfths)) * 5000 / self.bpm
