"""One timeline, and the clock sources that may lead it. MIDI clock goes before the others."""

from hcdmg.bridge.clock.midi_clock import MidiClock
from hcdmg.bridge.clock.own import OwnClock
from hcdmg.bridge.clock.position import SongPosition
from hcdmg.bridge.clock.sync import SyncClock
from hcdmg.bridge.clock.timeline import Timeline


class Transport(Timeline):
    def __init__(self, tempo: float | None = None, position: SongPosition | None = None) -> None:
        super().__init__()
        self.midi = MidiClock(self, position or SongPosition())
        self.own = OwnClock(self, tempo)
        self._sync = SyncClock(self)

    @property
    def rolling(self) -> bool:
        return self.source is not None

    @property
    def has_master(self) -> bool:
        return any(source.is_master for source in self.sources)

    @property
    def tempo(self) -> float | None:
        return 60 * self.rate if self.rolling or self.has_master else self.own.given_tempo

    def sync(self, time: float, beat: float, tempo: float) -> None:
        if not self.midi.leads:
            self._sync.sync(time, beat, tempo)
