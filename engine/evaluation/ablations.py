"""Both papers' ablations, and this model's departures from them, at equal and short training."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hcdmg.engine.evaluation import erld_protocol, hcdmg_protocol
from hcdmg.engine.evaluation.eager import EagerModel
from hcdmg.engine.evaluation.listening import averaged
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.model.checkpoint import Checkpoint
from hcdmg.engine.model.config import Config
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.training.dataset import fit_plain_crf
from hcdmg.engine.training.run import Run, train
from hcdmg.engine.training.trainer import Schedule

SMALL = Config(harmony_width=64, rhythm_width=64, detail_width=96, vae_width=128)
LEGACY = {"routing": False, "melody_losses": False}
FINE_TUNED = {
    "Legacy-HCDMG": LEGACY,
    "with routing": LEGACY | {"routing": True},
    "with melody losses": LEGACY | {"melody_losses": True},
    "with both": {"routing": True, "melody_losses": True},
}
FROM_SCRATCH: dict[str, dict[str, Any]] = {
    "VAE + diffusion": {"crf": "none"},
    "VAE + diffusion + plain CRF": {"crf": "plain"},
    "ERLD-HC": {},
    "ERLD-HC, halving U-Net": {"halving": True},
    "ERLD-HC, 128 latents a beat": {"latent": 32},
}
SHOWN = (hcdmg_protocol.PITCH, hcdmg_protocol.INTERVAL, "contour cosine", "separability")


def run(
    corpus: Path, folder: Path, data: Path | None, steps: int, melodies: Mapping[str, Piece], report: Report
) -> None:
    """Each model has a run of its own under `folder`, so that this can be stopped and resumed."""
    schedule = Schedule(minutes=1, steps=steps, tokens=2048, rate=5e-3, vae_alone=0.4)
    first = Run(corpus, folder / "legacy", schedule, SMALL, LEGACY, data=data or folder / "data", jobs=2)

    def trained(name: str, **changes: Any) -> Checkpoint:
        print(f"Training: {name}")
        return train(replace(first, folder=folder / "".join(filter(str.isalnum, name)), **changes))

    def losses(saved: Checkpoint, *names: str) -> dict[str, float]:
        return {f"{name} loss": saved.history["losses"][-1][name] for name in names}

    train(first)
    rows = {}
    for name, switches in FINE_TUNED.items():
        saved = trained(
            name, switches=switches, base=first.folder, schedule=replace(schedule, steps=steps // 3, rate=2e-3)
        )
        found = hcdmg_protocol.summary(hcdmg_protocol.sweep(Arranger(EagerModel(saved)), melodies, None, 3))
        rows[name] = losses(saved, "rhythm") | {figure: found[figure] for figure in SHOWN}
    report.table(f"HCDMG++: {steps} steps as Legacy-HCDMG, then {steps // 3} more", rows)
    plain = fit_plain_crf(corpus, first.jobs)
    models = {
        name: trained(name, switches=switches, crf=plain if switches.get("crf") == "plain" else None)
        for name, switches in FROM_SCRATCH.items()
    }
    judge, rows = EagerModel(models["ERLD-HC"]).crf, {}
    for name, saved in ({"VAE": models["VAE + diffusion"]} | models).items():
        model = EagerModel(saved)
        if name == "VAE":  # the latents come from the prior, with no denoising
            model.graphs["detail"] = lambda feeds: {"result": np.where(feeds["given"], feeds["known"], feeds["noise"])}
        pieces = erld_protocol.generate(Arranger(model), list(melodies.values()))
        rows[name] = averaged([erld_protocol.measure(piece, judge) for piece in pieces])
        rows[name] |= erld_protocol.confusion(pieces, judge)[0] | losses(saved, *("vae", "detail") * (name != "VAE"))
    report.table(f"ERLD-HC: {steps} steps each", rows)
    figure, axes = report.figure(size=(7, 3))
    axes.barh(list(rows), [row["kappa"] for row in rows.values()])
    axes.set(title="Planned chords against those read back (kappa)")
    report.save(figure, "kappa")
