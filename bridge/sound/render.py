"""A whole arrangement as a WAV file."""

import io
import shutil
import subprocess
import tempfile
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hcdmg.bridge.sound.effects import LONGEST_BLOCK, LOOK_AHEAD
from hcdmg.bridge.sound.sampler import Sampler
from hcdmg.bridge.sound.waveform import RATE
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.channels import BEND_RANGE, DATA_ENTRY, SUSTAIN, data_entries
from hcdmg.engine.music.events import CONTROL, NOTE_ON, PROGRAM, in_time, make_messages
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.music.notes import Array, ends, sustained, without_overlaps
from hcdmg.engine.music.pairing import pedal_lengths
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.stamp import stamped

LONGEST_WAV = 30  # minutes, which take 350 MB
MOST_EVENTS = 500_000


def render_audio(midi: Path, path: Path, soundfont: Path | None = None) -> None:
    try:
        piece = read_midi(midi)
        _check_size(piece)
    except UserError as error:
        raise UserError(f"{midi}: {error}") from error
    write_whole(path, stamped(_through_fluidsynth(midi, soundfont) if soundfont else wav_of(piece)))


def wav_of(piece: Piece) -> bytes:
    """Stereo and 16-bit, up to where the last note has died away."""
    _check_size(piece)
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((2, 2, RATE, 0, "NONE", ""))
        for index, block in enumerate(_blocks(piece)):
            on_time = block[0 if index else LOOK_AHEAD :]
            sound.writeframesraw(np.rint(on_time * (2**15 - 1)).astype(np.int16).tobytes())
    return file.getvalue()


def _check_size(piece: Piece) -> None:
    if sum(len(track.notes) + len(track.expression) for track in piece.tracks) > MOST_EVENTS:
        raise UserError(f"the song has more than the limit of {MOST_EVENTS:,} notes and controller changes for a WAV")
    last_release = max((ends(_as_heard(track)).max(initial=0) for track in piece.tracks), default=0)
    if piece.seconds(np.array([last_release]))[0] > 60 * LONGEST_WAV:
        raise UserError(f"the song is longer than the limit of {LONGEST_WAV} minutes for a WAV")


def _blocks(piece: Piece) -> Iterator[Array]:
    sampler = Sampler(["drums" if track.is_drum else track.name.lower() for track in piece.tracks])
    tables = [_messages(track) for track in piece.tracks]
    messages = np.concatenate([make_messages(), *tables])
    frames = np.rint(RATE * piece.seconds(messages["time"])).astype(int)
    channels = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    timed = np.column_stack([frames, channels, messages["kind"], messages["number"], messages["value"]])
    timed = timed[np.argsort(frames, kind="stable")]
    frames, played = timed[:, 0].copy(), 0
    while played < len(timed) or not sampler.is_silent:
        due = int(frames.searchsorted(sampler.frame + LONGEST_BLOCK))
        yield sampler.render(LONGEST_BLOCK, timed[played:due].tolist())
        played = due


def _as_heard(track: Track) -> Array:
    """With the pedal counted as length, so that one that is never lifted holds nothing."""
    notes = track.notes.copy()
    notes["pedal"] = np.maximum(notes["pedal"], pedal_lengths(notes, track.expression))
    notes["length"] = np.maximum(notes["length"], 1e-3)  # files give drums no length
    return without_overlaps(sustained(notes))


def _messages(track: Track) -> Array:
    """In order. A note that ends as its key is struck again ends first, whatever the rounding."""
    notes, expression = _as_heard(track), track.expression
    unwanted = (expression["kind"] == CONTROL) & np.isin(expression["number"], (SUSTAIN, DATA_ENTRY))
    unwanted[[index for index, parameter in data_entries(expression) if parameter == BEND_RANGE]] = False
    unwanted |= expression["time"] > ends(notes).max(initial=0)
    return in_time(
        make_messages([0], PROGRAM, 0, track.program),
        make_messages(np.maximum(ends(notes) - 1e-9, notes["start"] + 1e-12), NOTE_ON, notes["pitch"], 0),
        expression[~unwanted],
        make_messages(notes["start"], NOTE_ON, notes["pitch"], notes["velocity"]),
    )


def _through_fluidsynth(midi: Path, soundfont: Path) -> bytes:
    if not soundfont.is_file():
        raise UserError(f"--soundfont needs a General MIDI SoundFont, and {soundfont} is not a file")
    with soundfont.open("rb") as file:
        if file.read(12)[8:] not in (b"sfbk", b"DLS "):  # FluidSynth would play the system's own in its place
            raise UserError(f"{soundfont} is not a SoundFont")
    if not (fluidsynth := shutil.which("fluidsynth")):
        raise UserError("--soundfont needs FluidSynth; on Debian: apt install fluidsynth")
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder) / "sound.wav"
        command = [fluidsynth, "-niq", "-g", "0.5", "-F", str(sound), str(soundfont.resolve()), str(midi.resolve())]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode or "not a SoundFont" in result.stderr or not sound.exists():
            raise UserError(f"FluidSynth failed on {midi}: {result.stderr.strip()[:200]}")
        return sound.read_bytes()
