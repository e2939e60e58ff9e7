"""A whole arrangement as a WAV file."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.stamp import stamped

SOUNDFONT_FOLDERS = ("/usr/share/sounds/sf2", "/usr/share/sounds/sf3", "/usr/share/soundfonts")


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
