"""What a file says of its channels: which play drums (GM, GS, XG, GM2), and which form an MPE zone."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hcdmg.engine.music.events import CONTROL, MESSAGE, SYSTEM_EXCLUSIVE, Chunk, controller
from hcdmg.engine.music.notes import Array

CHANNELS, DRUM_CHANNEL = 16, 9
BANK, DATA_ENTRY, FINE_DATA_ENTRY, SUSTAIN, ALL_SOUND_OFF, ALL_NOTES_OFF = 0, 6, 38, 64, 120, 123
NRPN, RPN = 99, 101  # each gives the coarse half of a parameter's number, and the controller below it the fine half
PARAMETER_CONTROLLERS = (DATA_ENTRY, FINE_DATA_ENTRY, NRPN - 1, NRPN, RPN - 1, RPN)
_GS_PART_MODE = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
_GS_CHANNELS = (DRUM_CHANNEL, *range(DRUM_CHANNEL), *range(DRUM_CHANNEL + 1, CHANNELS))
_XG_PART_MODE = re.compile(rb"\x43.\x4c\x08([\x00-\x0f])\x07(.)", re.DOTALL)
_XG_ON = re.compile(rb"\x43.\x4c\0\0\x7e", re.DOTALL)
GM2_DRUMS, GM2_PITCHED, XG_DRUMS = 120, 121, (126, 127)


class Parameter(NamedTuple):
    """What a Data Entry message sets."""

    selector: int  # RPN or NRPN
    coarse: int
    fine: int

    @property
    def selection(self) -> list[tuple[int, int]]:
        """The controllers, with their values, that come before the Data Entry."""
        return [(self.selector, self.coarse), (self.selector - 1, self.fine)]


BEND_RANGE, MPE_ZONE = Parameter(RPN, 0, 0), Parameter(RPN, 0, 6)
MPE_BEND_RANGE = np.array([(0, CONTROL, 0, *data) for data in (*BEND_RANGE.selection, (DATA_ENTRY, 48))], MESSAGE)


def data_entries(messages: Array) -> Iterator[tuple[int, Parameter]]:
    """The index of each Data Entry among one channel's messages, and the parameter that it sets."""
    selector, halves = RPN, dict.fromkeys(PARAMETER_CONTROLLERS, 127)
    if not len(controller(messages, DATA_ENTRY)):
        return
    for index, (_, kind, _, number, value) in enumerate(messages.tolist()):
        if kind == CONTROL and number in (DATA_ENTRY, FINE_DATA_ENTRY):
            yield index, Parameter(selector, halves[selector], halves[selector - 1])
        elif kind == CONTROL and number in halves:
            selector, halves[number] = number | 1, value


def drum_assignments(chunks: Sequence[Chunk]) -> dict[int, bool]:
    """Whether each channel plays drums, for those of which the file says so."""
    exclusive = sorted(meta for chunk in chunks for meta in chunk.of_kind(SYSTEM_EXCLUSIVE))
    # GS keeps pitched sounds in the banks where XG keeps its kits.
    kits = (GM2_DRUMS, *XG_DRUMS) if any(_XG_ON.match(meta.data) for meta in exclusive) else (GM2_DRUMS,)
    drums = {}
    for chunk in chunks:
        for channel, bank in controller(chunk.messages, BANK)[["channel", "value"]].tolist():
            if bank in kits or bank == GM2_PITCHED:
                drums[channel] = bank in kits
    for meta in exclusive:
        if found := _GS_PART_MODE.match(meta.data):
            drums[_GS_CHANNELS[ord(found[1]) % CHANNELS]] = found[2] != b"\0"
        elif found := _XG_PART_MODE.match(meta.data):
            drums[ord(found[1])] = found[2] != b"\0"
    return drums


def mpe_masters(messages: Array) -> dict[int, int]:
    """For each member channel of an MPE zone that these messages declare, the zone's master channel."""
    masters = {}
    for master, direction in ((0, 1), (CHANNELS - 1, -1)):
        own = messages[messages["channel"] == master]
        sizes = [
            int(own["value"][index])
            for index, parameter in data_entries(own)
            if parameter == MPE_ZONE and own["number"][index] == DATA_ENTRY
        ]
        for member in range(1, min(max(sizes, default=0) + 1, CHANNELS)):
            masters[master + direction * member] = master
    return masters
