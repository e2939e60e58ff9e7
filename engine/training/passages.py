"""Training examples: 64 beats of melody, chords and band, cut from a piece."""

import numpy as np

from hcdmg.engine.music import chords
from hcdmg.engine.music.band import BAND, LANE, PITCHED, onsets
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.grid import PULSE, Grid
from hcdmg.engine.music.groove import GROOVE, measure_grooves
from hcdmg.engine.music.keys import chroma_and_bass, spell_notes
from hcdmg.engine.music.melody import MELODY, encode_melody, melody_chroma
from hcdmg.engine.music.notes import Array, firsts, mean
from hcdmg.engine.music.outline import ENDING, FILL, MEASURED_OUTLINE
from hcdmg.engine.music.piece import Piece, Track
from hcdmg.engine.music.reduction import reduce_to_band
from hcdmg.engine.music.roles import accompaniment
from hcdmg.engine.music.tonality import keys_of
from hcdmg.engine.music.traits import TRAIT, measure_traits
from hcdmg.engine.training.sections import measure_outline

BEATS = 64
SHORTEST = 16
PASSAGE = np.dtype(
    [
        ("band", BAND, BEATS),
        ("melody", MELODY, BEATS),
        ("pulse", PULSE, BEATS),
        ("outline", MEASURED_OUTLINE, BEATS),
        ("groove", GROOVE, BEATS),
        ("traits", "f4", len(TRAIT)),
        ("programs", "i2", PITCHED),
        ("tempo", "f4"),
        ("genre", "u1"),
        ("song", "u4"),
    ]
)
FILL_LANES = [LANE["snare"], LANE["low_tom"], LANE["high_tom"]]


class Rejected(Exception):
    """A file that cannot be trained on. The message is its row in the screening table."""


def band_and_grid(piece: Piece, melody_index: int) -> tuple[list[Track], Grid]:
    """The accompanying tracks, and the bars up to their last note."""
    tracks = accompaniment([track for index, track in enumerate(piece.tracks) if index != melody_index])
    if not sum(len(track.notes) for track in tracks if not track.is_drum):
        raise Rejected("no accompaniment")
    starts = np.concatenate([track.notes["start"] for track in tracks])
    if max(mean(np.cos(2 * np.pi * division * starts)) for division in (2, 3, 4, 6)) < 0.4:
        raise Rejected("played without a click")
    return tracks, piece.grid(starts.max() + 0.2)


def cut_passages(piece: Piece, melody_index: int, crf: ChordCrf, symbols: Track | None = None) -> Array:
    """`symbols` are a lead sheet's chords; such a piece teaches harmony alone."""
    tune = piece.tracks[melody_index].notes
    tracks, grid = band_and_grid(piece, melody_index)
    pitched = [track.notes for track in tracks if not track.is_drum]
    melody = encode_melody(tune, grid)
    if len(grid) < SHORTEST or not melody["onset"].any():
        raise Rejected("too short")
    progression, _ = crf.label(*chroma_and_bass(np.concatenate([tune, *pitched]), grid), grid.pulse)
    if symbols:
        progression = spell_notes(symbols.notes, grid)
        progression[progression < 0] = progression[progression >= 0][0]
    outline = measure_outline(tracks, melody, grid)
    outline["key"], outline["certainty"] = keys_of(progression, melody_chroma(melody)), 1
    passages, cause = [], "too little melody"
    for first in _passage_starts(outline, grid):
        span = slice(first, min(first + BEATS, len(grid)))
        window = grid.cut(span.start, span.stop)
        last = span.stop == len(grid)
        if not last and mean(melody["pitch"][span].any(1) | outline["intro"][span]) < 0.3:
            continue
        if not _changes_on_downbeats(progression[span], window.pulse):
            cause = "chords change off the downbeat"
            continue
        passage = np.zeros((), PASSAGE)
        band, passage["programs"] = reduce_to_band([] if symbols else tracks, melody[span], progression[span], window)
        if not (symbols or band["velocity"][:, 1].any()) or melody["onset"][span].sum() < 8:
            continue
        own_outline = outline[span][list(MEASURED_OUTLINE.names or ())].copy()
        own_outline["cue"] = _cues(band, window, last)
        passage["traits"] = traits = measure_traits(band, window)
        grooves = measure_grooves(band, window.pulse, own_outline, traits)
        rows = {"band": band, "melody": melody[span], "pulse": window.pulse, "outline": own_outline, "groove": grooves}
        for name, values in rows.items():
            passage[name] = values[np.arange(BEATS) % len(window)]  # a short loop is played again
        passage["tempo"] = np.median(piece.tempo_at(window.edges[:-1]) / window.beat_lengths)
        passages.append(passage)
    if not passages:
        raise Rejected(cause)
    return np.stack(passages)


def _passage_starts(outline: Array, grid: Grid) -> list[int]:
    """Passages begin with sections, from the melody's entry. Others hold the intro, the close and the ending."""
    if len(grid) <= BEATS:
        return [0]
    latest, entry = len(grid) - BEATS, int(outline["intro"].sum())
    sections = firsts(outline["section"].astype(int))
    starts = [int(sections[np.abs(sections - entry).argmin()])]
    for beat in sections.tolist():
        if beat >= starts[-1] + BEATS - SHORTEST:
            starts.append(beat)
    starts = [beat for beat in starts if beat < latest - SHORTEST]
    if entry >= SHORTEST:
        starts.append(grid.first_beat(grid.bar[max(entry - BEATS // 2, 0)]))
    close = int(outline["closed"].argmax()) + SHORTEST // 2 - BEATS
    if 0 <= close < latest - SHORTEST:
        starts.append(grid.first_beat(grid.bar[close]))
    return sorted({min(beat, latest) for beat in (*starts, latest)})


def _changes_on_downbeats(progression: Array, pulse: Array) -> bool:
    counts = np.bincount(pulse["place"], chords.changes(progression), 4)
    return bool(pulse["size"].min() > 0 and mean(pulse["size"] == 1) < 0.2 and counts[0] + 1 >= 0.8 * counts[1:].max())


def fill_bars(band: Array, grid: Grid) -> Array:
    """For each bar, whether the drums break out of their pattern."""
    late = 2 * grid.pulse["place"] + 1 >= grid.pulse["size"]
    rolls = np.bincount(grid.bar - grid.bar[0], (band["hits"][:, FILL_LANES] > 0).sum((1, 2)) * late)
    return np.asarray(rolls >= np.median(rolls) + 2)


def _cues(band: Array, grid: Grid, last: bool) -> Array:
    """The fills. A last bar of one struck chord is an ending."""
    bar = grid.bar - grid.bar[0]
    cue = np.where(fill_bars(band, grid)[bar], FILL, 0)
    struck = onsets(band)[bar == bar[-1]]
    if last and struck[0, 1:, 0].sum() >= 2 and struck[:, 1:].sum() <= 4 and struck[:, 0].sum() <= 2:
        cue[bar == bar[-1]] = ENDING
    return cue
