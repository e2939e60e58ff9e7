"""Drawing a passage of the palette for a style, and finding the one that is nearest to a part's traits."""

from dataclasses import dataclass

import numpy as np

from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import AXES, Palette, setting_features
from hcdmg.engine.music.traits import OF_PART, PRESENT, SPREAD, TRAIT, of_parts
from hcdmg.presets import Preset
from hcdmg.presets.library import GROOVES

OUTSIDE_RANGE = 40.0  # the price of one standard deviation outside a preset's range
OTHER_INSTRUMENT = 1.0
AGAINST_THE_MELODY = 8.0  # swinging under a straight melody, or the reverse, must be asked for
MUDDLED_SWING = 2.0  # a passage that is half on triplets was mostly just played loosely
SWUNG_FROM = 0.3
# The scores are sharp enough to single out a few passages, and songs would be alike. So this many best ones tie.
PRESET_CHOICE, PROMPT_CHOICE = 150, 20
LEANING_STRENGTH = 10.0  # what a prompt asks for outweighs what is common
WHOLE_BAND = 2.5  # and unless it asks otherwise, all four parts play
# The songs of a fine-tuning are preferred unless a style rules them out, and then win three draws in four.
FINE_TUNED_LEAD, FINE_TUNED_ODDS = 15.0, 3.0
NOT_ALLOWED = 1e3  # further than any row's traits are
NO_LEANINGS = np.zeros(len(AXES))
# The traits that a groove decides. Density counts most, since a fader moves it.
IN_GROOVE = np.ones(len(TRAIT), np.float32)
IN_GROOVE[[index for name in ("present", "loudness", "accent", "register") for index in of_parts(name)]] = 0
IN_GROOVE[of_parts("density")] = 8


@dataclass(frozen=True, eq=False)
class Style:
    """A preset, and what the palette makes of it."""

    preset: Preset
    embedding: Array
    scores: Array  # a row each
    choice: int
    leanings: Array
    refused: frozenset[int] = frozenset()  # programs
    understood: bool = True


def style_scores(palette: Palette, preset: Preset, embedding: Array, leanings: Array | None, free: Preset) -> Array:
    """The limits of the `free` preset only keep odd passages out, so they do not bind the songs of a fine-tuning."""
    traits, scores = palette.traits, palette.style_scores(embedding)
    scores -= MUDDLED_SWING * (np.abs(traits[:, TRAIT["swing"]] - SWUNG_FROM) < 0.22)
    if leanings is not None:
        scores = (
            scores + LEANING_STRENGTH * palette.standing @ leanings + WHOLE_BAND * (traits[:, PRESENT] > 0.7).sum(1)
        )
    for name, limits in preset.traits.items():
        values = traits[:, TRAIT[name]]
        bound = ~(palette.fine_tuned & (limits == free.traits.get(name)))
        scores = scores - OUTSIDE_RANGE * bound * np.abs(values - values.clip(*limits)) / SPREAD[TRAIT[name]]
    for part, allowed in preset.instruments.items():
        scores = scores - OTHER_INSTRUMENT * ~np.isin(palette.programs[:, PARTS.index(part) - 1], allowed)
    return np.asarray(scores + FINE_TUNED_LEAD * palette.fine_tuned)


class Draw:
    """The rows that suit one style in one song."""

    def __init__(self, palette: Palette, style: Style, identity: Identity, pulse: Array) -> None:
        self.palette = palette
        self.swung = palette.compound | (palette.by_trait[TRAIT["swing"]] > SWUNG_FROM)
        tempo = np.array(identity.tempo / (1.5 if pulse["compound"] else 1))
        scores = style.scores + palette.setting_scores(setting_features(tempo, pulse, np.array(identity.swung)))
        if not pulse["compound"]:
            scores -= AGAINST_THE_MELODY * (self.swung != identity.swung)
        in_metre = (palette.triple == (pulse["size"] == 3)) & (self.swung if pulse["compound"] else ~palette.compound)
        in_genre = palette.signs[:, GROOVES.index(style.preset.groove)] if style.preset.groove else in_metre
        # A genre's rhythm is kept even in a metre that it was never played in.
        self.allowed = next(rows for rows in (in_genre & in_metre, in_genre, in_metre, in_metre | True) if rows.any())
        choice = min(style.choice, -(-int(self.allowed.sum()) // 4))
        scores = np.where(self.allowed, scores, -np.inf)
        self.scores = np.minimum(scores, np.partition(scores, -choice)[-choice])
        odds = np.exp(self.scores - self.scores.max())
        if (own := odds[palette.fine_tuned].sum()) >= 1:
            self.scores += palette.fine_tuned * np.log(max(FINE_TUNED_ODDS * (odds.sum() - own) / own, 1))

    def row(self, seed: tuple[int, ...], unlike: Array | float = 0.0) -> int:
        """A seeded draw from the softmax of the scores. `unlike` counts against a row, in standard deviations."""
        return int(self._with_chance(seed, unlike).argmax())

    def rows(self, seed: tuple[int, ...], unlike: Array | float, count: int) -> Array:
        """Up to `count` draws, none twice."""
        scores = self._with_chance(seed, unlike)
        best = np.argsort(-scores)[:count]
        return np.asarray(best[scores[best] >= scores[best[0]] - OUTSIDE_RANGE])

    def _with_chance(self, seed: tuple[int, ...], unlike: Array | float) -> Array:
        waits = np.random.default_rng(seed).standard_exponential(len(self.scores), np.float32)
        return np.asarray(self.scores - OUTSIDE_RANGE * unlike - np.log(waits + 1e-20))

    def nearest(self, traits: Array, part: int) -> int:
        """The row whose part is most as `traits` describe it."""
        return int(self._distances(traits, part).argmin())

    def near(self, traits: Array, part: int, count: int) -> Array:
        """The nearest rows that have the part, up to `count` of them."""
        distances = self._distances(traits, part)
        rows = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
        return np.sort(rows[distances[rows] < NOT_ALLOWED])

    def _distances(self, traits: Array, part: int) -> Array:
        own = np.append(np.flatnonzero(OF_PART[part]), TRAIT["swing"])
        distance = IN_GROOVE[own] / SPREAD[own] ** 2 @ np.square(self.palette.by_trait[own] - traits[own, None])
        absent = self.palette.by_trait[PRESENT[part]] == 0
        return np.asarray(distance + NOT_ALLOWED * (~self.allowed + 10 * absent))
