"""The distribution of `z` given a style: the traits and grooves of real passages, and a learned score for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcdmg.engine.music.grooveset import unpacked
from hcdmg.engine.music.inputs import joined, tempo_features
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.traits import standardised

# What a prompt can ask for more or less of, by the vocabulary's names for the two ends.
AXES = (
    ("sparse", "busy"),
    ("drumless", "drums"),
    ("straight", "swung"),
    ("short", "held"),
    ("soft", "loud"),
    ("plain", "rich"),
)
CHUNK = 1024


def setting_features(tempo: Array, pulse: Array, swung: Array) -> Array:
    """What besides its style decides how a song is played: tempo, metre, and whether the melody swings."""
    return joined(tempo_features(tempo), np.stack([pulse["size"] == 3, pulse["compound"], swung], -1))


def nearest_rows(traits: Array, others: Array) -> Array:
    """For each row of `traits`, the most similar of `others`."""
    known = standardised(others)
    chunks = np.array_split(standardised(traits), len(traits) // CHUNK + 1)
    return np.concatenate([(chunk @ known.T - (known**2).sum(1) / 2).argmax(1) for chunk in chunks])


@dataclass(frozen=True)
class Palette:
    traits: Array  # a row a passage
    programs: Array
    keys: Array
    commonness: Array  # log of how many passages of the corpus a row stands for
    standing: Array  # on each of the AXES, from -1 to 1
    idiom: Array
    colour: Array  # the share of its notes that lie outside their chord
    signs: Array  # whether it plays each genre's rhythm
    triple: Array
    compound: Array
    fine_tuned: Array  # whether it is from the songs that the model was fine-tuned on
    groove_spans: Array  # where its groove set lies in `packed_grooves`
    packed_grooves: Array
    from_style: Array  # the last row is the offset
    from_setting: Array

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> Palette:
        stored = (tables[f"palette.{name}"] for name in cls.__dataclass_fields__)
        return cls(*(table.astype(np.float32) if table.dtype == np.float16 else table for table in stored))

    @cached_property
    def by_trait(self) -> Array:
        """A row a trait, which is far quicker to pick from than a column."""
        return np.ascontiguousarray(self.traits.T)

    def grooves(self, row: int) -> Array:
        return unpacked(self.packed_grooves[slice(*self.groove_spans[row])].tobytes())

    def style_scores(self, style: Array) -> Array:
        """log p(row | style) - log p(row), up to a constant."""
        query = style @ self.from_style[:-1] + self.from_style[-1]
        return np.asarray(self.keys @ (query / np.linalg.norm(query)))

    def setting_scores(self, setting: Array) -> Array:
        return np.asarray(self.keys @ (setting @ self.from_setting) + self.commonness)
