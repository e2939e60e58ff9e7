"""Whole songs of the corpus, bar by bar: what the form finder is to read from their melodies."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.events import CUE, MARKER
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.groove import ROWS
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.notes import Array, firsts, make_notes
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.reduction import reduce_to_band
from hcdmg.engine.music.sectionnames import NAMES, section_kind
from hcdmg.engine.training.corpus import Source, read_source
from hcdmg.engine.training.passages import Rejected, band_and_grid, fill_bars
from hcdmg.engine.training.screening import find_melody
from hcdmg.engine.training.sections import bar_levels, measure_outline

# NaN is what the song's labels do not say.
LABELS = np.dtype([(name, "f4") for name in ("phrase", "section", "fill", "level", "name")])
FEWEST_BARS = 16
TEST_ONE_IN = 5  # of the songs with phrase labels


@dataclass(frozen=True, eq=False)
class Song:
    number: int  # versions of a song share it
    melody: Array
    grid: Grid
    labels: Array  # a row a bar
    onsets: Array  # [bar, row of a groove, on the beat or off it]

    @property
    def is_marked(self) -> bool:
        return bool((self.labels["name"] >= 0).any())

    @property
    def sung(self) -> slice:
        """From the bar of the melody's first note to that of its last."""
        bars = self.grid.bar[self.melody["onset"].any(1)]
        return slice(int(bars[0]), int(bars[-1]) + 1)


def measure_song(picker: MelodyPicker, source: Source) -> Song | None:
    """None unless it is a song with a drummer, as the band has."""
    try:
        piece = read_source(source)
        melody_index = find_melody(piece, picker)
        tracks, grid = band_and_grid(piece, melody_index)
    except UserError, Rejected:
        return None
    melody = encode_melody(piece.tracks[melody_index].notes, grid)
    sung = np.unique(grid.bar[melody["onset"].any(1)])
    band, _ = reduce_to_band(tracks, melody, np.zeros(len(grid), int), grid)
    if len(sung) < FEWEST_BARS or not band["hits"].any():
        return None
    downbeats = firsts(grid.bar)
    labels = np.full(len(downbeats), np.nan, LABELS)
    labels["section"] = measure_outline(tracks, melody, grid)["bar"][downbeats] == 0
    labels["fill"], labels["level"] = fill_bars(band, grid), bar_levels(tracks, grid)
    labels["name"] = _marked_names(piece, grid)
    struck = np.concatenate([band["hits"], band["velocity"]], 1) > 0
    onsets = np.stack([struck[..., 0], struck[..., 1:].sum(2)], -1)
    return Song(source.song, melody, grid, labels, np.add.reduceat(onsets, downbeats).astype(np.uint8))


def _marked_names(piece: Piece, grid: Grid) -> Array:
    """Each bar's place in NAMES, if the file's own markers name both verses and choruses."""
    names, starts = np.full(grid.bar[-1] + 1, np.nan), grid.edges[firsts(grid.bar)]
    for time, kind, text in sorted(piece.texts):
        if kind in (MARKER, CUE):
            name = section_kind(text.decode("latin-1"))
            names[np.abs(starts - time).argmin() :] = NAMES.index(name) if name in NAMES else np.nan
    return names if np.isin([NAMES.index("verse"), NAMES.index("chorus")], names).all() else names * np.nan


def phrased_songs(folder: Path, tested: bool) -> list[Song]:
    """Those with people's phrase labels that are fitted to, or the others. Each comes once for each label file.

    A song's folder holds `melody.txt`, with a pitch (0 rests) and its sixteenths on each row, and `human_label*.txt`,
    with a letter and a number of 4/4 bars for each phrase.
    """
    songs = []
    for path in sorted(folder.rglob("human_label*.txt")):
        number = zlib.crc32(path.parent.name.encode(errors="replace"))
        if (number % TEST_ONE_IN == 0) == tested:
            songs.append(_phrased_song(path, number))
    return [song for song in songs if song.melody["onset"].any()]


def _phrased_song(path: Path, number: int) -> Song:
    try:
        starts = np.cumsum([0, *map(int, re.findall(r"[A-Za-z](\d+)", path.read_text()))])
        pitch, sixteenths = np.loadtxt(path.with_name("melody.txt"), ndmin=2).T
    except (OSError, ValueError) as error:
        raise UserError(f"{path.parent} has phrase labels or a melody.txt that cannot be read") from error
    grid = Grid.regular(Metre(), max(int(starts[-1]), 1))
    notes = make_notes((np.cumsum(sixteenths) - sixteenths) / 4, sixteenths / 4, pitch)
    labels = np.full(grid.bar[-1] + 1, np.nan, LABELS)
    labels["phrase"] = np.isin(np.arange(len(labels)), starts)
    return Song(number, encode_melody(notes[pitch > 0], grid), grid, labels, np.zeros((len(labels), ROWS, 2)))
