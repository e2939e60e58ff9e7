"""What OSC senders really send."""

import struct
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pythonosc.osc_message_builder import build_msg

from hcdmg.bridge.surfaces.osc.packets import read_message, split_packet
from hcdmg.presets import CONTROLS, ControlError
from hcdmg.presets.values import Number


def message(address, *values):
    return build_msg(address, list(values)).dgram


def bundle(*elements, time=1):
    return b"#bundle\0" + struct.pack(">Q", time) + b"".join(struct.pack(">i", len(each)) + each for each in elements)


def read(packet):
    return [meant and (meant[0].name, *meant[1]) for meant in map(read_message, split_packet(packet))]


@pytest.mark.parametrize(
    ("packet", "meant"),
    [
        (message("/hcdmg/seed", 7.0), ("seed", 7)),
        (message("/hcdmg/style", 2.0), ("style", "2")),
        (message("/hcdmg/density", 1), ("density", 1.0)),
        (message("/hcdmg/density", "auto"), ("density", None)),
        (message("/hcdmg/reroll", 1.0), ("reroll",)),
        (message("/hcdmg/reroll", 0.0), None),
        (message("/hcdmg/density/z", 1.0), None),
        (message("/hcdmg/subscribe", 1.0), ("subscribe",)),
        (message("/hcdmg/bass/mute", 0.0), ("bass/mute", False)),
        (message("/hcdmg/bass/mute", True), ("bass/mute", True)),
        (message("/hcdmg/prompt", "slow", 80.0, "s", "café"), ("prompt", "slow 80 s café")),
        (message("/hcdmg/style jazz"), ("style", "jazz")),
        (message("/hcdmg/blend jazz rock 0.5"), ("blend", "jazz", "rock", 0.5)),
        (message("/hcdmg/tempo ", 96), ("tempo", 96.0)),
        (message("/hcdmg/metre", 6.0, 8.0), ("metre", "6/8")),
        (message("/hcdmg/key", "Bb", "minor"), ("key", 22)),
        (b"/hcdmg/ping\0", ("ping",)),
        (bundle(bundle(message("/hcdmg/ping")), time=2**63), ("ping",)),
    ],
)
def test_quirks_give_what_the_sender_meant(packet, meant):
    assert read(packet) == [meant]


@pytest.mark.parametrize(
    ("packet", "cause"),
    [
        (message("/hcdmg/density", float("nan")), "from 0 to 1"),
        (message("/hcdmg/bass/mute", float("nan")), "1 or 0"),
        (message("/hcdmg/seed", 1.5), "whole number"),
        (message("/*", 1), "wildcards"),
        (message("/hcdmg/stlye", "jazz"), "did you mean /hcdmg/style"),
        (message("/hcdmg/note", 60), "PITCH VELOCITY"),
        (message("/hcdmg/melody", 60, 0, 1), "PITCH START LENGTH VELOCITY"),
        (message("/hcdmg/prompt", "x" * 401), "400 characters"),
        (message("/hcdmg/prompt", b"blob"), "only numbers"),
        (message("/hcdmg/density", 0.5)[:-2], "cut short"),
        (message("/hcdmg/prompt", "abc")[:-4] + b"\xff\xfe\0\0", "UTF-8"),
        (bundle() + struct.pack(">i", -4), "malformed"),
        (bundle(bundle(bundle(bundle(bundle(message("/hcdmg/ping")))))), "nested"),
        (b"", "not an OSC message"),
    ],
)
def test_bad_packets_are_refused_with_their_cause(packet, cause):
    with pytest.raises(ControlError, match=cause):
        read(packet)


VALUES = st.lists(
    st.one_of(st.floats(width=32), st.integers(-(2**31), 2**31 - 1), st.text("ab 1#/", max_size=5)), max_size=5
)


@settings(max_examples=500)
@given(st.sampled_from(sorted(CONTROLS)), VALUES, st.integers(0, 60), st.binary(max_size=8))
def test_whatever_is_accepted_lies_within_the_table(name, values, position, junk):
    packet = message(f"/hcdmg/{name}", *values)
    try:
        accepted = read(packet[:position] + junk + packet[position + len(junk) :])
    except ControlError:
        return
    for meant_name, *meant in filter(None, accepted):
        assert list(CONTROLS[meant_name].read(meant)) == meant
        for kind, value in zip(cycle(CONTROLS[meant_name].values), meant):
            assert not isinstance(kind, Number) or value is None or kind.low <= value <= kind.high


NUMBERS = [
    pytest.param(control, index, id=f"{control.name} {kind.name}")
    for control in CONTROLS.values()
    for index, kind in enumerate(control.values)
    if isinstance(kind, Number)
]


@pytest.mark.parametrize(("control", "index"), NUMBERS)
def test_a_number_is_accepted_up_to_its_limits_and_no_further(control, index):
    def sent(number):
        values = [kind.low if isinstance(kind, Number) else "jazz" for kind in control.values]
        values[index] = str(number)  # as text, since not every limit fits 32 bits
        return read(message(control.address, *values))[0][1 + index]

    kind = control.values[index]
    assert (sent(kind.low), sent(kind.high)) == (kind.low, kind.high)
    for number in (kind.low - 1, kind.high + 1):
        with pytest.raises(ControlError, match=f"{kind.name} must be"):
            sent(number)
