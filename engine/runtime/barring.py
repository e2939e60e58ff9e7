"""Putting a request on the bars that its melody has, where those are not the file's."""

from dataclasses import replace

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.barlines import better_bars, is_plainly_on_grid, is_tight, keeps_step
from hcdmg.engine.music.barslots import USUAL_METRES, Given
from hcdmg.engine.music.beatfinder import Beats, find_beats
from hcdmg.engine.music.beatmodel import BeatModel
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.notes import Array, ends, sustained
from hcdmg.engine.music.onsets import make_onsets
from hcdmg.engine.music.piece import DEFAULT_TEMPO, LONGEST_PIECE
from hcdmg.engine.music.retiming import from_bar_of, metre_map, moved_changes, part_of_bar, tempo_map
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.runtime.request import Request

FEWEST_NOTES, TELLING_NOTES, MOST_NOTES = 4, 16, 20_000  # to find beats at all; to overrule a file; at most
KEEP_THEM = "--beats file keeps the file's"
TOO_LOOSE = "The notes are loose on any beats, so the file's are kept; --beats find takes the likeliest others"


def on_its_bars(request: Request, model: BeatModel, options: Options) -> Request:
    piece, notes = request.piece, sustained(request.melody.notes)
    if not len(notes):
        return request
    given = given_by(request, options)
    onsets = make_onsets(piece.seconds(notes["start"]), piece.seconds(ends(notes)), notes["pitch"], notes["velocity"])
    if options.beats == "find" or options.played_at:
        beats = _found(model, onsets, given)
        return on_beats(request, beats, "Found {}; --played-at, --metre and --pickup overrule that")
    in_doubt = options.beats == "auto" and len(onsets) >= TELLING_NOTES
    if in_doubt and not _plainly_has_beats(request):
        beats = _found(model, onsets, given)
        found = beats.beat_at(piece.seconds(notes["start"]))
        if not keeps_step(found, notes["start"], given.metres[0]):
            # A tempo that somebody chose was most likely played to, so only clear beats overrule it.
            if piece.tempos == [(0.0, DEFAULT_TEMPO)] or is_tight(found):
                return on_beats(request, beats, "The notes are not on the file's beats, and have {}; " + KEEP_THEM)
            request, in_doubt = replace(request, bars_found=TOO_LOOSE), False
    if options.pickup is not None:
        return _with_pickup(request, given.metres[0], options.pickup)
    # A file that has a drummer, or that marks a pickup or a change of metre, was made with its bars in mind.
    if in_doubt and len(piece.metres) == 1 and not any(track.is_drum for track in piece.tracks):
        return _on_better_bars(request, model, given.metres)
    return request


def given_by(request: Request, options: Options) -> Given:
    """A file's metre is believed unless it is 4/4, which is written when nobody chose one."""
    middle = np.median(request.melody.notes["start"])
    stated = next(metre for start, metre in reversed(request.piece.metres) if start <= middle)
    if (options.pickup or 0) * stated.beat >= stated.quarters:
        raise UserError(f"has bars of {stated}, and --pickup must be shorter than a bar")
    metres = (stated,) if options.metre or stated != Metre() else USUAL_METRES
    return Given(metres, options.pickup, options.played_at)


def _plainly_has_beats(request: Request) -> bool:
    """A free melody may lie over tracks that keep strict time."""
    every = np.concatenate([track.notes["start"] for track in request.piece.tracks])
    return is_plainly_on_grid(request.melody.notes["start"]) or is_plainly_on_grid(every)


def _found(model: BeatModel, onsets: Array, given: Given) -> Beats:
    if not FEWEST_NOTES <= len(onsets) <= MOST_NOTES:
        raise UserError(f"needs {FEWEST_NOTES} to {MOST_NOTES:,} melody notes for its beats to be found; {KEEP_THEM}")
    return find_beats(model, onsets, given)


def on_beats(request: Request, beats: Beats, line: str) -> Request:
    """It begins with the bar of its first note. `line` has a place for what was found."""
    piece = request.piece
    beats = from_bar_of(beats, float(piece.seconds(np.array(request.start))))
    moved = request.moved(lambda times: beats.beat_at(piece.seconds(times)) * beats.metre.beat)
    if moved.piece.end > LONGEST_PIECE:
        raise UserError(f"is longer than the limit of {LONGEST_PIECE:,} quarter notes at its own tempo")
    moved = replace(moved, piece=replace(moved.piece, metres=metre_map(beats), tempos=tempo_map(beats)))
    found = f"{beats.metre} at about {np.median(beats.tempos):.0f} BPM, {_opening(moved)}"
    return replace(moved, bars_found=line.format(found))


def _on_better_bars(request: Request, model: BeatModel, metres: tuple[Metre, ...]) -> Request:
    piece, notes = request.piece, sustained(request.melody.notes)
    entry, _ = _entry(request)
    tempo = float(np.median(piece.tempo_at(notes["start"])))
    start, end = ((times - entry) * 60 / tempo for times in (notes["start"], ends(notes)))
    onsets = make_onsets(start, end, notes["pitch"], notes["velocity"])
    better = better_bars(model, onsets, tempo, metres, entry / metres[0].beat)
    if not better:
        return request
    moved = _with_pickup(request, *better)
    return replace(
        moved, bars_found=f"The notes are not on the file's bars, and have {better[0]}, {_opening(moved)}; {KEEP_THEM}"
    )


def _with_pickup(request: Request, metre: Metre, pickup: float) -> Request:
    """The first bar is cut short, to whole beats, since the band counts its beats from the bar's start."""
    entry, to_downbeat = _entry(request)
    piece, quarters = request.piece, round(pickup * metre.beat * 12) / 12
    if abs(quarters - to_downbeat) < 0.01 and metre in dict(piece.metres).values():
        return request
    downbeat = round((entry + quarters) * 12) / 12 % metre.quarters
    beats = np.ceil(downbeat / metre.beat - 1e-6)
    wait = float(beats * metre.beat - downbeat)

    def later(times: Array) -> Array:
        return times + wait

    metres = [change for change in moved_changes(piece.metres, later) if change[0] > metre.quarters + wait]
    if 0 < beats < metre.beats:
        metres[:0] = (0.0, part_of_bar(metre, beats)), (downbeat + wait, metre)
    else:
        metres.insert(0, (0.0, metre))
    moved = request.moved(later)
    return replace(moved, piece=replace(moved.piece, metres=metres, tempos=moved_changes(piece.tempos, later)))


def _entry(request: Request) -> tuple[float, float]:
    """The slot of the melody's first note, and how far from there the next bar begins, in quarter notes."""
    start = request.melody.notes["start"][:1]
    grid = Grid.from_metres(request.piece.metres, float(start[0]) + 1)
    entry = float(grid.slot_times[grid.snap(start)[0]])
    bar = grid.bar_at(entry)
    is_pickup_bar = (
        not bar and len(request.piece.metres) > 1 and grid.bar_start(1) < request.piece.metres[1][1].quarters
    )
    return entry, grid.bar_start(bar + 1) - entry if entry > grid.bar_start(bar) or is_pickup_bar else 0.0


def _opening(request: Request) -> str:
    beats = round(_entry(request)[1] / request.piece.metres[-1][1].beat, 2)
    return f"with a pickup of {beats:g} beat{'s' * (beats != 1)}" if beats else "from a downbeat"
