"""The band's rows around the bar that is being played, as they were and will be played."""

import numpy as np

from hcdmg.bridge.clock.timeline import SAME
from hcdmg.bridge.playing.listener import Listener
from hcdmg.engine.music.band import HARMONY, copy_parts, silence
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.score import Touch, band_notes
from hcdmg.engine.music.symbols import copy_symbols
from hcdmg.engine.song.stretch import Plan, Stretch, harmonised
from hcdmg.engine.song.version import MELODY, Version
from hcdmg.presets import Settings

BEHIND, AHEAD = 16, 2  # bars


class Rows:
    def __init__(self, song_grid: Grid, bar: int, earlier: Rows | None = None) -> None:
        self.bars = max(bar - BEHIND, 0), bar + AHEAD + 1
        self.grid, self._song_grid = song_grid.bars(*self.bars), song_grid
        self._first, self.band = song_grid.first_beat(self.bars[0]), silence(len(self.grid))
        self._notes: tuple[object, list[Array]] = None, []  # and what they were made from
        if earlier:
            kept = earlier.band[self._first - earlier._first :][: len(self.band)]
            self.band[: len(kept)] = kept

    def row_at(self, place: float) -> int:
        return self._song_grid.beat_at(place) - self._first

    def notes(self, touch: Touch) -> list[Array]:
        """By part. They are asked for on each beat, on the thread that sends them, and seldom differ."""
        if (source := (self.band.tobytes(), touch)) != self._notes[0]:
            self._notes = source, band_notes(self.band, self.grid, touch)
        return self._notes[1]

    def take(self, plan: Plan) -> int:
        """Write what the plan has done. Returns the row after its last."""
        first = plan.first - self._first
        rows = self.band[first : first + len(plan.band)] if first >= 0 else self.band[:0]
        copy_parts(rows, plan.band[: len(rows)], plan.done[: len(rows), :HARMONY])
        copy_symbols(rows, plan.band[: len(rows)], plan.done[: len(rows), HARMONY])
        return first + len(rows)

    def stretch(
        self, version: Version, listener: Listener, settings: Settings, tempo: float, last_bar: int, until: float
    ) -> Stretch:
        """What has been heard before `until`, and what has been played. Nothing in it is stale."""
        grid = self.grid.bars(self.bars[0], last_bar)
        played, starts = listener.so_far(grid.edges[0], until), grid.edges[:-1]
        beats, _ = version.rows(self._first + np.arange(len(grid)))
        beats["heard"] = (beats["heard"] | (starts >= listener.start - SAME)) & (starts < until - SAME)
        beats["stale"] = False
        identity = version.identity or Identity.of(encode_melody(harmonised(played[MELODY]), grid), grid, tempo)
        band, own = self.band[: len(grid)].copy(), slice(0, len(grid))
        is_known = version.sections and version.is_heard(version.grid.beat_at(until))
        return Stretch(
            settings,
            identity,
            grid,
            self._first,
            played,
            beats,
            band,
            own,
            version.chart,
            version.sections if is_known else None,
        )
