"""ERLD-HC's measures (its sections 4.2 and 4.4), on 50 pieces with a melody and 50 without."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn import metrics
from sklearn.cluster import KMeans

from hcdmg.engine.evaluation.listening import averaged, entropy, highest, notes_of, sounding, upper_line
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.music import chords
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.keys import SCALE_PROFILE, chroma_and_bass, scale_of
from hcdmg.engine.music.notes import Array, firsts, mean
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.music.symbols import Symbol
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.presets import BROAD_STYLES

PIECES = 50
BARS = 20  # the paper's 41 seconds, at 120 BPM
FIGURES = ("HVR %", "CTE", "CS", "PCS", "CV", "SI", "PN")
PAPER = {
    "paper, without a melody": dict(zip(FIGURES, (1.55, 0.48, 0.68, 8.62, 0.30, 0.81, 0.88), strict=True)),
    "paper, with a melody": dict(zip(FIGURES, (1.30, 0.32, 0.64, 2.16, 0.52, 0.72, 0.94), strict=True)),
}
PAPER_CONFUSION = {"kappa": 0.83, "FCR": 0.863, "SRR": 0.333, "precision": 0.84, "recall": 0.82, "F1": 0.82}


def generate(arranger: Arranger, melodies: Sequence[Piece] | None, count: int = PIECES) -> list[Piece]:
    return [
        arranger.arrange(
            melodies[seed % len(melodies)] if melodies else None,
            bars=None if melodies else BARS,
            style=BROAD_STYLES[seed // 4 % len(BROAD_STYLES)],
            seed=seed,
        )
        for seed in range(count)
    ]


def planned_and_heard(piece: Piece, crf: ChordCrf) -> tuple[Array, Array, Array]:
    """For each beat that the band plays: the chord that was planned, and the chord and key read back from its notes."""
    grid = piece.grid()
    times, names = zip(*piece.markers, strict=True)
    latest = np.searchsorted(times, grid.edges[:-1], side="right") - 1
    planned = np.array([(Symbol.parse(name) or Symbol()).chord for name in names])[latest]
    heard, keys = crf.label(*chroma_and_bass(notes_of(piece), grid), grid.pulse)
    return planned[latest >= 0], heard[latest >= 0], keys[latest >= 0]


def measure(piece: Piece, crf: ChordCrf) -> dict[str, float]:
    band, line = notes_of(piece), upper_line(piece).astype(float)
    _, heard, _ = planned_and_heard(piece, crf)
    beats = piece.grid().edges[:-1][-len(heard) :]
    top, bass = highest(notes_of(piece, ("Chords", "Pad")), beats), highest(piece.track("Bass").notes, beats)
    outer = np.array([top, bass])[:, (top > 0) & (bass > 0)].astype(int)
    moves, apart = np.diff(outer), (outer[0] - outer[1]) % 12
    parallel = (moves[0] * moves[1] > 0) & (apart[1:] == apart[:-1]) & np.isin(apart[1:], (0, 7)) & (moves[1] % 12 != 0)
    transitions = np.zeros((chords.CHORDS, chords.CHORDS))
    np.add.at(transitions, (heard[:-1], heard[1:]), 1)
    in_chord = np.add.reduceat(sounding(band, beats), firsts(heard)) > 0
    features = np.column_stack([band[name] for name in ("start", "length", "pitch", "velocity")])
    features = (features - features.mean(0)) / (features.std(0) + 1e-9)
    steps = np.diff(line)
    values = (
        100 * mean(parallel | (np.abs(moves) > 12).any(0)),
        mean(np.array([entropy(row) for row in transitions if row.any()])),
        mean(np.array([len(set(band["pitch"][row])) for row in in_chord])) / 12,
        mean(np.abs(np.diff(steps))),
        mean(steps[1:] * steps[:-1] < 0),
        float(metrics.silhouette_score(features, KMeans(4, n_init=1, random_state=0).fit_predict(features))),
        mean(np.abs(steps) <= 4),
    )
    return dict(zip(FIGURES, values, strict=True))


def confusion(pieces: Sequence[Piece], crf: ChordCrf) -> tuple[dict[str, float], Array, Array]:
    """A change complies if its new chord lies in the key, or is a dominant that resolves. A confusion is counted
    as stylistic if it keeps the planned root, or three of the planned tones."""
    songs = [planned_and_heard(piece, crf) for piece in pieces]
    complying = []
    for _, heard, keys in songs:
        changed = firsts(heard)
        chord, scale = heard[changed], scale_of(keys[changed])
        in_key = (chords.TONES[chords.transposed(chord, -scale)] @ (SCALE_PROFILE < 1)) == 0
        resolves = (chords.SHAPES[chord // 12, 4] > 0) & ((np.roll(chord, -1) - chord) % 12 == 5)
        complying.append((in_key | resolves)[1:])
    planned, heard, _ = (np.concatenate(column) for column in zip(*songs, strict=True))
    related = (planned % 12 == heard % 12) | ((chords.TONES[planned] * chords.TONES[heard]).sum(1) >= 3)
    scores = metrics.precision_recall_fscore_support(planned, heard, average="weighted", zero_division=0)[:3]
    values = (
        metrics.cohen_kappa_score(planned, heard),
        mean(np.concatenate(complying)),
        mean(related[planned != heard]),
        *scores,
    )
    return dict(zip(PAPER_CONFUSION, map(float, values), strict=True)), planned, heard


def run(arranger: Arranger, melodies: Mapping[str, Piece], report: Report) -> None:
    crf = arranger.model.crf
    sets = {"without a melody": generate(arranger, None), "with a melody": generate(arranger, list(melodies.values()))}
    report.table(
        "Tables 3 and 4",
        {name: averaged([measure(piece, crf) for piece in pieces]) for name, pieces in sets.items()} | PAPER,
    )
    results = {name: confusion(pieces, crf) for name, pieces in sets.items()}
    report.table(
        "Planned chords against those read back (tables 1 and 2)",
        {name: result[0] for name, result in results.items()} | {"paper": PAPER_CONFUSION},
    )
    _, planned, heard = results["with a melody"]
    common = np.sort(np.argsort(-np.bincount(planned))[:28])
    figure, axes = report.figure(size=(7.5, 7))
    figure.colorbar(
        axes.imshow(metrics.confusion_matrix(planned, heard, labels=common, normalize="true"), cmap="Blues")
    )
    axes.set_xticks(range(len(common)), [chords.NAMES[chord] for chord in common], rotation=90)
    axes.set_yticks(range(len(common)), [chords.NAMES[chord] for chord in common])
    axes.set(xlabel="read back from the notes", ylabel="planned")
    report.save(figure, "confusion")
