"""HCDMG++'s protocol (its section 5): melodies × 8 styles × 4 seeds × 16, 32 and 64 steps."""

import time
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from hcdmg.engine.evaluation.listening import PITCHED, averaged, entropy, highest, notes_of, sounding, upper_line
from hcdmg.engine.evaluation.report import Report, transposed
from hcdmg.engine.music.notes import Array, mean
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.presets import BROAD_STYLES

STEPS, SEEDS = (16, 32, 64), 4
DESCRIPTORS = ("pitch range", "polyphony", "rhythm complexity", "notes a beat")
PITCH, LINE_PITCH = "pitch-histogram similarity", "top-line pitch similarity"
INTERVAL, LINE_INTERVAL = "interval-histogram similarity", "top-line interval similarity"
PAPER = {
    "paper, all": {"valid": 1.0, "seconds": 31.5, "notes": 499.68, PITCH: 0.4251, LINE_PITCH: 0.4164}
    | {INTERVAL: 0.4485, LINE_INTERVAL: 0.4023},
    "paper, 16": {PITCH: 0.4004, LINE_PITCH: 0.3983, "run time (s)": 0.664},
    "paper, 32": {PITCH: 0.3671, LINE_PITCH: 0.3643, "run time (s)": 1.258},
    "paper, 64": {PITCH: 0.5076, LINE_PITCH: 0.4866, "run time (s)": 3.104},
}
PAPER_TABLE_3 = {
    "paper, Legacy-HCDMG": {"valid": 1.0, PITCH: 0.0043, INTERVAL: 0.7391},
    "paper, HCDMG++": {"valid": 1.0, PITCH: 0.3797, INTERVAL: 0.7310, LINE_PITCH: 0.3720, "separability": 1.0581},
}
type Runs = dict[tuple[str, str, int], dict[str, float]]  # by melody, style and seed


def _intersection(one: Array, other: Array, bins: int) -> float:
    ours, theirs = (np.bincount(values, minlength=bins) / max(len(values), 1) for values in (one, other))
    return float(np.minimum(ours, theirs).sum())


def _intervals(*lines: Array) -> Array:
    return np.concatenate([np.abs(np.diff(line)).clip(0, 12) for line in lines])


def measure(piece: Piece) -> dict[str, float]:
    """All of the band alone: the melody is written out unchanged, and would only flatter the similarities."""
    tune, band, everything = piece.track("Melody").notes, notes_of(piece), notes_of(piece, ("Drums", *PITCHED))
    beats, line = np.arange(np.ceil(piece.end)), upper_line(piece)
    seconds = float((60 / piece.tempo_at(beats)).sum())
    places = np.round(everything["start"] * 12).astype(int) % 48
    ours, theirs = highest(band, beats), highest(tune, beats)
    contours = np.diff(np.array([ours, theirs])[:, (ours > 0) & (theirs > 0)])
    parts = [piece.track(name).notes["pitch"] for name in PITCHED]
    return {
        "valid": float(len(everything) >= 16 and seconds >= 4),
        "seconds": seconds,
        "notes": len(everything),
        PITCH: _intersection(band["pitch"] % 12, tune["pitch"] % 12, 12),
        LINE_PITCH: _intersection(line % 12, tune["pitch"] % 12, 12),
        INTERVAL: _intersection(_intervals(*parts), _intervals(tune["pitch"]), 13),
        LINE_INTERVAL: _intersection(_intervals(line), _intervals(tune["pitch"]), 13),
        "contour cosine": float(contours[0] @ contours[1] / max(np.linalg.norm(contours, axis=1).prod(), 1)),
        "pitch range": float(np.ptp(band["pitch"])) if len(band) else 0.0,
        "polyphony": mean(sounding(band, beats).sum(1)),
        "rhythm complexity": (mean(places % 12 > 0) + entropy(np.bincount(places)) / np.log(24)) / 2,
        "notes a beat": len(everything) / len(beats),
    }


def sweep(arranger: Arranger, melodies: Mapping[str, Piece], steps: int | None, seeds: int = SEEDS) -> Runs:
    runs = {}
    for name, style, seed in product(melodies, BROAD_STYLES, range(seeds)):
        began = time.perf_counter()
        piece = arranger.arrange(melodies[name], style=style, seed=seed, steps=steps)
        runs[name, style, seed] = {"run time (s)": time.perf_counter() - began} | measure(piece)
    return runs


def _grouped(runs: Runs, axes: Sequence[int]) -> dict[tuple[object, ...], list[dict[str, float]]]:
    groups: dict[tuple[object, ...], list[dict[str, float]]] = {}
    for key, row in runs.items():
        groups.setdefault(tuple(key[axis] for axis in axes), []).append(row)
    return groups


def summary(runs: Runs) -> dict[str, float]:
    """Separability is the spread of the styles' means over the spread within a style, on standardised descriptors."""
    table = np.array([[[row[name] for name in DESCRIPTORS] for row in rows] for rows in _grouped(runs, [1]).values()])
    table /= table.std((0, 1)) + 1e-9
    between, within = float(table.mean(1).std(0).mean()), float(table.std(1).mean())
    by_seed = [np.var([row["notes a beat"] for row in rows]) for rows in _grouped(runs, [0, 1]).values()]
    found = averaged(list(runs.values()))
    return found | {
        "degenerate rate": 1 - found["valid"],
        "density variance over seeds": float(np.mean(by_seed)),
        "between styles": between,
        "within styles": within,
        "separability": between / within,
    }


def run(arranger: Arranger, melodies: Mapping[str, Piece], report: Report) -> None:
    arranger.arrange(bars=4)  # loads the graphs
    by_steps = {steps: sweep(arranger, melodies, steps) for steps in STEPS}
    ours = {f"{steps} steps": summary(runs) for steps, runs in by_steps.items()}
    count = sum(map(len, by_steps.values()))
    report.table(f"{count} runs (table 2)", transposed({"all": averaged(list(ours.values()))} | ours | PAPER))
    last = list(melodies)[-1]
    one_melody = summary({key: row for key, row in by_steps[32].items() if key[0] == last})
    kept = {name: one_melody[name] for name in PAPER_TABLE_3["paper, HCDMG++"]}
    report.table(f"Melody {last} at 32 steps (table 3)", transposed({"here": kept} | PAPER_TABLE_3))
    styles = {str(style): averaged(rows) for (style,), rows in _grouped(by_steps[32], [1]).items()}
    report.table(
        "By style, at 32 steps",
        {style: {name: row[name] for name in (*DESCRIPTORS, PITCH)} for style, row in styles.items()},
    )
    figure, (similarity, timing, density) = report.figure(3)
    for axes, name in ((similarity, PITCH), (timing, "run time (s)")):
        axes.boxplot([[row[name] for row in runs.values()] for runs in by_steps.values()], tick_labels=STEPS)
        axes.plot([1, 2, 3], [PAPER[f"paper, {steps}"][name] for steps in STEPS], "o", label="paper")
        axes.set(title=name, xlabel="steps", yscale="log" if axes is timing else "linear")
        axes.legend()
    density.barh(list(styles), [row["notes a beat"] for row in styles.values()])
    density.set(title="notes a beat")
    report.save(figure, "steps")
