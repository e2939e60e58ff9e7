"""Screening a corpus: which files can be trained on, and why the others cannot (HCDMG++ table 1)."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
from rich.progress import track

from hcdmg.engine.errors import UserError
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.picker import MelodyPicker, named_melodies
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.training.corpus import Source, chord_symbols, read_source
from hcdmg.engine.training.passages import PASSAGE, Rejected, cut_passages

LONGEST = 4000  # quarter notes
FILES_PER_TASK = 32
KEPT = "kept"


def each_source[Result](
    job: Callable[[Source], Result], sources: Sequence[Source], title: str, jobs: int
) -> Iterator[Result]:
    if jobs == 1 or len(sources) < 8 * FILES_PER_TASK:
        yield from track(map(job, sources), title, len(sources))
        return
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from track(pool.map(job, sources, chunksize=FILES_PER_TASK), title, len(sources))


def screen(sources: Sequence[Source], picker: MelodyPicker, crf: ChordCrf, jobs: int) -> tuple[Array, Counter[str]]:
    """Every passage of the usable files, and the number of files by outcome."""
    results = list(each_source(partial(_screen_file, picker, crf), sources, "Cutting passages", jobs))
    passages = np.concatenate([np.zeros(0, PASSAGE), *(result for result in results if not isinstance(result, str))])
    return passages, Counter(result if isinstance(result, str) else KEPT for result in results)


def find_melody(piece: Piece, picker: MelodyPicker) -> int:
    """The melody's track, in a piece that can be trained on."""
    if piece.end > LONGEST:
        raise Rejected("too long")
    if sum(not track.is_drum for track in piece.tracks) < 2:
        raise Rejected("too few instruments")
    if chord_symbols(piece) and not named_melodies(piece.tracks):
        raise Rejected("chord labels only")
    melody, certainty = picker.pick(piece.tracks)
    if certainty < 0.5 and not named_melodies(piece.tracks):
        raise Rejected("no clear melody")
    return melody


def _screen_file(picker: MelodyPicker, crf: ChordCrf, source: Source) -> Array | str:
    if source.held_out:
        return "held out by labels.tsv"
    try:
        piece = read_source(source)
        passages = cut_passages(piece, find_melody(piece, picker), crf, chord_symbols(piece))
    except UserError:
        return "unreadable"
    except Rejected as rejection:
        return str(rejection)
    passages["genre"], passages["song"] = source.genre, source.song
    return passages
