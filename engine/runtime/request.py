"""What is to be arranged: a piece, its melody, and perhaps the user's own chords."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.chart import Chart
from hcdmg.engine.music.chordtrack import read_chords
from hcdmg.engine.music.joining import joined
from hcdmg.engine.music.lead import Lead, find_lead, with_key_switches
from hcdmg.engine.music.markers import Markers
from hcdmg.engine.music.notes import EARLY, Array, ends, make_notes
from hcdmg.engine.music.ornaments import key_switches
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.piece import LONGEST_PIECE, Piece, Track
from hcdmg.engine.music.retiming import Move, moved_piece, moved_track
from hcdmg.engine.music.signatures import stated_key
from hcdmg.engine.song.edits import identified, with_beats_heard
from hcdmg.engine.song.stretch import harmonised
from hcdmg.engine.song.version import MELODY, Version
from hcdmg.presets import Settings

RESOLUTION = 480
LONGEST_LAST_NOTE = 4  # bars that the band waits for it
type TrackNames = str | int | Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Request:
    piece: Piece
    performance: Track  # the melody as the file has it, and as the output will
    chords: Track | None
    kept: Mapping[str, Track]  # by part
    choice: str = ""  # which tracks were taken for the melody, if there was a choice
    runners_up: tuple[str, ...] = ()  # the others that it may be, if that choice was close
    melody_tracks: tuple[int, ...] = ()  # their numbers, from 0
    bars_found: str = ""  # a line for the user, if the file's bars were in doubt

    @classmethod
    def of(
        cls,
        piece: Piece,
        picker: MelodyPicker,
        track: TrackNames,
        chord_track: str | int | None,
        keep: Mapping[str, str | int],
        empty: bool,
    ) -> Request:
        """`empty` allows a piece without a melody."""
        chords = None if chord_track is None else find_track(piece, chord_track)
        kept = {part: find_track(piece, name) for part, name in keep.items()}
        candidates = [candidate for candidate in piece.tracks if candidate not in (chords, *kept.values())]
        wanted = [track] if isinstance(track, str | int) else track
        chosen = list(dict.fromkeys(find_track(piece, name) for name in wanted or ()))
        lead = Lead(chosen, []) if chosen else find_lead(piece, candidates, picker)
        if not lead and empty:
            return cls(piece, Track("", make_notes()), chords, kept)
        if not lead:
            only_drums = candidates and all(candidate.is_drum for candidate in candidates)
            raise UserError("has only drums, and no melody" if only_drums else "has no melody notes")
        names = [_describe(piece, own) for own in piece.tracks if own in lead.tracks]
        had_choice = not chosen and sum(not candidate.is_drum for candidate in candidates) > 1
        choice = f"track{'s' * (len(names) > 1)} {' and '.join(names)}" * had_choice
        performance = with_key_switches(joined(lead.tracks), [own for own in candidates if own not in lead.tracks])
        runners_up = tuple(_describe(piece, own) for own in lead.runners_up)
        numbers = tuple(number for number, own in enumerate(piece.tracks) if own in lead.tracks)
        return cls(piece, performance, chords, kept, choice, runners_up, numbers)

    @cached_property
    def melody(self) -> Track:
        return replace(self.performance, notes=harmonised(self.performance.notes))

    @cached_property
    def _notes(self) -> Array:
        return np.concatenate([own.notes for own in (self.melody, self.chords, *self.kept.values()) if own])

    @property
    def has_notes(self) -> bool:
        return bool(len(self._notes))

    @property
    def start(self) -> float:
        """Of the first note that sounds."""
        played = self.performance.notes
        return float(np.append(self._notes["start"], played["start"][~key_switches(played)]).min())

    def moved(self, move: Move) -> Request:
        """With the piece's metres and tempos as they were."""
        return replace(
            self,
            piece=moved_piece(self.piece, move),
            performance=moved_track(self.performance, move),
            chords=self.chords and moved_track(self.chords, move),
            kept={part: moved_track(track, move) for part, track in self.kept.items()},
        )

    def in_its_key(self, settings: Settings) -> Settings:
        """The settings with the file's own key, unless they give one."""
        key = stated_key(self.piece.key_signatures, self.melody.notes)
        return replace(settings, key=key) if settings.key is None else settings

    def extent(self, bars: int | None, loop: bool) -> int:
        """How many bars the band plays, with one for an ending after the melody."""
        if bars is not None:
            if not 0 < bars * self.piece.metres[0][1].quarters <= LONGEST_PIECE:
                raise UserError(f"bars must be at least 1, and at most {LONGEST_PIECE:,} quarter notes long")
            return bars
        notes = self._notes
        grid, last_onset = self.blank.grid, float(notes["start"].max()) + EARLY
        final = grid.bar_at(last_onset)
        last = grid.bar_at(max(float(ends(notes).max()) - EARLY, last_onset) - 1e-5)
        return last + 1 if loop else max(final, min(last, final + LONGEST_LAST_NOTE)) + 2

    @cached_property
    def _markers(self) -> Markers:
        return Markers.of(self.piece)

    @cached_property
    def blank(self) -> Version:
        """A song with the input's bars, tempo map, words and markers, and no notes."""
        lanes, markers = {MELODY: self.performance, **self.kept}, self._markers
        rewritten = {*markers.chords, *markers.ours}
        sheet = replace(
            self.piece,
            tracks=[
                replace(own, name=lane.title(), notes=make_notes(), is_drum=lane == PARTS[0])
                for lane, own in lanes.items()
            ],
            markers=[],
            # A multiple of the input's resolution keeps the melody exact; the band needs a fine one.
            resolution=self.piece.resolution * -(-RESOLUTION // self.piece.resolution),
            lyrics=self.performance.lyrics or self.piece.lyrics,
            texts=[meta for meta in self.piece.texts if meta not in rewritten],
            own_markers=frozenset(),
        )
        return Version(sheet)

    def version(self, settings: Settings, bars: int, ended: bool) -> Version:
        """The song, with so many bars to be arranged. If it is `ended`, then in the last of them."""
        blank, grid = self.blank, self.blank.grid.bars(0, bars)
        played = {lane: own.notes.copy() for lane, own in {MELODY: self.performance, **self.kept}.items()}
        chart = Chart.of(read_chords(self.chords.notes, self.melody.notes, grid), grid) if self.chords else None
        version = replace(
            blank,
            played={**blank.played, **played},
            settings=((0, settings),),
            ending=bars - 1 if ended else None,
            chart=self._markers.chart(grid) if chart is None else chart,
            named=self._markers.named(grid),
        )
        tempo = float(np.median(self.piece.tempo_at(grid.edges[:-1])))
        return identified(with_beats_heard(version, slice(0, len(grid))), tempo)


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
