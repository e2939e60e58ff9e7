"""Choosing ports by name, and telling echoes from the melody."""

import pytest

from hcdmg.bridge.midi.feedback import FeedbackFilter
from hcdmg.bridge.midi.port_names import Wire, choose_input, choose_output
from hcdmg.bridge.midi.routing import INPUT, OUTPUT, Choice, Routing

WINDOWS_IN = ["Keystation 49 0", "loopMIDI Port 1", "loopMIDI Port 1 2"]
WINDOWS_OUT = ["Microsoft GS Wavetable Synth 0", "Keystation 49 1", "loopMIDI Port 2", "loopMIDI Port 1 3"]
ALSA = ["Midi Through:Midi Through Port-0 14:0", "Keys:Keys MIDI 1 24:0", "hcdmg:HCDMG Out 129:0"]


def chosen(wanted, inputs, outputs, windows):
    wire = choose_input(wanted, inputs, windows)
    return wire, choose_output(wanted, wire, outputs, windows)


@pytest.mark.parametrize(
    ("wanted", "inputs", "outputs", "names"),
    [
        ("loopmidi", WINDOWS_IN, WINDOWS_OUT, ("loopMIDI Port", "loopMIDI Port 1")),
        (None, WINDOWS_IN, WINDOWS_OUT, ("loopMIDI Port", "loopMIDI Port 1")),
        ("loopMIDI", WINDOWS_IN[:2], WINDOWS_OUT[:3], ("loopMIDI Port", "loopMIDI Port")),
        ("loopMIDI Port 1", WINDOWS_IN, WINDOWS_OUT, ("loopMIDI Port 1", "loopMIDI Port 1")),
        ("loopMIDI Port 1", WINDOWS_IN[:2], WINDOWS_OUT[:3], ("loopMIDI Port", "loopMIDI Port")),
        (None, ["HCDMG Out 0", "HCDMG In 1"], ["HCDMG Out 1", "HCDMG In 2"], ("HCDMG In", "HCDMG Out")),
    ],
)
def test_windows(wanted, inputs, outputs, names):
    assert chosen(wanted, inputs, outputs, windows=True) == tuple(map(Wire, names))


def choices(wanted, *steps):
    """The input and the output after each step, which lists the cables that are there."""
    choice = Choice(Routing(wanted), windows=True)
    for cables in steps:
        choice.update(*([f"{name} {index}" for index, name in enumerate(cables, first)] for first in (0, 1)))
        yield tuple(choice.wires[role].name if role in choice.wires else None for role in (INPUT, OUTPUT))


def test_the_band_is_never_sent_into_the_melodys_cable_while_its_own_is_missing():
    both = "HCDMG In", "HCDMG Out"
    assert list(choices(None, both[:1], both, both[:1])) == [("HCDMG In", None), both, both]
    assert list(choices(None, both[1:], both[::-1])) == [(None, "HCDMG Out"), both]


@pytest.mark.parametrize(
    ("wanted", "cables"),
    [
        (None, ["loopMIDI Port", "HCDMG In", "HCDMG Out"]),
        ("loopMIDI", ["loopMIDI Port", "loopMIDI Port 1"]),
        ("Studio", ["Studio Out", "Studio In"]),
    ],
)
def test_cables_that_are_added_one_by_one_are_used_as_if_they_had_been_there(wanted, cables):
    *_, last = choices(wanted, *(cables[: count + 1] for count in range(len(cables))))
    assert [last] == list(choices(wanted, cables))
    assert last[0] != last[1]


def test_windows_makes_no_ports():
    assert chosen("nothing", WINDOWS_IN, WINDOWS_OUT, windows=True) == (None, None)


@pytest.mark.parametrize(
    ("wanted", "wires"),
    [
        (None, (Wire("HCDMG In", True), Wire("HCDMG Out", True))),
        ("hcdmg", (Wire("hcdmg In", True), Wire("hcdmg Out", True))),
        ("loopMIDI", (Wire("loopMIDI In", True), Wire("loopMIDI Out", True))),
        ("keys", (Wire("Keys:Keys MIDI 1"), Wire("HCDMG Out", True))),
    ],
)
def test_macos_and_linux(wanted, wires):
    assert chosen(wanted, ALSA, ALSA[:1], windows=False) == wires


@pytest.fixture
def echo():
    echo = FeedbackFilter(lambda message: echo.reports.append(message), lambda notes: echo.retracted.update(notes))
    echo.reports, echo.retracted = [], set()
    return echo


def test_a_melody_note_that_doubles_the_band_is_kept(echo):
    for beat in range(20):
        for pitch in (60, 64, 67):
            echo.sent(beat, 2, pitch, 90)
        assert not echo.is_melody(beat + 0.002, 2, 60, 90)
        assert echo.is_melody(beat + 0.003, 0, 64, 90)
        assert echo.is_melody(beat + 0.5, 0, 64, 0)
    assert not echo.reports


def test_midi_thru_on_another_channel_is_named_and_taken_back(echo):
    let_in = set()
    for beat in range(20):
        echo.sent(beat, 1, 40 + beat, 90)
        let_in |= {(0, 40 + beat, 90)} if echo.is_melody(beat + 0.03, 0, 40 + beat, 90) else set()
    assert let_in <= echo.retracted
    assert ["MIDI thru" in report for report in echo.reports] == [True]


def test_a_track_that_feeds_itself_is_named(echo):
    assert sum(echo.is_melody(number / 1000, 0, 60, 90) for number in range(200)) < 50
    assert ["over and over" in report for report in echo.reports] == [True]
