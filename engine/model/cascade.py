"""The whole model."""

import numpy as np
import torch
from torch import nn

from hcdmg.engine.model.config import Config
from hcdmg.engine.model.crf import Crf
from hcdmg.engine.model.denoiser import Denoiser
from hcdmg.engine.model.stages import Detail, Harmony, Rhythm, Stage
from hcdmg.engine.model.vae import Vae
from hcdmg.engine.music.band import PARTS, PITCHED
from hcdmg.engine.music.chords import CHORDS, CODES
from hcdmg.engine.music.grid import SLOTS, Grid, Metre
from hcdmg.engine.music.groove import GROOVE
from hcdmg.engine.music.inputs import PART_OF_BIT, STYLE_SIZE, Windows
from hcdmg.engine.music.melody import MELODY
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import OUTLINE
from hcdmg.engine.music.tonality import IDIOM
from hcdmg.engine.music.traits import USUAL


def blank_inputs(bars: int) -> dict[str, dict[str, Array]]:
    """Each stage's inputs for a silent passage. They fix the networks' input sizes."""
    pulse = Grid.regular(Metre(), bars).pulse[None]
    zeros, tempo = np.zeros(pulse.shape, int), np.array([120])
    melody, outline, groove = (np.zeros(pulse.shape, kind) for kind in (MELODY, OUTLINE, GROOVE))
    style, programs = np.zeros((1, STYLE_SIZE), np.float32), np.zeros((1, PITCHED), int)
    windows = Windows(melody, pulse, outline, groove, style, USUAL[None], programs, tempo)
    given, bits = (np.zeros((*pulse.shape, size), bool) for size in (len(PARTS), len(PART_OF_BIT)))
    return {
        "harmony": windows.harmony(np.zeros((1, len(IDIOM))), zeros, zeros, live=False),
        "rhythm": windows.rhythm(zeros, given),
        "detail": windows.detail(zeros, bits, given),
    }


def as_tensors(arrays: dict[str, Array], device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(np.ascontiguousarray(array)).to(device) for name, array in arrays.items()}


class Cascade(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        blank = blank_inputs(1)

        def denoiser(stage: str, channels: int, outputs: int, width: int, echoes: int = 0, **shape: bool) -> Denoiser:
            sizes = {name: array.shape[-1] for name, array in blank[stage].items()}
            return Denoiser(sizes, channels, outputs, width, config.heads, config.routing, echoes, **shape)

        bits, latents = len(PART_OF_BIT), len(PARTS) * config.latent
        self.harmony = Harmony(denoiser("harmony", CODES.shape[1], CHORDS + 12, config.harmony_width))
        self.rhythm = Rhythm(denoiser("rhythm", bits, bits, config.rhythm_width, bits // SLOTS, gated=True))
        self.detail = Detail(
            denoiser("detail", latents, latents, config.detail_width, len(PARTS), halving=config.halving)
        )
        self.vae = Vae(config.vae_width, config.latent)
        # Fitted to people's labels before the networks train, and then left alone.
        self.crf = Crf(plain=config.crf != "entropy").requires_grad_(False)

    @property
    def stages(self) -> dict[str, Stage]:
        return {"harmony": self.harmony, "rhythm": self.rhythm, "detail": self.detail}
