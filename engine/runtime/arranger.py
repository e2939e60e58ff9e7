"""The engine's public face."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.band import HARMONY, silence
from hcdmg.engine.music.ending import closes_at_home
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.melody import encode_melody, melody_chroma
from hcdmg.engine.music.midifile import dump_midi, read_midi
from hcdmg.engine.music.notes import EARLY, Array, ends, in_order, make_notes, mean
from hcdmg.engine.music.outline import ENDING, mark_close
from hcdmg.engine.music.piece import LONGEST_PIECE, Piece, Track
from hcdmg.engine.music.score import band_notes
from hcdmg.engine.music.sections import outline_of_form
from hcdmg.engine.music.symbols import extend_chords
from hcdmg.engine.music.tonality import BLUES_FROM, IDIOM, blues_keys, keys_of
from hcdmg.engine.runtime.composer import Composer
from hcdmg.engine.runtime.devices import DEVICES, cuda_obstacle
from hcdmg.engine.runtime.fallback import FallbackModel
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, Model
from hcdmg.engine.runtime.request import Request, TrackNames
from hcdmg.engine.runtime.sound import Sounds
from hcdmg.engine.stamp import stamped
from hcdmg.presets import CONTROLS, Settings

Source = Piece | str | PathLike[str] | Sequence[Sequence[float]] | None
OPEN_KEYS = (0, 21)  # with nothing to go by, C or A minor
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
        **controls: Any,
    ) -> Piece:
        """`source` is a MIDI file, rows of (pitch, start, length, velocity) in quarter notes, or None with `bars`.

        `controls` are fields of `Settings`, such as style, prompt, seed and density.
        """
        request = self.request(source, track, chord_track, tempo, metre, empty=bool(bars or chord_track))
        settings = request.in_its_key(replace(settings or Settings(), **controls))
        if notice := self.sounds.prepare(settings):
            self._report(notice)
        return self.fulfil(request, settings, bars, loop)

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

    def fulfil(self, request: Request, settings: Settings, bars: int | None = None, loop: bool = False) -> Piece:
        grid, ending = _stretch(request, bars, loop)
        melody, user_chords = encode_melody(request.melody.notes, grid), request.user_chords(grid)
        keys, certainty = self.keys(settings, grid, melody, user_chords, whole=not loop)
        # A tune that closes at home on a downbeat is ended with it. Otherwise the band ends in the next bar.
        if bars is None and not loop and closes_at_home(melody, keys, grid, user_chords):
            grid, ending = grid.cut(0, grid.first_beat(ending)), ending - 1
            melody, user_chords = melody[: len(grid)], request.user_chords(grid)
        identity = Identity.of(melody, grid, float(np.median(request.piece.tempo_at(grid.edges[:-1]))))
        sections = self.model.formfinder.sections(melody, grid, loop=loop)
        outline = outline_of_form(sections, grid)
        outline["key"], outline["certainty"] = keys[: len(grid)], certainty[: len(grid)]
        outline["cue"][grid.bar == ending] = ENDING
        if not loop:
            mark_close(outline, melody, grid)
        composer = self.composer(settings, identity, grid, melody, outline)
        band = silence(len(grid))
        for _ in composer.windows(band, np.ones((len(grid), HARMONY + 1), bool), user_chords):
            pass
        extend_chords(band, request.user_symbols(grid))
        touch = composer.sound.touch
        piece = request.finished(
            band_notes(band, grid, touch), touch.programs, request.markers(band, grid, settings), settings
        )
        return replace(
            piece, sections=[(float(grid.edges[grid.first_beat(own.first_bar)]), own.name) for own in sections]
        )

    def keys(
        self, settings: Settings, grid: Grid, melody: Array, user_chords: Array | None, whole: bool = False
    ) -> tuple[Array, Array]:
        """Each beat's key and its certainty: the user's, else that of their chords, else that of the melody."""
        certain, has_melody = np.ones(len(grid)), melody["onset"].any()
        if isinstance(settings.key, int):
            return np.full(len(grid), settings.key), certain
        if user_chords is not None and mean(user_chords >= 0) > (0.5 if has_melody else 0):
            return keys_of(user_chords, melody_chroma(melody)), certain
        if has_melody:
            return self.model.keyfinder.keys(melody, grid.pulse, whole)
        return np.full(len(grid), OPEN_KEYS[settings.seed % len(OPEN_KEYS)]), certain

    def composer(self, settings: Settings, identity: Identity, grid: Grid, melody: Array, outline: Array) -> Composer:
        sound = self.sounds.resolve(settings, identity, grid.pulse[len(grid) // 2])
        if sound.idiom[IDIOM.index("blue")] > BLUES_FROM and settings.key is None:
            outline["key"] = blues_keys(outline["key"], melody_chroma(melody))
        return Composer(self.model, settings, identity, sound, grid, melody, outline)


def _as_piece(source: str | PathLike[str] | Sequence[Sequence[float]] | None) -> Piece:
    if isinstance(source, str | PathLike):
        return read_midi(Path(source))
    if source is None or not len(source):
        return Piece([])
    clip = CONTROLS["melody"]
    pitch, start, length, velocity = np.array([clip.read(note) for note in source]).T
    return Piece([Track("Melody", in_order(make_notes(start, length, pitch, velocity)))])


def _stretch(request: Request, bars: int | None, loop: bool) -> tuple[Grid, int]:
    """The bars that the band plays, and which of them is the ending (-1 for none)."""
    notes = np.concatenate([request.melody.notes, *([request.chords.notes] if request.chords else [])])
    if bars is not None:
        if not 0 < bars * request.piece.metres[0][1].quarters <= LONGEST_PIECE:
            raise UserError(f"bars must be at least 1, and at most {LONGEST_PIECE:,} quarter notes long")
        grid = request.piece.grid(bars * max(metre.quarters for _, metre in request.piece.metres))
        return grid.cut(0, grid.first_beat(bars)), -1 if loop or bars == 1 else bars - 1
    last_onset = float(notes["start"].max()) + EARLY
    end = max(float(ends(notes).max()) - EARLY, last_onset)
    if loop:
        return request.piece.grid(end), -1
    grid = request.piece.grid(end + 64)
    final, last = np.searchsorted(grid.edges, [last_onset, end - 1e-6], "right") - 1
    ending = int(max(grid.bar[final], min(grid.bar[last], grid.bar[final] + 4))) + 1
    return grid.cut(0, grid.first_beat(ending + 1)), ending
