"""From settings to what the networks are told: the style's embedding, and a seeded draw of `z` with its grooves."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from hcdmg.engine.music.band import LANE, PARTS
from hcdmg.engine.music.chords import HAS_SEVENTH
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import PULSE
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.score import TRIPLETS_FROM, Touch
from hcdmg.engine.music.tonality import BLUES_FROM, IDIOM
from hcdmg.engine.music.traits import OF_PART, PRESENT, TRAIT, of_parts
from hcdmg.engine.runtime import sampling
from hcdmg.engine.runtime.draw import NO_LEANINGS, PRESET_CHOICE, PROMPT_CHOICE, Style, style_scores
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.ladder import KIT_RATES, RAREST_DRUM, Ladder
from hcdmg.engine.runtime.like import Players, players_of
from hcdmg.engine.runtime.lineup import LIKED, SWING, Lineup
from hcdmg.engine.runtime.prompt import CHORD_COLOUR, FIRM_LEANING, read_prompt
from hcdmg.presets import Library, Preset, Settings

IN_FILLS = np.isin(list(LANE), ("kick", "snare", "low_tom", "high_tom", "crash"))
DENSITY_OCTAVES = 3.0  # from one end of a density fader to the other
PLAIN_TO_USUAL = 0.58, 0.85  # the richness of the corpus's melodies at their first decile and their median
IS_SEVENTHS = np.array(IDIOM) == "sevenths"


@dataclass(frozen=True, eq=False)
class Sound:
    style: Array
    traits: Array
    grooves: Ladder
    idiom: Array  # NaN leaves a figure to the harmony stage
    colour: float  # the share of notes that may lie outside their chord
    follows_melody: bool  # the style does not ask for plain or rich chords
    touch: Touch
    adventure: float

    def for_melody(self, richness: float) -> Sound:
        """A plain tune gets fewer sevenths, fewer notes outside the chord, and safer chords."""
        share = float(np.interp(richness, PLAIN_TO_USUAL, (0, 1)))
        idiom = np.where(IS_SEVENTHS, np.minimum(self.idiom * richness * share, 1), self.idiom)
        adventure = self.adventure * max(share, self.adventure)  # turned right up, it is heard on any tune
        return replace(self, idiom=idiom, colour=self.colour * share, adventure=adventure)

    def over(self, progression: Array) -> Sound:
        """The parts are told how rich these chords are, not how rich the drawn passage's were."""
        traits, sevenths = self.traits.copy(), HAS_SEVENTH[progression].mean()
        traits[TRAIT["tones"]] += sevenths - traits[TRAIT["sevenths"]]
        traits[TRAIT["sevenths"]] = sevenths
        return replace(self, traits=traits)

    def unused_drums(self, cue: Array) -> Array:
        """[beat, lane]. The kit has only the sounds that were drawn for it, and what a fill or an ending needs."""
        unused: Array = (self.traits[KIT_RATES] < RAREST_DRUM) & ~((cue > 0)[:, None] & IN_FILLS)
        unused[1:, LANE["crash"]] &= cue[:-1] == 0
        return unused


class SoundResolver:
    def __init__(self, model: Model, preset_folder: Path | None = None) -> None:
        self.model, self.palette = model, model.palette
        self.library = Library(TRAIT, preset_folder)
        self._style = lru_cache(32)(self._read_style)
        self._players = lru_cache(8)(lambda path, _version: players_of(path, model))
        self._sound = lru_cache(16)(self._resolve)

    def prepare(self, settings: Settings) -> str:
        """Do what is slow or may fail about a style. Returns a notice for the user if its words were not understood."""
        self._liked(settings)
        unknown = [preset.prompt for preset, _ in self.library.mix(settings) if not self._style(preset).understood]
        return "".join(f"{text!r} names no genre, instrument or way of playing that is known" for text in unknown[:1])

    def resolve(self, settings: Settings, identity: Identity, pulse: Array, kept: Players | None = None) -> Sound:
        """`pulse` is any one beat of the song."""
        liked = kept.beside(self._liked(settings)) if kept else self._liked(settings)
        return self._sound(settings, identity, (0, int(pulse["size"]), bool(pulse["compound"])), liked)

    def _liked(self, settings: Settings) -> Players | None:
        if not settings.like:
            return None
        path = Path(settings.like)
        return self._players(path, path.is_file() and path.stat().st_mtime_ns)

    def _resolve(self, settings: Settings, identity: Identity, beat: tuple[int, ...], liked: Players | None) -> Sound:
        pulse, ((preset, weight), *others) = np.array(beat, PULSE), self.library.mix(settings)
        style = self._style(preset)
        band, embedding = Lineup(self.palette, style, settings, identity, pulse, liked), style.embedding
        for other, other_weight in (pair for pair in others if pair[1] > 0):
            theirs = Lineup(self.palette, self._style(other), settings, identity, pulse, liked).traits
            embedding = weight * embedding + other_weight * self._style(other).embedding
            embedding /= np.linalg.norm(embedding)
            shared = ~OF_PART[np.minimum(band.traits, theirs)[PRESENT] == 0].any(0)
            shared[SWING] = False  # half a swing is a muddle, so the stronger style keeps its own
            band.change(np.where(shared, weight * band.traits + other_weight * theirs, band.traits))
            for part in np.flatnonzero((band.traits[PRESENT] > 0) & (theirs[PRESENT] == 0)).tolist():
                band.change(self._denser(band.traits, part, -DENSITY_OCTAVES * other_weight))  # on its way out
        faders = self.library.faders(settings)
        for part, own in enumerate(settings.parts):
            as_in_file = band.rows[part] == LIKED and settings.density is None  # a preset's density leaves it alone
            if band.traits[PRESENT[part]] > 0 and (amount := (0.5 if as_in_file else faders.density) + own.density - 1):
                band.change(self._denser(band.traits, part, DENSITY_OCTAVES * amount))
        if faders.swing is not None and not pulse["compound"]:
            band.traits[SWING] = max(band.traits[SWING], 0.9) * (faders.swing >= TRIPLETS_FROM)
        touch = Touch(tuple(band.programs.tolist()), faders.humanize, faders.swing)
        idiom, colour = self._idiom(style, band), float(self.palette.colour[band.row])
        follows_melody = not _asks_for_chords(style)
        grooves = Ladder(band, self.model.dynamics, self._denser)
        return Sound(embedding, band.traits, grooves, idiom, colour, follows_melody, touch, faders.adventure)

    def _idiom(self, style: Style, band: Lineup) -> Array:
        """A blues is known by its chords too, so it has those of the palette's blues. Others have their sevenths."""
        blues = self.palette.idiom[:, IDIOM.index("blue")] > 2 * BLUES_FROM
        told = {"sevenths": band.traits[TRAIT["sevenths"]]}
        if style.preset.groove == "blues" and blues.any():
            told = dict(zip(IDIOM, self.palette.idiom[blues].mean(0), strict=True))
        return np.array([(told | {"motion": sampling.MOTION}).get(name, np.nan) for name in IDIOM])

    def _read_style(self, preset: Preset) -> Style:
        embedding, free = self._embedding(preset.prompt), self.library.built_in["free"]
        if preset.traits or preset.groove:
            scores = style_scores(self.palette, preset, embedding, None, free)
            return Style(preset, embedding, scores, PRESET_CHOICE, NO_LEANINGS)
        preset, leanings, refused, understood = read_prompt(preset, self.model.wishes, self.library)
        scores = style_scores(self.palette, preset, embedding, leanings, free)
        return Style(preset, embedding, scores, PROMPT_CHOICE, leanings, frozenset(refused), understood)

    def _embedding(self, prompt: str) -> Array:
        known = self.model.prompts.get(prompt)
        return text_encoder()(prompt) if known is None else known

    def _denser(self, traits: Array, part: int, octaves: float) -> Array:
        """Change a part's density, and with it the traits that go with density in real passages."""
        density = TRAIT[f"{PARTS[part]}.density"]
        change = np.clip(traits[density] + octaves, min(-2, traits[density]), max(2, traits[density])) - traits[density]
        moved = (traits + change * self._slopes[part]).clip(*self._limits)
        return np.where(OF_PART[part], moved, traits).astype(np.float32)

    @cached_property
    def _limits(self) -> tuple[Array, Array]:
        return self.palette.traits.min(0), self.palette.traits.max(0)

    @cached_property
    def _slopes(self) -> list[Array]:
        slopes = []
        for part, name in enumerate(PARTS):
            rows = self.palette.traits[self.palette.traits[:, PRESENT[part]] > 0]
            density = rows[:, TRAIT[f"{name}.density"]] - rows[:, TRAIT[f"{name}.density"]].sum() / max(len(rows), 1)
            slope = density @ rows / (density @ density + 1e-6) * OF_PART[part]
            slope[[PRESENT[part], *of_parts("loudness"), *of_parts("register")]] = 0
            slope[TRAIT[f"{name}.density"]] = 1
            slopes.append(slope)
        return slopes


def _asks_for_chords(style: Style) -> bool:
    least_sevenths, _ = style.preset.traits.get("sevenths", (0, 1))
    return bool(style.preset.groove or least_sevenths > 0 or abs(style.leanings[CHORD_COLOUR]) > FIRM_LEANING / 2)
