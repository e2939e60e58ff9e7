"""Seeing and hearing an arrangement without a DAW."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.band import KIT
from hcdmg.engine.music.notes import Array, ends, firsts, starting_in
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.stamp import stamped

COLOURS = {"Pad": "#7cc4a4", "Chords": "#3f7fc4", "Bass": "#7a4fb0", "Melody": "#e0533d", "Drums": "#444444"}
MOST_BARS_DRAWN = 64
SOUNDFONT_FOLDERS = ("/usr/share/sounds/sf2", "/usr/share/sounds/sf3", "/usr/share/soundfonts")


def draw_piano_roll(piece: Piece, path: Path) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    grid = piece.grid()
    lines = np.append(grid.edges[firsts(grid.bar)], grid.edges[-1])
    first = max(int(np.searchsorted(lines, piece.markers[0][0] if piece.markers else 0)) - 1, 0)
    lines = lines[first : first + MOST_BARS_DRAWN + 1]
    figure = Figure((max(8, 1.5 + 0.2 * (lines[-1] - lines[0])), 6), layout="constrained")
    roll, kit = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    for name, colour in COLOURS.items():
        notes, drums = starting_in(piece.track(name).notes, lines[0] - 1, lines[-1]), name == "Drums"
        keys, lanes = np.unique(notes["pitch"], return_inverse=True)
        boxes = _boxes(
            notes["start"], notes["start"] + 0.16 if drums else ends(notes), lanes if drums else notes["pitch"]
        )
        strengths = 0.3 + 0.7 * notes["velocity"] / 127 if len(notes) else None
        (kit if drums else roll).add_collection(
            PolyCollection(boxes.tolist(), color=colour, alpha=strengths, linewidth=0)
        )
        if drums:
            names = {own[0]: lane.replace("_", " ") for lane, own in KIT.items()}
            kit.set_yticks(range(len(keys)), [names[key] for key in keys], fontsize=7)
    for time, chord in piece.markers:
        if lines[0] <= time < lines[-1]:
            roll.annotate(chord, (time, 1), (1, 3), ("data", "axes fraction"), "offset points", fontsize=8, rotation=40)
    roll.set_yticks(range(12, 120, 12), [f"C{octave}" for octave in range(9)])
    kit.set_xticks(lines[:-1], [str(first + bar + 1) for bar in range(len(lines) - 1)])
    for axes in (roll, kit):
        axes.autoscale()
        axes.set(xlim=(lines[0], lines[-1]), axisbelow=True)
        axes.grid(color="#dddddd")
    figure.legend(
        handles=[Patch(color=c, label=name) for name, c in COLOURS.items()],
        loc="outside lower center",
        ncols=5,
        frameon=False,
    )
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    write_whole(path, stamped(picture.getvalue()))


def _boxes(left: Array, right: Array, row: Array) -> Array:
    right = np.maximum(right - 0.03, left + 0.05)  # a gap shows where a note is struck again
    return np.array([(left, row - 0.45), (right, row - 0.45), (right, row + 0.45), (left, row + 0.45)]).transpose(
        2, 0, 1
    )


def render_audio(midi: Path, path: Path, soundfont: Path | None = None) -> None:
    if not (fluidsynth := shutil.which("fluidsynth")):
        raise UserError("--audio needs FluidSynth; on Debian: apt install fluidsynth timgm6mb-soundfont")
    installed = (font for folder in SOUNDFONT_FOLDERS for font in sorted(Path(folder).glob("*.sf[23]")))
    if not (soundfont := soundfont or next(installed, None)) or not soundfont.is_file():
        raise UserError("--audio needs a General MIDI SoundFont; name one with --soundfont")
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder) / "sound.wav"
        command = [fluidsynth, "-niq", "-g", "0.5", "-F", str(sound), str(soundfont.resolve()), str(midi.resolve())]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode or "not a SoundFont" in result.stderr or not sound.exists():
            raise UserError(f"FluidSynth failed on {midi}: {result.stderr.strip()[:200]}")
        write_whole(path, stamped(sound.read_bytes()))
