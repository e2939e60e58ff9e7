"""Putting a band together from the palette's players and the user's file."""

import zlib

import numpy as np

from hcdmg.engine.music.band import LANE, LANES, PARTS
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import SLOTS
from hcdmg.engine.music.groove import LONGEST_BAR, PLAIN, REST, ROWS, copy_part
from hcdmg.engine.music.grooveset import with_swing
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import Palette
from hcdmg.engine.music.traits import OF_PART, PRESENT, SPREAD, TRAIT, USUAL
from hcdmg.engine.runtime.draw import IN_GROOVE, SWUNG_FROM, Draw, Style
from hcdmg.engine.runtime.like import Players
from hcdmg.presets import Preset, Settings

SWING = TRAIT["swing"]
NOTICEABLE = 0.75  # spreads of a trait
AUDITIONS = 128
LOCKED_TO = [LANE["kick"], LANE["snare"], *range(LANES, ROWS)]
KICK, BASS = 0, 2  # among those
LIKED = -1  # in place of a row, for a part of the user's file


class Lineup:
    """One passage's band to begin with. `rows` says which passage each part's groove is from."""

    def __init__(
        self,
        palette: Palette,
        style: Style,
        settings: Settings,
        identity: Identity,
        pulse: Array,
        liked: Players | None,
    ) -> None:
        self.palette, self.liked, self.compound = palette, liked, bool(pulse["compound"])
        self.has_genre = bool(style.preset.groove)
        self.draw, seed = Draw(palette, style, identity, pulse), (settings.seed, identity.salt)
        prompt = zlib.crc32(style.preset.prompt.encode(errors="replace"))
        self.row = self._choose((*seed, prompt), self._unlike(), _pulse_of(liked.grooves) if liked else None)
        self.traits, self.programs = palette.traits[self.row].copy(), palette.programs[self.row].astype(int)
        self.rows = [self.row] * len(PARTS)
        self._replace_players(style.preset, settings, seed)
        self._keep_to(style.preset)
        self._choose_instruments(style)
        if liked:
            self._adopt(liked, settings)

    def change(self, traits: Array, least: float = 1e-3) -> None:
        """Take these traits. A part whose groove they move by over `least` spreads gets the nearest that was played."""
        moved = (np.abs(traits - self.traits) > least * SPREAD) & (IN_GROOVE > 0)
        for part in np.flatnonzero((OF_PART & moved).any(1) & (traits[PRESENT] > 0)).tolist():
            self.rows[part] = self.draw.nearest(traits, part)
        self.traits = traits

    def grooves(self) -> Array:
        """Each part's own, on the band's subdivision of the beat."""
        grooves = self.palette.grooves(self.row)
        for part, row in enumerate(self.rows):
            copy_part(grooves.reshape(-1), self.grooves_of(row).reshape(-1), part)
            variant, present = grooves["variant"][..., part], self.traits[PRESENT[part]]
            if present == 0:
                variant[:] = REST
            elif (variant != REST).mean() < present - 0.25:  # it is to play more than it did
                variant[variant == REST] = PLAIN
        return grooves

    def grooves_of(self, row: int) -> Array:
        """A passage's, or the user's file's, on the band's subdivision of the beat."""
        swung = self.compound or self.traits[SWING] > SWUNG_FROM
        if self.liked and row == LIKED:
            own, was_swung = self.liked.grooves, self.liked.compound or self.liked.traits[SWING] > SWUNG_FROM
        else:
            own, was_swung = self.palette.grooves(row), self.draw.swung[row]
        return own if was_swung == swung else with_swing(own, swung)

    def _choose(self, seed: tuple[int, ...], unlike: Array | float, pulse: Array | None) -> int:
        """A draw; or of many draws, the one whose players strike most as `pulse` has it."""
        if pulse is None or not pulse.any():
            return self.draw.row(seed, unlike)
        rows = self.draw.rows(seed, unlike, AUDITIONS).tolist()
        played = np.array([_pulse_of(self.palette.grooves(row)) for row in rows])
        shared = np.minimum(played, pulse).sum(2) / np.maximum(played, pulse).sum(2).clip(1e-6)
        return int(rows[shared[:, pulse.any(1)].sum(1).argmax()])

    def _pulse_to_lock_to(self, part: int) -> Array | None:
        """A kick and a bass go together, so where the user has one of them, the other is chosen by it."""
        if self.liked is None or part not in (0, 1) or self.liked.traits[PRESENT[part]] > 0:
            return None
        theirs, wanted = _pulse_of(self.liked.grooves), np.zeros((len(LOCKED_TO), 2 * LONGEST_BAR * SLOTS))
        wanted[BASS if part else KICK] = theirs[KICK if part else BASS]
        return wanted if wanted.any() else None

    def _unlike(self) -> Array | float:
        """The parts that the user's file lacks come from a passage whose other parts are like the file's."""
        if self.liked is None:
            return 0.0
        own = np.append(np.nonzero(OF_PART[self.liked.traits[PRESENT] > 0])[1], SWING)
        apart = (self.palette.traits[:, own] - self.liked.traits[own]) / SPREAD[own]
        return np.asarray(np.sqrt((apart**2).mean(1)))

    def _replace_players(self, preset: Preset, settings: Settings, seed: tuple[int, ...]) -> None:
        """Another passage's player sits in for a part that is rerolled, is lacking, or locks to the user's."""
        rows = self.palette.traits
        for part, own in enumerate(settings.parts):
            present = self.traits[PRESENT[part]]
            wanted = max(present, preset.traits.get(f"{PARTS[part]}.present", (0, 1))[0])
            pulse = self._pulse_to_lock_to(part)
            if wanted > 0 and (own.rerolls or present == 0 or pulse is not None):
                unlike = np.abs(rows[:, SWING] - self.traits[SWING])
                unlike += 100 * (rows[:, PRESENT[part]] < max(wanted - 0.2, 0.1))
                self.rows[part] = self._choose((*seed, part, own.rerolls), unlike, pulse)
                self.traits = np.where(OF_PART[part], rows[self.rows[part]], self.traits)

    def _keep_to(self, preset: Preset) -> None:
        limited = self.traits.copy()
        for name, limits in preset.traits.items():
            limited[TRAIT[name]] = np.clip(limited[TRAIT[name]], *limits)
        self.change(limited, NOTICEABLE)
        for part, index in enumerate(PRESENT):
            if self.traits[index] == 0:
                self.traits[OF_PART[part]], self.traits[index] = USUAL[OF_PART[part]], 0

    def _choose_instruments(self, style: Style) -> None:
        for index, part in enumerate(PARTS[1:]):
            allowed = [program for program in style.preset.instruments.get(part, ()) if program not in style.refused]
            if allowed and self.programs[index] not in allowed:
                self.programs[index] = allowed[self.row % len(allowed)]
            elif self.programs[index] in style.refused:
                refused = np.isin(self.palette.programs[:, index], list(style.refused))
                self.programs[index] = self.palette.programs[self.draw.row((self.row,), 100 * refused), index]

    def _adopt(self, liked: Players, settings: Settings) -> None:
        """The file's parts replace the drawn ones, unless they were rerolled."""
        self.traits[SWING] = 1 if liked.compound else liked.traits[SWING]
        for part, own in enumerate(settings.parts):
            if liked.traits[PRESENT[part]] > 0 and not own.rerolls:
                self.traits, self.rows[part] = np.where(OF_PART[part], liked.traits, self.traits), LIKED
                if part:
                    self.programs[part - 1] = liked.programs[part - 1]


def _pulse_of(grooves: Array) -> Array:
    """For the kick, the snare and each pitched part, how often it strikes in each slot of two bars."""
    struck = grooves["accent"].reshape(-1, 2 * LONGEST_BAR, *grooves["accent"].shape[2:])[:, :, LOCKED_TO] > 0
    return np.asarray(struck.mean(0).transpose(1, 0, 2).reshape(len(LOCKED_TO), -1))
