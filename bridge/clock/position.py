"""Reading Song Position, which counts sixteenths from most senders and clocks from Ardour."""

from hcdmg.bridge.clock.fit import TICKS
from hcdmg.engine.music.channels import ALL_NOTES_OFF, ALL_SOUND_OFF, SUSTAIN


class SongPosition:
    def __init__(self, counts_clocks: bool | None = None) -> None:
        """None works out the unit from what the sender does."""
        self._set = counts_clocks
        self._proven: bool | None = None
        self.ardour_is_running = False
        self._resets: set[tuple[int, int]] = set()

    def control_change(self, channel: int, number: int) -> None:
        if number in (SUSTAIN, ALL_SOUND_OFF, ALL_NOTES_OFF):
            self._resets.add((channel, number))

    @property
    def _resets_like_ardour(self) -> bool:
        return self._resets == {(channel, number) for channel in range(16) for number in (SUSTAIN, ALL_NOTES_OFF)}

    def quarters(self, value: int, stopped_at: float | None) -> float:
        """Resuming where it stopped, or on the next beat, shows which unit a sender means."""
        if value % 6:
            self._proven = False
        elif stopped_at is not None and stopped_at > 2:
            for counts_clocks, unit in ((False, 4), (True, TICKS)):
                suspected = self.ardour_is_running or self._resets_like_ardour or not counts_clocks
                if suspected and -0.3 < value / unit - stopped_at <= 1.05 and self._proven is None:
                    self._proven = counts_clocks
        verdicts = self._set, self._proven, self.ardour_is_running or self._resets_like_ardour
        return value / (TICKS if next(verdict for verdict in verdicts if verdict is not None) else 4)
