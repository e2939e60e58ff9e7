"""A folder of MIDI files, and the optional `labels.tsv` that gives their genres and holds some out."""

import csv
import re
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import SUFFIXES, read_midi
from hcdmg.engine.music.notes import Array, ends, firsts, mean
from hcdmg.engine.music.piece import Piece, Track

# The first pattern that a label matches names its genre.
GENRES = {
    "unknown": r"^$",
    "standard": r"lead sheet",
    "orchestral": r"orchestral$|film|opera$|march",
    "classical": r"classical$|classical song|baroque$",
    "piano pop": r"pop piano",
    "jazz": r"jazz$|^jazz fu|swing|bebop|big band|rag$|ragtime|bossa",
    "new age": r"new.age|ambient|downtempo",
    "electronic": r"electroni|techno|house|trance|dance|synth|electropop|big beat",
    "metal": r"metal|hard rock|punk|grunge",
    "blues": r"blues$|rock and roll|rockabilly|boogie",
    "rock": r"rock|alternative|indie|new wave",
    "funk": r"funk|disco",
    "soul": r"soul|r&b|gospel|doo-wop",
    "hip hop": r"hip.hop|rap",
    "reggae": r"reggae|ska",
    "latin": r"latin|mpb|tropi|sertanejo|forro",
    "country": r"country|bluegrass",
    "folk": r"folk|volks|polka|songwriter|chanson",
    "game": r"game",
    "pop": r"pop|adult|easy",
}


@dataclass(frozen=True)
class Source:
    path: Path
    genre: int
    song: int  # versions of a song share it
    held_out: bool
    beats: Path | None  # NAME.beats.txt, whose beats replace the file's own


def find_sources(folder: Path) -> list[Source]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    labels: dict[str, dict[str, str]] = {}
    if (folder / "labels.tsv").exists():
        with (folder / "labels.tsv").open(encoding="utf-8-sig", newline="") as table:
            rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
            if "path" not in (rows.fieldnames or ()):
                raise UserError(f"{folder / 'labels.tsv'} needs a column named path")
            labels = {row["path"]: row for row in rows}
    sources, beat_lists = [], set(folder.rglob("*.beats.txt"))
    for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES):
        name = path.relative_to(folder).as_posix()
        row = labels.get(name, {})
        genre = genre_of(row.get("genre", "")) or genre_of(row.get("artist_genre", ""))
        song = zlib.crc32(row.get("song", name).encode(errors="replace"))
        held_out, beats = row.get("split", "") in ("valid", "test"), path.with_suffix(".beats.txt")
        sources.append(Source(path, genre, song, held_out, beats if beats in beat_lists else None))
    if not sources:
        raise UserError(f"{folder} holds no MIDI files")
    return sources


def genre_of(label: str) -> int:
    return next((index for index, pattern in enumerate(GENRES.values()) if re.search(pattern, label.lower())), 0)


def read_source(source: Source) -> Piece:
    piece = read_midi(source.path)
    return _on_beats(piece, np.loadtxt(source.beats, ndmin=2)) if source.beats else piece


def _on_beats(piece: Piece, beats: Array) -> Piece:
    """Each row of `beats` is a time in seconds; its last column is 1 on downbeats."""
    changes = np.array([time for time, _ in piece.tempos] + [piece.end + 1e4])
    downbeats = np.flatnonzero(beats[:, -1])
    times, downbeats = np.interp(beats[downbeats[0] :, 0], piece.seconds(changes), changes), downbeats - downbeats[0]
    tracks = []
    for track in piece.tracks:
        notes = track.notes[(track.notes["start"] > times[0] - 0.1) & (track.notes["start"] < times[-1])]
        start, end, lifted = (
            np.interp(time, times, np.arange(len(times)))
            for time in (notes["start"], ends(notes), ends(notes) + notes["pedal"])
        )
        notes["start"], notes["length"], notes["pedal"] = start, end - start, lifted - end
        tracks += [replace(track, notes=notes)] * bool(len(notes))
    metres = [(float(beat), Metre(int(size), 4)) for beat, size in zip(downbeats, np.diff(downbeats), strict=False)]
    return Piece(tracks, metres, [(0.0, 60 / float(np.median(np.diff(beats[:, 0]))))])


def chord_symbols(piece: Piece) -> Track | None:
    """The second of two tracks, if it holds nothing but block chords at one velocity: a person's chord labels."""
    if len(piece.tracks) != 2 or piece.tracks[1].is_drum:
        return None
    notes = piece.tracks[1].notes
    sizes = np.diff(firsts(notes["start"]), append=len(notes))
    labels = len(np.unique(notes["velocity"])) == 1 and mean(sizes >= 3) > 0.9 and np.median(notes["length"]) >= 1
    return piece.tracks[1] if labels else None
