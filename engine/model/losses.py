"""Each stage's loss: diffusion, HCDMG++'s melody regularisation, and ERLD-HC's CRF term."""

import torch
from torch import Tensor
from torch.nn import functional

from hcdmg.engine.model.cascade import Cascade
from hcdmg.engine.model.diffusion import add_noise, signal_and_noise
from hcdmg.engine.model.vae import active_parts, strikes
from hcdmg.engine.music.chords import CHORDS, TONES
from hcdmg.engine.music.detail import LOWEST, ROLL_SIZE
from hcdmg.engine.music.inputs import PART_OF_BIT

type Tensors = dict[str, Tensor]
HISTOGRAM_WEIGHT, CONTOUR_WEIGHT = 1.0, 0.25  # λ1 and λ2 of HCDMG++ eq. 8
HARMONY_ALPHA, DETAIL_ALPHA = 0.1, 0.01  # rhythm has no pitch, so its α is 0
CRF_WEIGHT = 0.01  # λ2 of ERLD-HC eq. 15
DECODED_WINDOWS = 4  # the terms that need the decoder are taken on this many windows of a batch


def draw_times(like: Tensor, earliest: float, shift: float) -> Tensor:
    """Times that lean towards noise, where a repeating pattern is decided."""
    uniform = (torch.arange(len(like), device=like.device) + torch.rand(1, device=like.device)) / len(like)
    uniform = uniform[torch.randperm(len(like), device=like.device)]
    return earliest + (1 - earliest) * shift * uniform / (1 + (shift - 1) * uniform)


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.expand_as(values).sum().clamp(min=1)


def histogram_loss(generated: Tensor, melody: Tensor) -> Tensor:
    """HCDMG++ eq. 6, on pitch classes: [window, beat, 12]."""
    ours, theirs = (functional.normalize(chroma.sum(1), p=1, dim=1) for chroma in (generated, melody))
    return weighted_mean((ours - theirs).abs().sum(1), melody.sum((1, 2)) > 0)


def contour_loss(generated: Tensor, melody: Tensor) -> Tensor:
    """HCDMG++ eq. 7, on each beat's mean pitch: [window, beat]. 0 is a rest."""
    both = (generated > 0) & (melody > 0)
    moving = both[:, 1:] & both[:, :-1]
    return (1 - functional.cosine_similarity(generated.diff() * moving, melody.diff() * moving, eps=1.0)).mean()


def harmony_loss(model: Cascade, inputs: Tensors, truth: Tensors, live: bool) -> Tensor:
    stage, chords, given = model.harmony, truth["chords"], truth["given"]
    clean = stage.codes[chords]
    time = torch.ones(len(clean), device=clean.device) if live else draw_times(clean, 0.25, 2.5)
    noisy = torch.where(given[..., None], clean, add_noise(clean, torch.randn_like(clean), time)) * (not live)
    output = stage(noisy, time, inputs)
    with torch.autocast(clean.device.type, enabled=False):
        scores, foreseen = stage.scores(noisy, output, time).split(CHORDS, -1)
    loss: Tensor = weighted_mean(functional.cross_entropy(scores.mT, chords, reduction="none"), ~given)
    loss = loss - 0.5 * ((foreseen.log_softmax(-1) * truth["tune"]).sum(-1) * truth["unheard"]).mean()
    if model.config.melody_losses and not live:
        chroma = scores.softmax(-1) @ torch.from_numpy(TONES).to(scores.device)
        loss = loss + HARMONY_ALPHA * HISTOGRAM_WEIGHT * histogram_loss(chroma.float(), truth["tune"])
    return loss


def rhythm_loss(model: Cascade, inputs: Tensors, truth: Tensors) -> Tensor:
    bits, given = truth["bits"], truth["given_rhythm"][..., PART_OF_BIT]
    clean, time = 2 * bits - 1, draw_times(bits, 0.2, 2.5)
    noisy = torch.where(given, clean, add_noise(clean, torch.randn_like(clean), time))
    scores = model.rhythm.scores(noisy, model.rhythm(noisy, time, inputs), time)
    errors = functional.binary_cross_entropy_with_logits(scores, bits, reduction="none")
    return weighted_mean(errors, ~given) * len(PART_OF_BIT)


def detail_loss(model: Cascade, inputs: Tensors, truth: Tensors) -> Tensor:
    with torch.no_grad():
        clean = model.vae.encode(truth)[0].flatten(2)
    given = truth["given"].repeat_interleave(model.config.latent, -1)
    active = active_parts(truth["bits"])[..., 0].repeat_interleave(model.config.latent, -1)
    noise, time = torch.randn_like(clean), draw_times(clean, 0.1, 2.0)
    noisy = torch.where(given, clean, add_noise(clean, noise, time)) * active
    output = model.detail(noisy, time, inputs)
    alpha, sigma = signal_and_noise(time)
    # The error in x_0, with the weight of v-prediction capped where there is little noise.
    errors = (output - (alpha * noise - sigma * clean)).square() * (4 * sigma**2).clamp(max=1)
    loss = weighted_mean(errors, active * ~given) * 4
    if not model.config.melody_losses and model.config.crf == "none":
        return loss
    estimate = torch.where(given, clean, model.detail.clean(noisy, output, time))[:DECODED_WINDOWS]
    return loss + _decoded_losses(model, estimate, {name: value[:DECODED_WINDOWS] for name, value in truth.items()})


def _decoded_losses(model: Cascade, latents: Tensor, truth: Tensors) -> Tensor:
    frozen = {name: weight.detach() for name, weight in model.vae.named_parameters()}
    decoded = torch.func.functional_call(model.vae, frozen, (latents.unflatten(2, (-1, model.config.latent)), truth))
    with torch.autocast(latents.device.type, enabled=False):
        roll = (decoded["roll"].sigmoid() * strikes(truth["bits"])[..., None]).sum(3)
        rows = torch.arange(ROLL_SIZE, device=roll.device) + torch.from_numpy(LOWEST[:, 0]).to(roll.device)
        pitch = rows + (truth["chords"] % 12)[..., None, None]
        chroma = roll.new_zeros(*roll.shape[:3], 12).scatter_add(3, pitch % 12, roll)
        loss: Tensor = roll.new_zeros(())
        if model.config.melody_losses:
            height = (roll * pitch)[:, :, 1:].sum((2, 3)) / roll[:, :, 1:].sum((2, 3)).clamp(min=1e-3)
            histogram = histogram_loss(chroma.sum(2), truth["tune"])
            loss = DETAIL_ALPHA * (
                HISTOGRAM_WEIGHT * histogram + CONTOUR_WEIGHT * contour_loss(height, truth["height"])
            )
        if model.config.crf != "none":
            both = torch.stack([chroma.sum(2), chroma[:, :, 0]], 2)
            observed = (both / both.sum(3, keepdim=True).clamp(min=1)).flatten(2)
            loss = loss + CRF_WEIGHT * model.crf.loss(observed, truth["strength"], truth["chords"], truth["keys"])
    return loss
