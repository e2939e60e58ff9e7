"""Songs on disk, and songs as notes."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from hcdmg.bridge.song import STATE, Song
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.band import BAND, PARTS
from hcdmg.engine.music.chords import CHORDS
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.notes import NOTE, Array, make_notes, starting_in, sustained, without_overlaps
from hcdmg.engine.music.piece import DEFAULT_TEMPO, Piece, Track
from hcdmg.engine.music.score import EARLIEST, Touch, band_notes, band_tracks, chord_markers, mixed
from hcdmg.engine.music.signatures import signature_of
from hcdmg.engine.music.symbols import EXTENSIONS
from hcdmg.engine.tensorfile import read_tensors, write_tensors
from hcdmg.presets import CONTROLS, Library, Settings

FORMAT = 2
TABLES = {"melody": NOTE, "chords": NOTE, "band": BAND, "state": STATE}
LARGEST = {"chord": CHORDS - 1, "extension": len(EXTENSIONS), "slash": 11, "pitch": 127}


def save_song(song: Song, path: Path) -> None:
    beats = song.bars * song.metre.beats
    tables = {"melody": song.melody, "chords": song.chords, "band": song.band[:beats], "state": song.state[:beats]}
    arrays = {f"{name}.{column}": table[column] for name, table in tables.items() for column in table.dtype.names or ()}
    header = {
        "metre": str(song.metre),
        "tempo": song.tempo,
        "identity": song.identity and asdict(song.identity),
        "sections": [{"first_bar": first, "settings": asdict(settings)} for first, settings in song.sections],
    }
    write_tensors(path, "song", FORMAT, arrays, header)


def open_song(path: Path) -> Song:
    arrays, header = read_tensors(path, "song", FORMAT)
    try:
        if header["format"] == 1:  # it had only plain chords
            arrays |= {f"band.{column}": np.zeros_like(arrays["band.chord"]) for column in ("extension", "slash")}
        tables = {}
        for name, dtype in TABLES.items():
            columns = dtype.names or ()
            tables[name] = np.zeros(len(arrays[f"{name}.{columns[0]}"]), dtype)
            for column in columns:
                tables[name][column] = arrays[f"{name}.{column}"]
        song = Song(
            Metre.parse(*CONTROLS["metre"].read([header["metre"]])),
            [(int(each["first_bar"]), Settings.from_dict(each["settings"])) for each in header["sections"]],
            identity=header["identity"] and Identity(**header["identity"]),
            tempo=header["tempo"],
            **tables,
        )
        whole = len(song.band) == len(song.state) and not len(song.band) % song.metre.beats and song.sections[0][0] == 0
        if not whole or any(song.band[column].max(initial=0) > most for column, most in LARGEST.items()):
            raise ValueError("its tables disagree")
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
    return song


def touch_of(settings: Settings, library: Library) -> Touch:
    faders = library.faders(settings)
    return Touch(humanize=faders.humanize, swing=faders.swing)


def song_piece(song: Song, library: Library) -> Piece:
    """The whole arrangement from bar 1."""
    bars = max(song.bars, 1)
    rows, grid = song.rows(0, bars), song.grid(0, bars)
    parts: list[list[Array]] = [[make_notes()] for _ in PARTS]
    for first, last, settings in song.spans(0, bars):
        start, end = np.array([first, last]) * song.metre.quarters - EARLIEST
        for own, notes in zip(
            parts, mixed(band_notes(song.band[rows], grid, touch_of(settings, library)), settings.levels), strict=True
        ):
            own.append(starting_in(notes, start, end))
    programs = song.state["programs"][int(song.state["heard"].argmax())]
    tracks = band_tracks([np.concatenate(own) for own in parts], tuple(programs.tolist()))
    signatures = [
        (first * song.metre.quarters, signature_of(settings.key))
        for first, _, settings in song.spans(0, bars)
        if isinstance(settings.key, int)
    ]
    markers = chord_markers(song.band[rows], grid, signatures)
    return Piece(
        [Track("Melody", without_overlaps(sustained(song.melody))), *tracks],
        [(0.0, song.metre)],
        [(0.0, song.tempo or DEFAULT_TEMPO)],
        markers,
    )
