"""Taking the grooves and the sound from a drum loop or a song of the user's."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import KIT, onsets
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.groove import copy_part, measure_grooves
from hcdmg.engine.music.grooveset import SECTIONS, groove_set
from hcdmg.engine.music.keys import chroma_and_bass
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.notes import EARLY, Array, make_notes, mean
from hcdmg.engine.music.outline import SECTION_BARS, regular_outline
from hcdmg.engine.music.picker import named_melodies
from hcdmg.engine.music.piece import Track
from hcdmg.engine.music.reduction import reduce_to_band
from hcdmg.engine.music.roles import BASSES, accompaniment
from hcdmg.engine.music.traits import OF_PART, PRESENT, measure_traits
from hcdmg.engine.runtime.folder import Model

BARS = SECTIONS * SECTION_BARS
KIT_KEYS = [key for keys in KIT.values() for key in keys]
TIMEKEEPERS = [*KIT["snare"], *KIT["closed_hat"], *KIT["ride"]]


@dataclass(frozen=True, eq=False)
class Players:
    """A band as one passage has it. A part that is absent there has `present` 0."""

    traits: Array
    programs: Array
    grooves: Array
    compound: bool

    @cached_property
    def _content(self) -> bytes:
        return self.traits.tobytes() + self.programs.tobytes() + self.grooves.tobytes()

    def __hash__(self) -> int:
        return hash(self._content)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Players) and self._content == other._content

    def beside(self, others: Players | None) -> Players:
        """With the parts that these lack taken from `others`."""
        if others is None:
            return self
        traits, programs, grooves = self.traits.copy(), self.programs.copy(), self.grooves.copy()
        for part in np.flatnonzero(self.traits[PRESENT] == 0).tolist():
            traits[OF_PART[part]] = others.traits[OF_PART[part]]
            copy_part(grooves.reshape(-1), others.grooves.reshape(-1), part)
            programs[part - 1 : part] = others.programs[part - 1 : part]
        return replace(self, traits=traits, programs=programs, grooves=grooves)


def players_of(path: Path, model: Model) -> Players:
    try:
        piece = read_midi(path)
    except UserError as error:
        raise UserError(f"{path} {error}") from error
    tune, tracks = _without_melody([_as_drums(track) for track in piece.tracks], model)
    starts = np.concatenate([np.zeros(0), *(track.notes["start"] for track in tracks)])
    if not len(starts):
        raise UserError(f"{path} has no accompaniment to take a groove from")
    grid = fullest_bars(tracks, piece.grid(starts.max() + EARLY))
    sounding = np.concatenate([tune, *(track.notes for track in tracks if not track.is_drum)])
    progression, _ = model.crf.label(*chroma_and_bass(sounding, grid), grid.pulse)
    band, programs = reduce_to_band(tracks, encode_melody(tune, grid), progression, grid)
    if not (players := players_in(band, programs, grid)):
        raise UserError(f"{path} has too few notes to take a groove from")
    return players


def players_in(band: Array, programs: Array, grid: Grid) -> Players | None:
    if not onsets(band).any():
        return None
    # A short loop is played round until it fills the set.
    bars = int(grid.bar[-1] - grid.bar[0]) + 1
    rounds, again = np.divmod(np.arange(len(grid) * -(-BARS // bars)), len(grid))
    repeated_bars = grid.bar[again] - grid.bar[0] + bars * rounds
    edges = np.append(0, np.cumsum(np.diff(grid.edges)[again]))
    looped = Grid(edges, repeated_bars, grid.pulse[again]).cut(0, int((repeated_bars < BARS).sum()))
    band, outline = band[again][: len(looped)], regular_outline(looped, 0)
    outline["cue"] = 0
    traits = measure_traits(band, looped)
    grooves = groove_set(measure_grooves(band, looped.pulse, outline, traits), looped.pulse, outline)
    return Players(traits, programs, grooves, bool(grid.pulse["compound"][0]))


def _as_drums(track: Track) -> Track:
    """DAWs export a drum clip on channel 1. No other part strikes the kick's key with a cymbal's or the snare's."""
    pitch = track.notes["pitch"]
    kicks, timekeepers = np.isin(pitch, KIT["kick"]), np.isin(pitch, TIMEKEEPERS)
    sixteenths = np.round(track.notes["start"] * 4)
    together = np.isin(sixteenths[kicks], sixteenths[timekeepers]).any()
    is_kit = together and mean(kicks | timekeepers) > 0.6 and mean(np.isin(pitch, KIT_KEYS)) > 0.9
    return replace(track, is_drum=True) if is_kit else track


def _without_melody(tracks: list[Track], model: Model) -> tuple[Array, list[Track]]:
    """The melody's notes and the other tracks. A backing track has no melody: its best guess is a bass, or chords."""
    if all(track.is_drum for track in tracks):
        return make_notes(), accompaniment(tracks)
    guess = tracks[model.picker.pick(tracks)[0]]
    single_line = len(np.unique(np.round(guess.notes["start"] * 8))) > 0.7 * len(guess.notes)
    high = mean(guess.notes["pitch"]) > 52 and guess.program not in BASSES
    if named_melodies(tracks) or (single_line and high and len(tracks) > 1):
        return guess.notes, accompaniment([track for track in tracks if track is not guess])
    return make_notes(), accompaniment(tracks)


def fullest_bars(tracks: list[Track], grid: Grid) -> Grid:
    """Sixteen bars, or as many as there are, in which the most tracks play. They begin a whole phrase into the file."""
    playing = np.zeros(int(grid.bar[-1]) + 1)
    for track in tracks:
        beats = (np.searchsorted(grid.edges, track.notes["start"] + EARLY, "right") - 1).clip(0, len(grid) - 1)
        playing[np.unique(grid.bar[beats])] += 3 if track.is_drum else 1
    entry = int(np.argmax(playing > 0))
    length = min(BARS, len(playing) - entry)
    candidates = np.arange(entry, len(playing) - length + 1, 4)
    first = int(candidates[np.argmax([playing[bar : bar + length].sum() for bar in candidates])])
    return grid.cut(grid.first_beat(first), grid.first_beat(first + length))
