"""Keeping the ports open, over a MIDI system that misbehaves on demand."""

import threading
import time
from types import SimpleNamespace

import pytest
from processes import wait_for

from hcdmg.bridge.midi import ports
from hcdmg.bridge.midi.ports import INPUT, OUTPUT, Ports, Routing


class Port:
    def __init__(self, name):
        self.name, self.sent, self.is_open = name, [], True
        self.send = self.sent.append

    def close(self):
        self.is_open = False


class System:
    """It takes the place of `Driver`."""

    def __init__(self):
        self.devices, self.opened, self.threads, self.failures = ["Keys"], [], set(), 0

    def start(self, jack):
        self.threads.add(threading.current_thread())
        return self

    def alive(self):
        return True

    def names(self, output):
        self.threads.add(threading.current_thread())
        if self.failures:
            self.failures -= 1
            raise OSError("the list changed")
        return list(self.devices)

    def open(self, wire, on_message=None):
        self.opened.append(Port(wire.name))
        return self.opened[-1]

    def close(self):
        pass

    def states(self, name):
        return [port.is_open for port in self.opened if port.name == name]


@pytest.fixture
def system(monkeypatch):
    system = System()
    monkeypatch.setattr(ports, "Driver", system.start)
    monkeypatch.setattr(ports, "WATCH_EVERY", 0.01)
    return system


@pytest.fixture
def watched(system):
    watched = Ports(Routing("Keys", "Band"), print, print)
    yield watched
    watched.close()


def test_the_thread_that_lists_the_ports_is_the_one_that_made_the_first_client(system, watched):
    assert (watched.name_of(INPUT), watched.name_of(OUTPUT)) == ("Keys", "Band")
    system.devices = []
    wait_for(lambda: not watched.name_of(INPUT))
    assert len(system.threads) == 1


def test_an_error_closes_no_port_and_does_not_end_the_watching(system, watched):
    system.failures = 3
    wait_for(lambda: not system.failures)
    assert system.states("Keys") == [True]
    system.devices = []
    wait_for(lambda: system.states("Keys") == [False])


def test_a_sleep_reopens_devices_and_keeps_our_own_ports(system, watched, monkeypatch):
    hours = iter((1, 2, 3))  # each of the next readings is an hour later than the one before
    clock = SimpleNamespace(time=lambda: time.time() + 3600 * next(hours, 3), sleep=time.sleep)
    monkeypatch.setattr(ports, "time", clock)
    wait_for(lambda: system.states("Keys")[0] is False and system.states("Keys")[-1])
    assert system.states("Band") == [True]


def test_notes_end_on_a_cable_that_the_band_leaves(system, monkeypatch):
    monkeypatch.setattr(ports, "WINDOWS", True)
    system.devices = ["loopMIDI Port 0"]
    watched = Ports(Routing(), print, print)
    first = system.opened[0]
    for kind, pitch in (("note_on", 40), ("note_off", 40), ("note_on", 43)):
        watched.send(1, kind, note=pitch, velocity=90)
    system.devices = ["loopMIDI Port 0", "loopMIDI Port 1 1"]
    wait_for(lambda: watched.name_of(OUTPUT) == "loopMIDI Port 1")
    watched.close()
    assert first.sent[3:] == [[0x81, 43, 0]]
