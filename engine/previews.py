"""An arrangement as a picture of its piano roll."""

import io
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.files import write_whole
from hcdmg.engine.music.band import KIT
from hcdmg.engine.music.notes import Array, ends, firsts
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.sectionnames import NAMES, section_kind
from hcdmg.engine.stamp import stamped

COLOURS = {"Pad": "#7cc4a4", "Chords": "#3f7fc4", "Bass": "#7a4fb0", "Melody": "#e0533d", "Drums": "#444444"}
SECTION_COLOURS = ("#dddddd", "#bcd9f2", "#ffe3a3", "#f7b2a5", "#d5c3ec", "#c5e5c0", "#a8e0dc", "#c9c9c9")  # as NAMES
BARS_A_ROW, MOST_ROWS = 32, 12  # a longer song gets longer rows
INCHES_A_QUARTER, WIDEST, ROW_HEIGHT = 0.15, 40, 3.6
MOST_SQUEEZE = 2  # of a row, beyond which the names of its chords would overlap


def draw_piano_roll(piece: Piece, path: Path) -> None:
    """The song in rows of bars, as a score is, with its sections and chords above each."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    grid = piece.grid()
    lines = np.append(grid.edges[firsts(grid.bar)], grid.edges[-1])
    first = max(int(np.searchsorted(lines, piece.markers[0][0] if piece.markers else 0)) - 1, 0)
    bars = len(lines) - 1 - first
    rows = min(-(-bars // BARS_A_ROW), MOST_ROWS)
    row_bars = max(min(bars, BARS_A_ROW), -(-bars // rows))
    quarters = np.diff(lines).mean() * row_bars
    size = np.clip(1.5 + INCHES_A_QUARTER * quarters, 8, WIDEST), max(ROW_HEIGHT * rows, 6)
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(2 * rows, height_ratios=(3, 1) * rows).reshape(rows, 2)
    for (roll, kit), bar in zip(panels, range(first, first + rows * row_bars, row_bars), strict=True):
        own = lines[min(bar, len(lines) - 1) :][: row_bars + 1]
        end = own[0] + quarters if len(own) <= row_bars else own[-1]
        _draw_notes(piece, roll, kit, own[0], end)
        _draw_sections(piece, roll, own[0], own[-1])
        label_every = max(round(quarters * INCHES_A_QUARTER / size[0]), 1)
        if label_every <= MOST_SQUEEZE:
            _draw_chords(piece, roll, own[0], end)
        numbered = np.arange(0, len(own) - 1, label_every)
        roll.set_xticks(own[numbered], [""] * len(numbered))
        kit.set_xticks(own[numbered], (bar + 1 + numbered).astype(str), fontsize=8)
    keys = [Patch(color=colour, label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    write_whole(path, stamped(picture.getvalue()))


def _draw_notes(piece: Piece, roll: Any, kit: Any, start: float, end: float) -> None:
    """Every row has the whole song's range and kit, so that rows can be compared."""
    from matplotlib.collections import PolyCollection

    keys = np.unique(piece.track("Drums").notes["pitch"])
    pitches = np.concatenate([[60], *(piece.track(name).notes["pitch"] for name in COLOURS if name != "Drums")])
    for name, colour in COLOURS.items():
        notes = piece.track(name).notes
        notes = notes[(ends(notes) > start) & (notes["start"] < end)]
        if name == "Drums":
            axes, boxes = kit, _boxes(notes["start"], notes["start"] + 0.2, np.searchsorted(keys, notes["pitch"]))
        else:
            axes, boxes = roll, _boxes(notes["start"], ends(notes), notes["pitch"])
        strengths = 0.3 + 0.7 * notes["velocity"] / 127 if len(notes) else None
        axes.add_collection(PolyCollection(boxes.tolist(), color=colour, alpha=strengths, linewidth=0))
    names = {own[0]: lane.replace("_", " ") for lane, own in KIT.items()}
    kit.set_yticks(range(len(keys)), [names.get(key, str(key)) for key in keys], fontsize=6)
    roll.set_yticks(range(12, 120, 12), [f"C{octave}" for octave in range(9)], fontsize=8)
    for axes, limits in ((roll, (pitches.min() - 2, pitches.max() + 7)), (kit, (-0.7, max(len(keys), 1) - 0.3))):
        axes.set(xlim=(start, end), ylim=limits, axisbelow=True)
        axes.grid(color="#dddddd")


def _draw_sections(piece: Piece, roll: Any, start: float, end: float) -> None:
    """A band along the top, with one colour for each kind of section."""
    kinds = list(dict.fromkeys([*NAMES, *(section_kind(name) or name for _, name in piece.sections)]))
    for (first, name), (last, _) in pairwise([*piece.sections, (np.inf, "")]):
        if (left := max(first, start)) < (right := min(last, end)):
            colour = SECTION_COLOURS[kinds.index(section_kind(name) or name) % len(SECTION_COLOURS)]
            roll.axvspan(left, right, 0.91, 1, color=colour, linewidth=0)
            roll.axvline(first, color="black", linewidth=0.8)
            text = name if first >= start else f"({name})"
            roll.annotate(text, (left, 1), (3, -10), ("data", "axes fraction"), "offset points", parse_math=False)


def _draw_chords(piece: Piece, roll: Any, start: float, end: float) -> None:
    for time, chord in piece.markers:
        if start <= time < end:
            roll.annotate(chord, (time, 1), (1, 3), ("data", "axes fraction"), "offset points", fontsize=8, rotation=40)


def _boxes(left: Array, right: Array, row: Array) -> Array:
    right = np.maximum(right - 0.03, left + 0.05)  # a gap shows where a note is struck again
    return np.array([(left, row - 0.45), (right, row - 0.45), (right, row + 0.45), (left, row + 0.45)]).transpose(
        2, 0, 1
    )
