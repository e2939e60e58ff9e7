"""The parts that the denoiser is made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hcdmg.engine.music.inputs import STYLE_SIZE

FURTHEST = 63  # beats; the attention bias is the same beyond
CHORD_WIDTH = 32
ECHOES, ECHO_WIDTH = 3, 16
BIAS_GAIN = 8.0  # lets the attention bias learn as fast as the weights


def square(by_distance: Tensor, length: int) -> Tensor:
    """[..., distance] as [..., beat, other beat]. Rows are sheared into place, which is faster than a lookup."""
    distances = torch.arange(1 - length, length + 1, device=by_distance.device).clamp(-FURTHEST, FURTHEST)
    row = by_distance[..., distances + FURTHEST]
    rows = row[..., None, :].expand(*row.shape[:-1], length, -1).flatten(-2)
    sheared = rows[..., length - 1 : 2 * length * length - 1].reshape(*row.shape[:-1], length, -1)
    return sheared[..., :length]


def mixed_square(shares: Tensor, tables: Tensor, length: int) -> Tensor:
    """Each window's mix of [kind, head, distance] tables, as [window, head, beat, other beat].

    Shearing is the costly half, so it is done on whichever are fewer: the windows or the tables.
    """
    if len(shares) < len(tables):
        return square((shares @ tables.flatten(1)).reshape(len(shares), *tables.shape[1:]), length)
    return (shares @ square(tables, length).flatten(1)).reshape(len(shares), -1, length, length)


class StyleRouter(nn.Module):
    """HCDMG++ eq. 4-5."""

    def __init__(self) -> None:
        super().__init__()
        self.route = nn.Sequential(nn.Linear(STYLE_SIZE, 64), nn.GELU(), nn.Linear(64, STYLE_SIZE))
        self.gate = nn.Parameter(torch.tensor([1e-4]))

    def forward(self, style: Tensor) -> Tensor:
        routed: Tensor = style + self.gate * self.route(style)
        return routed


class Block(nn.Module):
    def __init__(self, width: int, heads: int, hears_chords: bool) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mixer_norm = nn.LayerNorm(width), nn.LayerNorm(width, elementwise_affine=False)
        self.query_key_value = nn.ModuleList(nn.Linear(width, width, False) for _ in range(3))
        self.attended = nn.Linear(width, width, False)
        self.widen, self.narrow = nn.Linear(width, 3 * width, False), nn.Linear(3 * width, width, False)
        nn.init.zeros_(self.attended.weight)
        nn.init.zeros_(self.narrow.weight)
        if hears_chords:
            self.chord_query = nn.Linear(width, CHORD_WIDTH, False)
            self.chord_attended = nn.Linear(CHORD_WIDTH, width, False)

    def forward(self, x: Tensor, scale: Tensor, shift: Tensor, bias: Tensor, chords: list[Tensor]) -> Tensor:
        normed = self.attention_norm(x)
        query, key, value = (
            project(normed).unflatten(2, (self.heads, -1)).transpose(1, 2) for project in self.query_key_value
        )
        weights = (query @ key.mT * query.shape[-1] ** -0.5 + bias).softmax(-1)
        x = x + self.attended((weights @ value).transpose(1, 2).flatten(2))
        if chords:  # ERLD-HC eq. 5-6
            key, value, nearness = chords
            x = x + self.chord_attended((self.chord_query(normed) @ key + nearness).softmax(-1) @ value)
        return torch.add(x, self.narrow(functional.relu(self.widen(self.mixer_norm(x) * scale + shift))))


class Echo(nn.Module):
    """Lets each channel lean on its own noisy values in other beats, as a part that repeats calls for.

    The blocks are too narrow to carry every channel across the bars.
    """

    spread: Tensor

    def __init__(self, width: int, channels: int, groups: int) -> None:
        super().__init__()
        # The channels of a group share their gates. A product spreads them faster than broadcasting does.
        self.register_buffer("spread", torch.eye(groups).repeat_interleave(channels // groups, 1), persistent=False)
        self.query, self.key = (
            nn.Linear(width, ECHOES * ECHO_WIDTH, False),
            nn.Linear(width, ECHOES * ECHO_WIDTH, False),
        )
        self.gates = nn.Linear(width, (ECHOES + 3) * groups)
        distance = torch.arange(-FURTHEST, FURTHEST + 1).abs()
        # To begin with, the heads hear the same beat of each bar, of every second bar, and the beats nearby.
        starts = [
            torch.stack(
                [-6.0 * (distance % size > 0) - 0.02 * distance, -6.0 * (distance % (2 * size) > 0), -1.0 * distance]
            )
            for size in (2, 3, 4)
        ]
        self.by_metre = nn.Parameter((torch.stack(starts) - 12.0 * (distance == 0)).flatten(1) / BIAS_GAIN)
        for weights in (self.query.weight, self.gates.weight, self.gates.bias):
            nn.init.zeros_(weights)

    def bias(self, metre: Tensor, length: int) -> Tensor:
        return mixed_square(metre, self.by_metre.unflatten(1, (ECHOES, -1)) * BIAS_GAIN, length)

    def forward(self, x: Tensor, noisy: Tensor, output: Tensor, bias: Tensor) -> Tensor:
        query, key = (project(x).unflatten(2, (ECHOES, -1)).transpose(1, 2) for project in (self.query, self.key))
        echoes = (query @ key.mT * ECHO_WIDTH**-0.5 + bias).softmax(-1) @ noisy[:, None]
        gates = self.gates(x).unflatten(2, (ECHOES + 3, -1)).transpose(1, 2) @ self.spread
        *mix, offset, own, gain = gates.unbind(1)
        for weight, echo in zip(mix, echoes.unbind(1), strict=True):
            offset = offset + (weight + 0.3) * echo
        return torch.add(output, 4 * gain * torch.tanh(offset + own * output / 4))


class GrooveGate(nn.Module):
    """Raises the odds of the bits that the groove has and lowers the others', as far as each beat calls for."""

    spread: Tensor

    def __init__(self, width: int, channels: int, groups: int) -> None:
        super().__init__()
        self.register_buffer("spread", torch.eye(groups).repeat_interleave(channels // groups, 1), persistent=False)
        self.strength = nn.Linear(width, groups)
        nn.init.zeros_(self.strength.weight)
        nn.init.zeros_(self.strength.bias)

    def forward(self, x: Tensor, groove: Tensor) -> Tensor:
        return torch.mul(self.strength(x) @ self.spread, 2 * groove - 0.5)
