"""The network that every stage uses: four residual blocks, joined in a U by skip connections."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hcdmg.engine.model.layers import (
    BIAS_GAIN,
    CHORD_WIDTH,
    FURTHEST,
    Block,
    Echo,
    GrooveGate,
    StyleRouter,
    mixed_square,
    square,
)
from hcdmg.engine.music.chords import CODES
from hcdmg.engine.music.inputs import STYLE_SIZE

BLOCKS = 4
PLAN_GAIN = 2.0  # the plan's weights start at zero, and must catch up with trained ones
BY_BEAT, BY_SONG = ("outline", "groove"), ("idiom",)  # the inputs that come from the song's plan


class Condition(NamedTuple):
    """What is worked out once, and not at each denoising step."""

    beats: Tensor
    song: Tensor
    biases: list[Tensor]  # one for each block, and one for the echo
    chords: list[Tensor]  # a key and a value for each block, or nothing
    groove: list[Tensor]  # its bits, or nothing


class Denoiser(nn.Module):
    def __init__(
        self,
        sizes: dict[str, int],
        channels: int,
        outputs: int,
        width: int,
        heads: int,
        routing: bool,
        echo_groups: int = 0,
        halving: bool = False,
        gated: bool = False,
    ) -> None:
        super().__init__()
        self.routing, self.halving, self.hears_chords = routing, halving, "chords" in sizes
        self.router = StyleRouter()
        self.read_beats = nn.Sequential(nn.Linear(sizes["beats"], width), nn.GELU(), nn.Linear(width, width))
        self.read_style, self.read_song = nn.Linear(STYLE_SIZE, width), nn.Linear(sizes["song"], width)
        self.fuse = nn.Linear(width, width)
        self.read_noisy, self.read_time = nn.Linear(channels, width), nn.Linear(8, width)
        self.modulate = nn.Linear(width, 2 * BLOCKS * width)
        self.blocks = nn.ModuleList(Block(width, heads, self.hears_chords) for _ in range(BLOCKS))
        self.skips = nn.Parameter(torch.zeros(2, width))
        self.norm, self.write = nn.LayerNorm(width), nn.Linear(width, outputs)
        self.echo = Echo(width, channels, echo_groups) if echo_groups else None
        distance = torch.arange(-FURTHEST, FURTHEST + 1).abs()
        slopes = torch.logspace(0, -1.5, heads)[:, None]
        off_the_bar = torch.stack([distance % size > 0 for size in (4, 3, 4)])[:, None]
        by_metre = -2.0 * off_the_bar * (torch.arange(heads) >= heads // 2)[:, None]
        self.by_distance = nn.Parameter((-slopes * distance).repeat(BLOCKS, 1, 1) / BIAS_GAIN)
        self.by_metre = nn.Parameter(by_metre.repeat(BLOCKS, 1, 1, 1).transpose(0, 1).flatten(1) / BIAS_GAIN)
        if self.hears_chords:
            self.read_chords = nn.Sequential(
                nn.Linear(CODES.shape[1], 64), nn.GELU(), nn.Linear(64, 2 * BLOCKS * CHORD_WIDTH)
            )
            self.chord_distance = nn.Parameter(-(distance * torch.logspace(0.5, -0.5, BLOCKS)[:, None]) / BIAS_GAIN)
        self.read_plan = nn.ModuleDict(
            {name: nn.Linear(sizes[name], width, False) for name in (*BY_BEAT, *BY_SONG) if name in sizes}
        )
        self.gate = GrooveGate(width, channels, echo_groups) if gated else None
        for weights in self.read_plan.parameters():
            nn.init.zeros_(weights)
        for layer in (self.modulate, self.write):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def condition(self, inputs: dict[str, Tensor]) -> Condition:
        """HCDMG++'s c_k = F_k(melody, routed style, z, earlier stages)."""
        style = inputs["style"] * math.sqrt(STYLE_SIZE) / 2
        style = self.router(style) if self.routing else style
        plan = {name: PLAN_GAIN * layer(inputs[name]) for name, layer in self.read_plan.items()}
        song = self.read_style(style) + self.read_song(inputs["song"])
        song = self.fuse(functional.gelu(sum((plan[name] for name in BY_SONG if name in plan), song)))
        beats = sum((plan[name] for name in BY_BEAT if name in plan), self.read_beats[0](inputs["beats"]))
        beats = self.read_beats[1:](beats) + song[:, None]
        groove = [inputs["groove"][..., : self.write.out_features]] if self.gate else []
        length = inputs["beats"].shape[1]
        tables = torch.cat([self.by_distance.flatten(0, 1)[None], self.by_metre.unflatten(1, (-1, 2 * FURTHEST + 1))])
        mix = functional.pad(inputs["metre"], (1, 0), value=1.0)
        biases = [mixed_square(mix, own, length) for own in (tables * BIAS_GAIN).chunk(BLOCKS, 1)]
        if "live" in inputs:
            future = square((torch.arange(2 * FURTHEST + 1, device=mix.device) > FURTHEST) * -1e4, length)
            biases = [bias + (inputs["live"] * future).to(bias.dtype) for bias in biases]
        biases += [self.echo.bias(inputs["metre"], length)] if self.echo else []
        chords = []
        if self.hears_chords:
            halves = self.read_chords(inputs["chords"]).chunk(2 * BLOCKS, 2)
            nearness = square(self.chord_distance * BIAS_GAIN, length).to(halves[0].dtype)
            for block in range(BLOCKS):
                chords += [halves[2 * block].mT * CHORD_WIDTH**-0.5, halves[2 * block + 1], nearness[block]]
        return Condition(beats, song, biases, chords, groove)

    def forward(self, noisy: Tensor, time: Tensor, condition: Condition) -> Tensor:
        phases = time[:, None] * torch.arange(1, 9, device=time.device) * (math.pi / 2)
        moment = self.read_time(torch.cos(phases))
        modulation = self.modulate(functional.silu(condition.song + moment))[:, None].chunk(2 * BLOCKS, 2)
        x = self.read_noisy(noisy) + condition.beats + moment[:, None]
        earlier = []
        for index, block in enumerate(self.blocks):
            bias, chords = condition.biases[index], condition.chords[3 * index : 3 * index + 3]
            scale, shift = 1 + modulation[2 * index], modulation[2 * index + 1]
            if index < BLOCKS // 2:
                earlier.append(x)
            else:
                x = x + self.skips[BLOCKS - 1 - index].to(x.dtype) * earlier.pop()
            if self.halving and 0 < index < BLOCKS - 1:
                pooled = functional.avg_pool1d(x.mT, 2, ceil_mode=True).mT
                chords = [*chords[:2], chords[2][::2]]
                change = block(pooled, scale, shift, bias[..., ::2, ::2], chords) - pooled
                x = x + change.repeat_interleave(2, 1)[:, : x.shape[1]]
            else:
                x = block(x, scale, shift, bias, chords)
        output: Tensor = self.write(x := self.norm(x))
        if self.echo:
            output = self.echo(x, noisy, output, condition.biases[BLOCKS])
        if self.gate:
            output = output + self.gate(x, *condition.groove)
        return output.float()
