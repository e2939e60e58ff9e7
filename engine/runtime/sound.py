"""From settings to what the networks are told: the style's embedding, and a seeded draw of `z` with its grooves."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from hcdmg.engine.music.band import LANE, PARTS
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import PULSE
from hcdmg.engine.music.groove import PLAIN, REST, copy_part
from hcdmg.engine.music.grooveset import with_swing
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.score import TRIPLETS_FROM, Touch
from hcdmg.engine.music.tonality import BLUES_FROM, IDIOM
from hcdmg.engine.music.traits import OF_PART, PRESENT, SPREAD, TRAIT, USUAL, of_parts
from hcdmg.engine.runtime import sampling
from hcdmg.engine.runtime.draw import (
    IN_GROOVE,
    NO_ORDERS,
    PRESET_CHOICE,
    PROMPT_CHOICE,
    SWUNG_FROM,
    Draw,
    Style,
    style_scores,
)
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.runtime.folder import Model
from hcdmg.engine.runtime.like import Players, players_of
from hcdmg.engine.runtime.prompt import CHORD_COLOUR, FIRM_ORDER, read_prompt
from hcdmg.presets import Library, Preset, Settings

KIT_RATES, RAREST_DRUM = [TRAIT[f"drums.{lane}"] for lane in LANE], 0.1
IN_FILLS = np.isin(list(LANE), ("kick", "snare", "low_tom", "high_tom", "crash"))
DENSITY_OCTAVES = 3.0  # from one end of a density fader to the other
PLAIN_TO_USUAL = 0.58, 0.85  # the richness of the corpus's melodies at their first decile and their median
IS_SEVENTHS = np.array(IDIOM) == "sevenths"
NOTICEABLE = 0.75  # spreads of a trait
SWING, SEVENTHS = TRAIT["swing"], TRAIT["sevenths"]


@dataclass(frozen=True, eq=False)
class Sound:
    style: Array
    traits: Array
    grooves: Array
    idiom: Array  # NaN leaves a figure to the harmony stage
    colour: float  # the share of notes that may lie outside their chord
    follows_melody: bool  # the style does not ask for plain or rich chords
    touch: Touch
    adventure: float

    def for_melody(self, richness: float) -> "Sound":
        """A plain tune gets fewer sevenths, fewer notes outside the chord, and safer chords."""
        if not self.follows_melody:
            return self
        share = float(np.interp(richness, PLAIN_TO_USUAL, (0, 1)))
        idiom = np.where(IS_SEVENTHS, np.minimum(self.idiom * richness * share, 1), self.idiom)
        return replace(
            self, idiom=idiom, colour=self.colour * share, adventure=self.adventure * max(share, self.adventure)
        )

    def unused_drums(self, cue: Array) -> Array:
        """[beat, lane]. The kit has only the sounds that were drawn for it, and what a fill or an ending needs."""
        unused: Array = (self.traits[KIT_RATES] < RAREST_DRUM) & ~((cue > 0)[:, None] & IN_FILLS)
        unused[1:, LANE["crash"]] &= cue[:-1] == 0
        return unused


@dataclass(eq=False)
class Lineup:
    """A band while it is put together. Each part has the row that it is from, or -1 if its groove is the user's."""

    draw: Draw
    row: int
    traits: Array
    programs: Array
    rows: list[int]

    def change(self, traits: Array, least: float = 0) -> None:
        """Take these traits. A part whose groove they move by over `least` spreads gets the nearest that was played."""
        moved = (np.abs(traits - self.traits) > least * SPREAD) & (IN_GROOVE > 0)
        for part in np.flatnonzero((OF_PART & moved).any(1) & (traits[PRESENT] > 0)).tolist():
            self.rows[part] = self.draw.nearest(traits, part)
        self.traits = traits


class Sounds:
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

    def resolve(self, settings: Settings, identity: Identity, pulse: Array) -> Sound:
        """`pulse` is any one beat of the song."""
        return self._sound(settings, identity, (0, int(pulse["size"]), bool(pulse["compound"])), self._liked(settings))

    def _liked(self, settings: Settings) -> Players | None:
        if not settings.like:
            return None
        path = Path(settings.like)
        return self._players(path, path.is_file() and path.stat().st_mtime_ns)

    def _resolve(self, settings: Settings, identity: Identity, beat: tuple[int, ...], liked: Players | None) -> Sound:
        pulse, ((preset, weight), *others) = np.array(beat, PULSE), self.library.mix(settings)
        style = self._style(preset)
        band, embedding = self._lineup(style, settings, identity, pulse, liked), style.embedding
        for other, other_weight in (pair for pair in others if pair[1] > 0):
            theirs = self._lineup(self._style(other), settings, identity, pulse, liked).traits
            embedding = weight * embedding + other_weight * self._style(other).embedding
            embedding /= np.linalg.norm(embedding)
            shared = ~OF_PART[np.minimum(band.traits, theirs)[PRESENT] == 0].any(0)
            shared[SWING] = False  # half a swing is a muddle, so the stronger style keeps its own
            band.change(np.where(shared, weight * band.traits + other_weight * theirs, band.traits))
            for part in np.flatnonzero((band.traits[PRESENT] > 0) & (theirs[PRESENT] == 0)).tolist():
                band.change(self._denser(band.traits, part, -DENSITY_OCTAVES * other_weight))  # on its way out
        faders = self.library.faders(settings)
        for part, own in enumerate(settings.parts):
            if band.traits[PRESENT[part]] > 0 and (amount := faders.density + own.density - 1):
                band.change(self._denser(band.traits, part, DENSITY_OCTAVES * amount))
        if faders.swing is not None and not pulse["compound"]:
            band.traits[SWING] = max(band.traits[SWING], 0.9) * (faders.swing >= TRIPLETS_FROM)
        grooves = self._grooves(band, liked, bool(pulse["compound"]))
        touch = Touch(tuple(band.programs.tolist()), faders.humanize, faders.swing)
        idiom, colour = self._idiom(style, band), float(self.palette.colour[band.row])
        follows_melody = not _asks_for_chords(style)
        return Sound(embedding, band.traits, grooves, idiom, colour, follows_melody, touch, faders.adventure)

    def _idiom(self, style: Style, band: Lineup) -> Array:
        """A blues is known by its chords too, so it has those of the palette's blues. Others have their sevenths."""
        blues = self.palette.idiom[:, IDIOM.index("blue")] > 2 * BLUES_FROM
        if style.preset.groove == "blues" and blues.any():
            return np.asarray(self.palette.idiom[blues].mean(0))
        told = {"sevenths": band.traits[SEVENTHS], "motion": sampling.MOTION}
        return np.array([told.get(name, np.nan) for name in IDIOM])

    def _lineup(
        self, style: Style, settings: Settings, identity: Identity, pulse: Array, liked: Players | None
    ) -> Lineup:
        palette, preset, draw = self.palette, style.preset, Draw(self.palette, style, identity, pulse)
        seed = settings.seed, identity.salt
        row = draw.row((*seed, zlib.crc32(preset.prompt.encode(errors="replace"))), self._unlike(liked))
        band = Lineup(draw, row, palette.traits[row].copy(), palette.programs[row].astype(int), [row] * len(PARTS))
        for part, own in enumerate(settings.parts):
            wanted = max(band.traits[PRESENT[part]], preset.traits.get(f"{PARTS[part]}.present", (0, 1))[0])
            if wanted > 0 and (own.rerolls or band.traits[PRESENT[part]] == 0):  # another passage's player sits in
                unlike = np.abs(palette.traits[:, SWING] - band.traits[SWING])
                unlike += 100 * (palette.traits[:, PRESENT[part]] < max(wanted - 0.2, 0.1))
                band.rows[part] = other = draw.row((*seed, part, own.rerolls), unlike)
                band.traits = np.where(OF_PART[part], palette.traits[other], band.traits)
        limited = band.traits.copy()
        for name, limits in preset.traits.items():
            limited[TRAIT[name]] = np.clip(limited[TRAIT[name]], *limits)
        band.change(limited, NOTICEABLE)
        for part, index in enumerate(PRESENT):
            if band.traits[index] == 0:
                band.traits[OF_PART[part]], band.traits[index] = USUAL[OF_PART[part]], 0
        self._choose_instruments(band, style)
        if liked:
            _adopt(band, liked, settings)
        return band

    def _unlike(self, liked: Players | None) -> Array | float:
        """The parts that the user's file lacks come from a passage whose other parts are like the file's."""
        if liked is None:
            return 0.0
        own = np.append(np.nonzero(OF_PART[liked.traits[PRESENT] > 0])[1], SWING)
        spread = self.palette.traits[:, own].std(0) + 1e-3
        return np.asarray(np.sqrt((((self.palette.traits[:, own] - liked.traits[own]) / spread) ** 2).mean(1)))

    def _choose_instruments(self, band: Lineup, style: Style) -> None:
        for index, part in enumerate(PARTS[1:]):
            allowed = [program for program in style.preset.instruments.get(part, ()) if program not in style.refused]
            if allowed and band.programs[index] not in allowed:
                band.programs[index] = allowed[band.row % len(allowed)]
            elif band.programs[index] in style.refused:
                refused = np.isin(self.palette.programs[:, index], list(style.refused))
                band.programs[index] = self.palette.programs[band.draw.row((band.row,), 100 * refused), index]

    def _grooves(self, band: Lineup, liked: Players | None, compound: bool) -> Array:
        """Each part's own, on the band's subdivision of the beat."""
        swung, grooves = compound or band.traits[SWING] > SWUNG_FROM, self.palette.grooves(band.row)
        for part, row in enumerate(band.rows):
            if liked and row < 0:
                own, was_swung = liked.grooves, liked.compound or liked.traits[SWING] > SWUNG_FROM
            else:
                own, was_swung = self.palette.grooves(row), band.draw.swung[row]
            copy_part(grooves.reshape(-1), (own if was_swung == swung else with_swing(own, swung)).reshape(-1), part)
            variant = grooves["variant"][..., part]
            if band.traits[PRESENT[part]] == 0:
                variant[:] = REST
            elif (variant != REST).mean() < band.traits[PRESENT[part]] - 0.25:  # it is to play more than it did
                variant[variant == REST] = PLAIN
        return grooves

    def _read_style(self, preset: Preset) -> Style:
        embedding, free = self._embedding(preset.prompt), self.library.built_in["free"]
        if preset.traits or preset.groove:
            scores = style_scores(self.palette, preset, embedding, None, free)
            return Style(preset, embedding, scores, PRESET_CHOICE, NO_ORDERS)
        preset, orders, refused, understood = read_prompt(preset, self.model.wishes, self.library)
        scores = style_scores(self.palette, preset, embedding, orders, free)
        return Style(preset, embedding, scores, PROMPT_CHOICE, orders, frozenset(refused), understood)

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


def _adopt(band: Lineup, liked: Players, settings: Settings) -> None:
    """The file's parts replace the drawn ones, unless they were rerolled."""
    band.traits[SWING] = 1 if liked.compound else liked.traits[SWING]
    for part, own in enumerate(settings.parts):
        if liked.traits[PRESENT[part]] > 0 and not own.rerolls:
            band.traits, band.rows[part] = np.where(OF_PART[part], liked.traits, band.traits), -1
            if part:
                band.programs[part - 1] = liked.programs[part - 1]


def _asks_for_chords(style: Style) -> bool:
    least_sevenths, _ = style.preset.traits.get("sevenths", (0, 1))
    return bool(style.preset.groove or least_sevenths > 0 or abs(style.orders[CHORD_COLOUR]) > FIRM_ORDER / 2)
