"""Reading what a phrase asks for from its embedding: more or less of something, a genre, or nothing known."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import AXES
from hcdmg.presets.library import GROOVES


@dataclass(frozen=True)
class WishReader:
    hidden: Array  # the last row of each layer is its offset
    to_orders: Array
    to_genres: Array  # GROOVES, and then none of them
    to_known: Array

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> WishReader:
        return cls(*(tables[f"wishes.{name}"] for name in cls.__dataclass_fields__))

    def _scores(self, clauses: Array, layer: Array) -> Array:
        hidden = np.maximum(clauses @ self.hidden[:-1].astype(np.float32) + self.hidden[-1], 0)
        return np.asarray(hidden @ layer[:-1].astype(np.float32) + layer[-1])

    def leanings(self, clauses: Array) -> Array:
        """What a prompt asks on each axis, from -1 to 1: the most that any of its clauses asks."""
        scores = self._scores(clauses, self.to_orders).reshape(len(clauses), -1, 3)
        less, neither, more = np.exp(scores - scores.max(2, keepdims=True)).transpose(2, 0, 1)
        # Unfamiliar words only lean one way, so "neither" counts for less than the classifier thinks.
        asked = (more - less) / (more + less + 0.2 * neither)
        return np.asarray(asked[np.abs(asked).argmax(0), np.arange(len(AXES))])

    def genre(self, clauses: Array) -> str:
        """The genre that a clause names most surely, or an empty string."""
        scores = self._scores(clauses, self.to_genres)
        doubt = np.minimum(self._scores(clauses, self.to_known), 0)
        above_none = (scores[:, :-1] - scores[:, -1:] + doubt).max(0)
        return GROOVES[int(above_none.argmax())] if above_none.max() > 0 else ""

    def knows(self, clauses: Array) -> bool:
        """Whether any clause is more like a phrase of the captions than like words picked at random."""
        return bool(self._scores(clauses, self.to_known).max() > 0)
