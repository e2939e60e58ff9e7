"""What is to be arranged: a piece, its melody, and perhaps the user's own chords."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.events import MARKER, Meta
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.joining import joined
from hcdmg.engine.music.lead import Lead, find_lead, with_key_switches
from hcdmg.engine.music.notes import Array, make_notes
from hcdmg.engine.music.ornaments import principal_notes
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.piece import KeySignature, Piece, Track
from hcdmg.engine.music.score import band_tracks, chord_markers, mixed
from hcdmg.engine.music.signatures import believed, signature_of, stated_key
from hcdmg.engine.music.symbols import Symbol
from hcdmg.presets import Settings

RESOLUTION = 480
TrackNames = str | int | Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Request:
    piece: Piece
    performance: Track  # the melody as the file has it, and as the output will
    chords: Track | None
    choice: str = ""  # which tracks were taken for the melody, if there was a choice
    runners_up: tuple[str, ...] = ()  # the others that it may be, if that choice was close

    @classmethod
    def of(
        cls, piece: Piece, picker: MelodyPicker, track: TrackNames, chord_track: str | int | None, empty: bool
    ) -> "Request":
        """`empty` allows a piece without a melody."""
        chords = None if chord_track is None else find_track(piece, chord_track)
        candidates = [candidate for candidate in piece.tracks if candidate is not chords]
        wanted = [track] if isinstance(track, str | int) else track
        chosen = list(dict.fromkeys(find_track(piece, name) for name in wanted or ()))
        lead = Lead(chosen, []) if chosen else find_lead(piece, candidates, picker)
        if not lead and empty:
            return cls(piece, Track("", make_notes()), chords)
        if not lead:
            only_drums = candidates and all(candidate.is_drum for candidate in candidates)
            raise UserError("has only drums, and no melody" if only_drums else "has no melody notes")
        names = [_describe(piece, own) for own in piece.tracks if own in lead.tracks]
        had_choice = not chosen and sum(not candidate.is_drum for candidate in candidates) > 1
        choice = f"track{'s' * (len(names) > 1)} {' and '.join(names)}" * had_choice
        performance = with_key_switches(joined(lead.tracks), [own for own in candidates if own not in lead.tracks])
        return cls(piece, performance, chords, choice, tuple(_describe(piece, own) for own in lead.runners_up))

    @cached_property
    def melody(self) -> Track:
        """What is harmonised. A track of nothing but key switches is here only if the user chose it."""
        notes = principal_notes(self.performance.notes)
        return replace(self.performance, notes=notes) if len(notes) else self.performance

    def in_its_key(self, settings: Settings) -> Settings:
        """The settings with the file's own key, unless they give one."""
        key = stated_key(self.piece.key_signatures, self.melody.notes)
        return replace(settings, key=key) if settings.key is None else settings

    def user_symbols(self, grid: Grid) -> Array:
        return read_chords(self.chords.notes if self.chords else make_notes(), self.melody.notes, grid)

    def user_chords(self, grid: Grid) -> Array | None:
        """The nearest that the networks know, and -1 where the choice is theirs."""
        return None if self.chords is None else self.user_symbols(grid)["chord"].astype(int)

    def markers(self, symbols: Array, grid: Grid, settings: Settings) -> list[tuple[float, str]]:
        return chord_markers(symbols, grid, self._signatures(settings))

    def _signatures(self, settings: Settings) -> list[tuple[float, KeySignature]]:
        """The file's that are believed, unless the settings name a key with other notes."""
        stated = believed(self.piece.key_signatures, self.melody.notes)
        if not isinstance(settings.key, int):
            return stated
        given = signature_of(settings.key)
        return stated if any((own.sharps - given.sharps) % 12 == 0 for _, own in stated) else [(0.0, given)]

    def finished(
        self, parts: list[Array], programs: tuple[int, ...], markers: list[tuple[float, str]], settings: Settings
    ) -> Piece:
        """The melody and the band, on the input's own bars and tempo map, with its words and markers."""
        band = band_tracks(mixed(parts, settings.levels), programs)
        return replace(
            self.piece,
            tracks=[replace(self.performance, name="Melody", is_drum=False), *band],
            markers=markers,
            # A multiple of the input's resolution keeps the melody exact; the band needs a fine one.
            resolution=self.piece.resolution * -(-RESOLUTION // self.piece.resolution),
            key_signatures=self._signatures(settings),
            lyrics=self.performance.lyrics or self.piece.lyrics,
            texts=_without_earlier_chords(self.piece),
        )


def _without_earlier_chords(piece: Piece) -> list[Meta]:
    """The texts, less the chord markers if the input is itself an arrangement by hcdmg."""
    names = {track.name.lower() for track in piece.tracks}
    if not {"melody"} < names <= {"melody", *PARTS} or len(names) < 3:
        return piece.texts
    return [text for text in piece.texts if text.kind != MARKER or not Symbol.parse(text.data.decode("latin-1"))]


def find_track(piece: Piece, wanted: str | int) -> Track:
    """By name in any letter case, by number from 1, or by a part of the name."""
    text, names = str(wanted).strip().lower(), np.array([track.name.lower() for track in piece.tracks], str)
    for matches in (names == text, np.arange(1, len(names) + 1).astype(str) == text, np.char.find(names, text) >= 0):
        if matches.any():
            return piece.tracks[int(matches.argmax())]
    listed = ", ".join(_describe(piece, track) for track in piece.tracks) or "none"
    raise UserError(f"has no track {wanted!r}; its tracks are: {listed}")


def _describe(piece: Piece, track: Track) -> str:
    return f"{piece.tracks.index(track) + 1}" + (f" ({track.name})" if track.name else "")
