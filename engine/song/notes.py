"""A song as the notes, tracks and markers of a piece."""

from dataclasses import replace
from functools import cache

import numpy as np

from hcdmg.engine.music.band import PARTS
from hcdmg.engine.music.channels import SUSTAIN
from hcdmg.engine.music.events import CONTROL
from hcdmg.engine.music.grid import Grid
from hcdmg.engine.music.notes import Array, make_notes, starting_in, sustained, without_overlaps
from hcdmg.engine.music.piece import DEFAULT_TEMPO, KeySignature, Piece, Track
from hcdmg.engine.music.score import EARLIEST, Programs, Touch, band_notes, band_tracks, chord_markers, mixed
from hcdmg.engine.music.signatures import believed, signature_of
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import harmonised
from hcdmg.engine.song.version import MELODY, Version
from hcdmg.presets import Library, Settings

PLAYED_LIVE = dict(zip(PARTS[1:], Touch().programs, strict=True))  # nothing says what the user's instrument is


def touch_of(settings: Settings, library: Library) -> Touch:
    faders = library.faders(settings)
    return Touch(humanize=faders.humanize, swing=faders.swing)


def melody_program(version: Version) -> int:
    return next((track.program for track in version.sheet.tracks if track.name == MELODY.title()), 0)


def with_kept(parts: list[Array], version: Version) -> list[Array]:
    """The user's own notes, exactly, in place of the rows that the networks read them as."""
    return [
        version.played[name] if len(version.played[name]) else notes for name, notes in zip(PARTS, parts, strict=True)
    ]


def song_piece(song: Song, library: Library) -> Piece:
    """The whole arrangement, on the song's own bars and tempo map."""
    version = song.now
    bars = version.first_bar, max(version.bars, 1)
    rows, grid = version.grid.rows(*bars), version.grid.bars(*bars)
    beats, band = version.rows(np.arange(rows.start, rows.stop))
    played_with = cache(lambda touch: with_kept(band_notes(band, grid, touch), version))
    parts: list[list[Array]] = [[make_notes()] for _ in PARTS]
    for first, last, settings in version.spans(*bars):
        start, end = grid.bar_start(first) - EARLIEST, grid.bar_start(last) - EARLIEST if last < bars[1] else np.inf
        inside = [starting_in(notes, start, end) for notes in played_with(touch_of(settings, library))]
        for own, notes in zip(parts, mixed(inside, song.settings_at(first).levels), strict=True):
            own.append(notes)
    return with_band(version, [np.concatenate(own) for own in parts], _programs(beats, band, grid), band, grid)


def with_band(version: Version, parts: list[Array], programs: Programs, symbols: Array, grid: Grid) -> Piece:
    """The song's melody and sheet, with these notes for its band. `symbols` has a chord for each beat of `grid`."""
    signatures, tracks = _signatures(version), band_tracks(parts, programs)
    for part, name in enumerate(PARTS):
        if len(version.played[name]):
            tracks[part] = _own_track(version, name, parts[part])
    return replace(
        version.sheet,
        tracks=[_own_track(version, MELODY, version.melody.copy()), *tracks],
        tempos=version.sheet.tempos or [(0.0, DEFAULT_TEMPO)],
        markers=chord_markers(symbols, grid, signatures, version.chart.spelled),
        key_signatures=signatures,
        sections=[(version.grid.bar_start(section.first_bar), section.name) for section in version.sections],
    )


def _own_track(version: Version, lane: str, notes: Array) -> Track:
    """Where the track has no pedal messages, the notes last as long as the pedal held them."""
    played_live = Track(lane.title(), notes, PLAYED_LIVE.get(lane, 0), lane == PARTS[0])
    track = next((track for track in version.sheet.tracks if track.name == played_live.name), played_live)
    has_pedal = ((track.expression["kind"] == CONTROL) & (track.expression["number"] == SUSTAIN)).any()
    return replace(track, notes=notes if has_pedal or not notes["pedal"].any() else without_overlaps(sustained(notes)))


def _programs(beats: Array, band: Array, grid: Grid) -> Programs:
    arranged = np.flatnonzero(band["chord"] >= 0)
    programs = beats["programs"][arranged].astype(int)
    changes = np.flatnonzero(np.diff(programs, axis=0, prepend=-1).any(1))
    return list(zip(grid.edges[arranged[changes]].tolist(), map(tuple, programs[changes].tolist()), strict=True))


def _signatures(version: Version) -> list[tuple[float, KeySignature]]:
    """The sheet's that are believed, unless the settings name a key with other notes."""
    stated = version.sheet.key_signatures and believed(version.sheet.key_signatures, harmonised(version.melody))
    given: list[tuple[float, KeySignature]] = []
    for first, _, settings in version.spans(0, max(version.bars, 1)):
        if isinstance(settings.key, int) and (not given or given[-1][1] != signature_of(settings.key)):
            given.append((version.grid.bar_start(first), signature_of(settings.key)))
    agreed = all(any((own.sharps - wanted.sharps) % 12 == 0 for _, own in stated) for _, wanted in given)
    return stated if agreed else given
