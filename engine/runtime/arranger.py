"""The engine's public face."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.ending import closes_at_home
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import dump_midi, read_midi
from hcdmg.engine.music.notes import in_order, make_notes
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.runtime.devices import DEVICES, cuda_obstacle
from hcdmg.engine.runtime.fallback import FallbackModel
from hcdmg.engine.runtime.filling import Filling
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, Model
from hcdmg.engine.runtime.request import Request, TrackNames
from hcdmg.engine.runtime.sound import Sounds
from hcdmg.engine.song.file import is_song, open_song, owned, save_song
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import Stretch, stale_bars, stretch_from
from hcdmg.engine.stamp import stamped
from hcdmg.presets import CONTROLS, Library, Settings

Source = Piece | str | PathLike[str] | Sequence[Sequence[float]] | None
LOG = logging.getLogger("hcdmg")


class Arranger:
    """Gives melodies a band of drums, bass, chords and pad. Load it once and use it for many."""

    def __init__(
        self,
        model: str | PathLike[str] | Model | None = None,
        device: str = "auto",
        report: Callable[[str], None] = LOG.warning,
    ) -> None:
        """`report` is told when `auto` gives up on CUDA, and of a prompt that is not understood."""
        if device not in DEVICES:
            raise UserError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
        if not isinstance(model, Model):
            model = Model(Path(model) if model else DEFAULT_MODEL, "cuda" if device == "cuda" else "cpu")
        else:
            device = model.device
        self.model, self._report = model, report
        self.sounds = Sounds(self.model)
        if device == "cuda":
            self.model.load("harmony")
        elif device == "auto" and not cuda_obstacle():
            self._keep_the_faster(FallbackModel(model.folder, report))

    @property
    def device(self) -> str:
        return self.model.device

    @property
    def library(self) -> Library:
        return self.sounds.library

    def _keep_the_faster(self, cuda: Model) -> None:
        def seconds() -> float:
            self.arrange(bars=16)  # the first run also loads the graphs
            began = time.perf_counter()
            self.arrange(bars=16)
            return time.perf_counter() - began

        cpu, cpu_seconds = self.model, seconds()
        self.model = cuda
        with suppress(UserError):  # a model folder may lack the graphs for CUDA
            if seconds() < cpu_seconds:
                return
        self.model = cpu

    def arrange_file(self, source: Source, target: str | PathLike[str], **options: Any) -> Piece:
        """`arrange`, and write the result as a MIDI file."""
        if isinstance(source, str | PathLike) and Path(target).exists() and Path(target).samefile(source):
            raise UserError(f"{target} is the input, and is never written over")
        piece = self.arrange(source, **options)
        write_whole(Path(target), stamped(dump_midi(piece)))
        return piece

    def arrange(
        self,
        source: Source = None,
        settings: Settings | None = None,
        *,
        track: TrackNames = None,
        chord_track: str | int | None = None,
        bars: int | None = None,
        loop: bool = False,
        tempo: float | None = None,
        metre: str | None = None,
        song: str | PathLike[str] | None = None,
        **controls: Any,
    ) -> Piece:
        """`source` is a MIDI file, a song, rows of (pitch, start, length, velocity), or None with `bars`.

        `controls` are fields of `Settings`, such as style, prompt, seed and density. `song` is a file to save it in.
        """
        settings = replace(settings or Settings(), **controls)
        with ExitStack() as stack:
            if song:
                stack.enter_context(owned(Path(song)))
            if isinstance(source, str | PathLike) and is_song(Path(source)):
                if track or chord_track or bars:
                    raise UserError(f"{source} is a song, which has its own melody, chords and bars")
                arranged = self.reopen(Path(source), loop, tempo, metre)
                arranged.change(settings.differences(also=controls), None)
            else:
                request = self.request(source, track, chord_track, tempo, metre, empty=bool(bars or chord_track))
                arranged = self.song_of(request, settings, bars, loop, Path(song) if song else None)
            piece = self.fill(arranged)
            if song:
                save_song(arranged.history, Path(song), self.library)
        return piece

    def request(
        self,
        source: Source,
        track: TrackNames = None,
        chord_track: str | int | None = None,
        tempo: float | None = None,
        metre: str | None = None,
        empty: bool = False,
    ) -> Request:
        try:
            piece = source if isinstance(source, Piece) else _as_piece(source)
            if tempo is not None:
                piece = replace(piece, tempos=[(0.0, CONTROLS["tempo"].read([tempo])[0])])
            if metre is not None:
                piece = replace(piece, metres=[(0.0, Metre.parse(*CONTROLS["metre"].read([metre])))])
            return Request.of(piece, self.model.picker, track, chord_track, empty)
        except UserError as error:
            raise UserError(f"{source if isinstance(source, str | PathLike) else 'the input'} {error}") from error

    def song_of(
        self, request: Request, settings: Settings, bars: int | None, loop: bool, replacing: Path | None = None
    ) -> Song:
        """With its band yet to be arranged. A song that lies at `replacing` stays in its history."""
        settings = request.in_its_key(settings)
        first, last = request.extent(bars, loop)
        version = request.version(settings, (first, last), ended=not loop and bars != 1)
        # A tune that closes at home on a downbeat is ended with it. Otherwise the band ends in the next bar.
        if bars is None and not loop:
            whole = self.filling(stretch_from(version, first))
            if closes_at_home(whole.melody, whole.keys[0], whole.stretch.grid, whole.user_chords):
                version = request.version(settings, (first, last - 1), ended=True)
        song = open_song(replacing, self.library) if replacing and replacing.exists() else Song()
        song.load(version)
        return song

    def reopen(self, path: Path, loop: bool, tempo: float | None, metre: str | None) -> Song:
        known = len(self.library.faults)
        song = open_song(path, self.library)
        for fault in self.library.faults[known:]:
            self._report(fault)
        if not song.now.bars:
            raise UserError(f"{path} has no melody yet")
        if tempo is not None:
            song.set_tempo(*CONTROLS["tempo"].read([tempo]))
        if metre is not None:
            song.set_metre(Metre.parse(*CONTROLS["metre"].read([metre])))
        song.set_loop(loop)
        return song

    def prepare(self, settings: Settings) -> None:
        if notice := self.sounds.prepare(settings):
            self._report(notice)

    def filling(self, stretch: Stretch) -> Filling:
        return Filling(self.model, self.sounds, stretch)

    def fill(self, song: Song) -> Piece:
        """Arrange all that the song marks as stale."""
        while len(stale := stale_bars(song.now)):
            stretch = stretch_from(song.now, int(stale[0]))
            self.prepare(stretch.settings)
            song.adopt(self.filling(stretch).fill(), song.now)
        return song_piece(song, self.library)


def _as_piece(source: str | PathLike[str] | Sequence[Sequence[float]] | None) -> Piece:
    if isinstance(source, str | PathLike):
        return read_midi(Path(source))
    if source is None or not len(source):
        return Piece([])
    clip = CONTROLS["melody"]
    pitch, start, length, velocity = np.array([clip.read(note) for note in source]).T
    return Piece([Track("Melody", in_order(make_notes(start, length, pitch, velocity)))])
