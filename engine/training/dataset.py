"""Preparing a folder for training, once for each run."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich import print as show
from rich.progress import track
from rich.table import Table

from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.model.crf import Crf
from hcdmg.engine.music.crf import ChordCrf
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.picker import MelodyPicker
from hcdmg.engine.runtime.encoder import text_encoder
from hcdmg.engine.runtime.folder import DEFAULT_MODEL
from hcdmg.engine.tensorfile import read_tensors, write_tensors
from hcdmg.engine.training import labelling, screening
from hcdmg.engine.training.captions import write_captions
from hcdmg.engine.training.corpus import Source, find_sources
from hcdmg.engine.training.form import fit_form
from hcdmg.engine.training.keyfinder import fit_keyfinder, fit_richness
from hcdmg.engine.training.palette import extend_palette, fit_palette
from hcdmg.engine.training.rhythms import find_rhythms
from hcdmg.engine.training.wishes import fit_wish_reader

PASSAGES, STYLES, REPORT = "passages.npy", "styles.npy", "screening.json"
TABLES, FORMAT = "tables.safetensors", 2
VALIDATE_ONE_IN = 50  # songs
LARGE_CORPUS = 20_000  # passages


def prepare(folder: Path, data: Path, base: Path | None, jobs: int) -> None:
    """Fill `data`. What the folder is too small to fit comes from `base`, if one is fine-tuned, or the default."""
    sources = find_sources(folder)
    encode, inherited = text_encoder(), Checkpoint.load(base or DEFAULT_MODEL)
    tables, crf = inherited.tables, inherited.model.crf
    report: dict[str, Any] = {}
    if base is None:  # trained networks have learned the labels of their own picker and CRF
        tables, crf, report = _fit_labellers([source for source in sources if not source.held_out], inherited, jobs)
    picker, decoder = MelodyPicker.from_tables(tables), ChordCrf.from_tables(crf.arrays())
    passages, outcomes = screening.screen(sources, picker, decoder, jobs)
    show(screening_table(outcomes))
    if not len(passages):
        raise UserError(f"no file in {folder} can be trained on; the table above says why")
    rhythms = find_rhythms(passages)
    captions = write_captions(passages, rhythms)
    embeddings = {caption: encode(caption) for caption in track(set(captions), "Embedding captions")}
    styles = np.array([embeddings[caption] for caption in captions], np.float16)
    if large := len(passages) >= LARGE_CORPUS:
        finder, report["keyfinder"] = fit_keyfinder(passages, _aside(passages))
        print(f"Key finder: right on {report['keyfinder']:.0%} of the passages that it was not fitted to")
        tables |= finder | fit_richness(passages) | fit_wish_reader() | fit_form(folder, sources, picker, jobs)
    tables |= fit_palette(passages, styles, rhythms) if large or not base else extend_palette(tables, passages, rhythms)
    tables |= {name: value.numpy() for name, value in crf.state_dict().items()}
    write_tensors(data / TABLES, "data set", FORMAT, tables, {})
    np.save(data / PASSAGES, passages)
    np.save(data / STYLES, styles)
    report |= {"folder": str(folder.resolve()), "files": dict(outcomes), "passages": len(passages), "format": FORMAT}
    write_whole(data / REPORT, json.dumps(report, indent=1).encode())  # last, since it marks the data as whole


def is_prepared(data: Path) -> bool:
    """Data that an earlier release prepared lack the grooves, and are prepared again."""
    return (data / REPORT).exists() and json.loads((data / REPORT).read_bytes()).get("format") == FORMAT


def _fit_labellers(sources: list[Source], base: Checkpoint, jobs: int) -> tuple[dict[str, Array], Crf, dict[str, Any]]:
    labels = _labels(sources, jobs)
    named = [label for label in labels if isinstance(label, labelling.NamedTracks)]
    chorded = [label for label in labels if isinstance(label, labelling.LabelledChords)]
    report: dict[str, Any] = {}
    tables, crf = base.tables, base.model.crf
    if len(named) >= labelling.FEWEST_EXAMPLES:
        picker, report["picker"] = labelling.fit_picker(named)
        tables = tables | picker
        print(f"Melody picker: right on {report['picker']:.0%} of the named files that it was not fitted to")
    if sum(song.accompanied for song in chorded) >= labelling.FEWEST_EXAMPLES:
        report["crf"] = labelling.fit_crf(crf := Crf(), chorded)
        print(
            "Chord CRF: {chord:.0%} of chords and {root:.0%} of roots right on {songs} other songs".format(
                **report["crf"]
            )
        )
    return tables, crf, report


def _labels(sources: list[Source], jobs: int) -> list[object]:
    return list(screening.each_source(labelling.find_labels, sources, "Finding labels", jobs))


def fit_plain_crf(folder: Path, jobs: int) -> Crf:
    """ERLD-HC's baseline. With too few labels it has only what the chords' tones say."""
    labels = _labels([source for source in find_sources(folder) if not source.held_out], jobs)
    chorded, crf = [label for label in labels if isinstance(label, labelling.LabelledChords)], Crf(plain=True)
    if sum(song.accompanied for song in chorded) >= labelling.FEWEST_EXAMPLES:
        print("Plain CRF: {chord:.0%} of chords right".format(**labelling.fit_crf(crf, chorded)))
    return crf


def screening_table(outcomes: Counter[str]) -> Table:
    table = Table("Files", "Count", "%")
    for outcome, count in [("screened", outcomes.total()), *outcomes.most_common()]:
        table.add_row(outcome, f"{count:,}", f"{100 * count / outcomes.total():.1f}")
    return table


def load(data: Path) -> tuple[Array, Array, Array]:
    """The passages, their styles, and which passages are kept aside for validation."""
    passages = np.load(data / PASSAGES, mmap_mode="r")
    return passages, np.load(data / STYLES), _aside(passages)


def _aside(passages: Array) -> Array:
    return np.asarray((passages["song"] % VALIDATE_ONE_IN == 0) & (len(passages) > 20 * VALIDATE_ONE_IN))


def load_tables(data: Path, crf: Crf) -> dict[str, Array]:
    """Give `crf` its fitted weights, and return the other tables."""
    tables, _ = read_tensors(data / TABLES, "data set", FORMAT)
    crf.load_state_dict({name: torch.from_numpy(tables.pop(name)) for name in crf.state_dict()})
    return tables
