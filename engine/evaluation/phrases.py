"""Whether the form finder hears phrases begin where people do."""

from pathlib import Path

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.training.songs import phrased_songs


def run(arranger: Arranger, corpus: Path, report: Report) -> None:
    """On the songs that training leaves out. A start counts only in its very bar, and the song's first does not."""
    if not (songs := phrased_songs(corpus, tested=True)):
        raise UserError(f"{corpus} has no phrase labels to test on")
    scores = []
    for song in songs:
        sections, theirs = arranger.model.formfinder.sections(song.melody, song.grid), song.labels["phrase"][1:] > 0
        phrases = [section.first_bar + bar for section in sections for bar in section.phrases]
        bars = np.arange(1, len(song.labels))
        guesses = np.isin(bars, phrases), np.isin(bars, [section.first_bar for section in sections]), bars % 4 == 0
        scores.append([2 * (ours & theirs).sum() / max(ours.sum() + theirs.sum(), 1) for ours in guesses])
    names = "phrases", "sections alone", "every four bars"
    report.table(
        f"Phrase starts against people's, in {len({song.number for song in songs})} songs",
        {name: {"F": float(score)} for name, score in zip(names, np.mean(scores, 0), strict=True)},
    )
