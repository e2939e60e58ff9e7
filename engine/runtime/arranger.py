"""The engine's public face."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.ending import closing_bar, fits_tonic
from hcdmg.engine.music.grid import Metre
from hcdmg.engine.music.midifile import dump_midi, read_midi
from hcdmg.engine.music.notes import EARLY, in_order, make_notes
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.runtime.analysis import Analysis
from hcdmg.engine.runtime.barring import on_its_bars
from hcdmg.engine.runtime.devices import DEVICES, cuda_obstacle
from hcdmg.engine.runtime.fallback import FallbackModel
from hcdmg.engine.runtime.filling import Filling
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, Model
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.runtime.request import Request
from hcdmg.engine.runtime.sound import SoundResolver
from hcdmg.engine.song.changes import apply_changes
from hcdmg.engine.song.file import is_song, open_song, owned, save_song
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import Stretch, stale_bars, stretch_around, stretch_from
from hcdmg.engine.song.version import Version
from hcdmg.engine.stamp import stamped
from hcdmg.presets import CONTROLS, Library, Settings

type Source = Piece | str | PathLike[str] | Sequence[Sequence[float]] | None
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
        self.resolver = SoundResolver(self.model)
        if device == "cuda":
            self.model.load("harmony")
        elif device == "auto" and not cuda_obstacle():
            self._keep_the_faster(FallbackModel(model.folder, report))

    @property
    def device(self) -> str:
        return self.model.device

    @property
    def library(self) -> Library:
        return self.resolver.library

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
        song: str | PathLike[str] | None = None,
        **options: Any,
    ) -> Piece:
        """`source` is a MIDI file, a song, rows of (pitch, start, length, velocity), or None with `bars` or `chords`.

        `options` are as `Options.of` takes them. `song` is a file to save it in.
        """
        with owned(Path(song)) if song else nullcontext():
            arranged, _ = self.song_for(source, Options.of(settings, **options), Path(song) if song else None)
            piece = self.fill(arranged)
            if song:
                save_song(arranged.history, Path(song), self.library)
        return piece

    def suggest(self, source: Source, bar: int, settings: Settings | None = None, **options: Any) -> list[str]:
        """The five best other chords for a bar, counted from 1, of a song or of what `arrange` would make."""
        return self.suggest_in(self.song_for(source, Options.of(settings, **options))[0], bar)

    def suggest_in(self, song: Song, bar: int) -> list[str]:
        self._settle(song)
        return self.filling(stretch_around(song.now, bar - 1)).suggest(bar - 1)

    def song_for(self, source: Source, options: Options, replacing: Path | None = None) -> tuple[Song, Request | None]:
        """Its band may have yet to be arranged. A song that lies at `replacing` stays in its history."""
        if isinstance(source, str | PathLike) and is_song(Path(source)):
            moves_bars = options.beats == "find" or options.played_at or options.pickup is not None
            if options.track or options.chord_track or options.keep or options.bars or moves_bars:
                raise UserError(f"{source} is a song, which has its own tracks and bars")
            song = self._reopen(Path(source), options)
            apply_changes(song, options.changes, partial(self._settle, song))
            return song, None
        request = self.request(source, options)
        return self.song_of(request, options, replacing), request

    def song_of(self, request: Request, options: Options, replacing: Path | None = None) -> Song:
        song = open_song(replacing, self.library) if replacing and replacing.exists() else Song()
        song.load(self._version_of(request, options))
        apply_changes(song, options.further_changes, partial(self._settle, song))
        return song

    def request(self, source: Source, options: Options | None = None) -> Request:
        options = options or Options()
        try:
            piece = source if isinstance(source, Piece) else _as_piece(source)
            if options.metre is not None:
                piece = replace(piece, metres=[(0.0, Metre.parse(options.metre))])
            empty = bool(options.bars or options.chord_track or options.keep or options.bars_of_chords)
            request = Request.of(piece, self.model.picker, options.track, options.chord_track, options.keep, empty)
            if options.beats == "auto" and not (isinstance(source, Piece | str | PathLike) or options.played_at):
                options = replace(options, beats="file")  # rows of notes are in beats, as their writer meant them
            request = on_its_bars(request, self.model.beats, options)
            if options.tempo is not None:
                request = replace(request, piece=replace(request.piece, tempos=[(0.0, options.tempo)]))
            return request
        except UserError as error:
            raise UserError(f"{source if isinstance(source, str | PathLike) else 'the input'} {error}") from error

    def _version_of(self, request: Request, options: Options) -> Version:
        settings, loop, bars = request.in_its_key(options.settings), options.loop, options.bars
        if bars is None and not request.has_notes:
            return request.version(settings, options.bars_of_chords + (not loop), ended=not loop)
        count = request.extent(bars, loop)
        version = request.version(settings, count, ended=not loop and bars != 1)
        if bars is not None or loop:
            return version
        # A tune that closes at home on a downbeat is ended with it. Otherwise the band ends in the next bar.
        whole = Analysis(self.model, stretch_from(version, 0))
        last_bar = version.grid.bar_start(count - 2) + EARLY
        kept_play_on = any(track.notes["start"].max() > last_bar for track in request.kept.values())
        bar = closing_bar(whole.melody, whole.stretch.grid, whole.user_chords)
        if bar and not kept_play_on and fits_tonic(whole.melody[bar], whole.keys[0][bar]):
            return request.version(settings, count - 1, ended=True)
        return version

    def _reopen(self, path: Path, options: Options) -> Song:
        known = len(self.library.faults)
        song = open_song(path, self.library)
        for fault in self.library.faults[known:]:
            self._report(fault)
        if not song.now.bars:
            raise UserError(f"{path} has no melody yet")
        if options.tempo is not None:
            song.set_tempo(options.tempo)
        if options.metre is not None:
            song.set_metre(Metre.parse(options.metre))
        song.set_loop(options.loop)
        return song

    def prepare(self, settings: Settings) -> None:
        if notice := self.resolver.prepare(settings):
            self._report(notice)

    def filling(self, stretch: Stretch) -> Filling:
        return Filling(self.model, self.resolver, stretch)

    def fill(self, song: Song) -> Piece:
        """Arrange all that the song marks as stale."""
        self._settle(song)
        return song_piece(song, self.library)

    def _settle(self, song: Song) -> None:
        while len(stale := stale_bars(song.now)):
            stretch = stretch_from(song.now, int(stale[0]))
            self.prepare(stretch.settings)
            song.adopt(self.filling(stretch).fill(), song.now)


def _as_piece(source: str | PathLike[str] | Sequence[Sequence[float]] | None) -> Piece:
    if isinstance(source, str | PathLike):
        return read_midi(Path(source))
    if source is None or not len(source):
        return Piece([])
    clip = CONTROLS["melody"]
    pitch, start, length, velocity = np.array([clip.read(note) for note in source]).T
    return Piece([Track("Melody", in_order(make_notes(start, length, pitch, velocity)))])
