"""The user's own parts, which the band is written around."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music.band import PARTS, copy_parts, encode_part, first_bass_notes, silence
from hcdmg.engine.music.chords import CHORDS
from hcdmg.engine.music.crf import observation
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.keys import chroma_and_bass
from hcdmg.engine.music.notes import Array, sustained
from hcdmg.engine.music.piece import Track
from hcdmg.engine.music.score import Touch
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.like import Players, fullest_bars, players_in

TUNE_SHARE = 0.5
# For each beat: the score of each chord, and the pitch that the bass begins it with, or 0.
EVIDENCE = np.dtype([("fit", "f4", CHORDS), ("bass", "u1")])


@dataclass(frozen=True, eq=False)
class Kept:
    notes: Mapping[int, Array]  # by part
    tune: Array
    grid: Grid
    model: Model

    @classmethod
    def of(cls, played: Mapping[str, Array], tune: Array, grid: Grid, model: Model) -> Kept | None:
        notes = {part: played[name] for part, name in enumerate(PARTS) if len(played[name])}
        return cls(notes, tune, grid, model) if notes else None

    @property
    def parts(self) -> list[int]:
        return list(self.notes)

    @property
    def is_pitched(self) -> bool:
        return any(self.notes)

    @cached_property
    def _band(self) -> Array:
        band = silence(len(self.grid))
        for part, notes in self.notes.items():
            encode_part(band, part, notes, self.grid)
        return band

    def write_into(self, band: Array) -> None:
        """As the networks read them."""
        copy_parts(band, self._band, np.broadcast_to(np.isin(range(len(PARTS)), self.parts), (len(band), len(PARTS))))

    @cached_property
    def _fit(self) -> Array:
        """The CRF's score for each beat and chord. Only the user's parts say what the bass note is."""
        chroma, bass = chroma_and_bass(
            sustained(np.concatenate([own for part, own in self.notes.items() if part])), self.grid
        )
        with_tune = chroma + TUNE_SHARE * chroma_and_bass(self.tune, self.grid)[0]
        return np.asarray(observation(with_tune, bass) @ self.model.crf.pitch_class * chroma.any(1, keepdims=True))

    @cached_property
    def progression(self) -> Array:
        """What these parts and the melody spell, which gives the key."""
        return self.model.crf.decode(self._fit, self.grid.pulse)[0]

    @cached_property
    def evidence(self) -> Array:
        evidence = np.zeros(len(self.grid), EVIDENCE)
        evidence["fit"], evidence["bass"] = self._fit, first_bass_notes(self._band)
        return evidence

    @cached_property
    def players(self) -> Players | None:
        tracks = [Track(PARTS[part], notes, is_drum=not part) for part, notes in self.notes.items()]
        grid = fullest_bars(tracks, self.grid)
        band = self._band[self.grid.rows(grid.bar[0], grid.bar[-1] + 1)].copy()
        band["chord"] = self.progression[self.grid.rows(grid.bar[0], grid.bar[-1] + 1)] if self.is_pitched else 0
        return players_in(band, np.array(Touch().programs), grid)
