"""What is to be arranged: a piece, its melody, and perhaps the user's own chords."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.events import MARKER, Meta
from hcdmg.engine.music.joining import joined
from hcdmg.engine.music.lead import Lead, find_lead, with_key_switches
from hcdmg.engine.music.notes import EARLY, ends, make_notes
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.piece import LONGEST_PIECE, Piece, Track
from hcdmg.engine.music.signatures import stated_key
from hcdmg.engine.music.symbols import Symbol
from hcdmg.engine.song.edits import identified, with_beats_heard, with_chords
from hcdmg.engine.song.stretch import harmonised
from hcdmg.engine.song.version import MELODY, Bars, Version
from hcdmg.presets import Settings

RESOLUTION = 480
LONGEST_LAST_NOTE = 4  # bars that the band waits for it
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
        return replace(self.performance, notes=harmonised(self.performance.notes))

    def in_its_key(self, settings: Settings) -> Settings:
        """The settings with the file's own key, unless they give one."""
        key = stated_key(self.piece.key_signatures, self.melody.notes)
        return replace(settings, key=key) if settings.key is None else settings

    def extent(self, bars: int | None, loop: bool) -> Bars:
        """The bars that the band plays, with one for an ending after the melody."""
        if bars is not None:
            if not 0 < bars * self.piece.metres[0][1].quarters <= LONGEST_PIECE:
                raise UserError(f"bars must be at least 1, and at most {LONGEST_PIECE:,} quarter notes long")
            return 0, bars
        notes = np.concatenate([self.melody.notes, *([self.chords.notes] if self.chords else [])])
        grid, last_onset = self.blank.grid, float(notes["start"].max()) + EARLY
        first, final = grid.bar_at(notes["start"].min() + EARLY), grid.bar_at(last_onset)
        last = grid.bar_at(max(float(ends(notes).max()) - EARLY, last_onset) - 1e-5)
        return (0, last + 1) if loop else (first, max(final, min(last, final + LONGEST_LAST_NOTE)) + 2)

    @cached_property
    def blank(self) -> Version:
        """A song with the input's bars, tempo map, words and markers, and no notes."""
        sheet = replace(
            self.piece,
            tracks=[replace(self.performance, name="Melody", notes=make_notes(), is_drum=False)],
            markers=[],
            # A multiple of the input's resolution keeps the melody exact; the band needs a fine one.
            resolution=self.piece.resolution * -(-RESOLUTION // self.piece.resolution),
            lyrics=self.performance.lyrics or self.piece.lyrics,
            texts=_without_earlier_chords(self.piece),
        )
        return Version(sheet)

    def unheard(self, settings: Settings) -> Version:
        """With the melody, but with no bars for the band."""
        played = {**self.blank.played, MELODY: self.performance.notes.copy()}
        return replace(self.blank, played=played, settings=((0, settings),))

    def version(self, settings: Settings, bars: Bars, ended: bool) -> Version:
        """The song, with these bars to be arranged. If it is `ended`, then in the last of them."""
        rows, grid = self.blank.grid.rows(*bars), self.blank.grid.bars(*bars)
        version = with_beats_heard(replace(self.unheard(settings), ending=bars[1] - 1 if ended else None), rows)
        if self.chords:
            version = with_chords(version, rows, read_chords(self.chords.notes, self.melody.notes, grid))
        return identified(version, float(np.median(self.piece.tempo_at(grid.edges[:-1]))))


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
