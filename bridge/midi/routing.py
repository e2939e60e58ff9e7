"""What the user asked of the ports, and which port that gives each role. This needs no driver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hcdmg.bridge.midi import port_names
from hcdmg.bridge.midi.port_names import Wire
from hcdmg.presets import PARTS

INPUT, OUTPUT = "input", "output"  # with the parts that have a port of their own, these are the roles
DEFAULT_CHANNELS = {"drums": 10, "bass": 2, "chords": 3, "pad": 4}


@dataclass(frozen=True)
class Routing:
    port: str | None = None
    out_port: str | None = None
    part_ports: Mapping[str, str] = field(default_factory=dict)
    channels: Mapping[str, int] = field(default_factory=lambda: DEFAULT_CHANNELS)  # from 1
    jack: bool = False

    @property
    def roles(self) -> tuple[str, ...]:
        return INPUT, OUTPUT, *self.part_ports

    def role_of(self, part: str) -> str:
        return part if part in self.part_ports else OUTPUT

    def advice(self, role: str, wire: Wire) -> str:
        """What to do in the DAW, now that this port is open."""
        if role == INPUT:
            return f'send the melody track and MIDI clock to "{wire.name}"'
        channels = ", ".join(f"{part} {self.channels[part]}" for part in PARTS if self.role_of(part) == role)
        return f'take the band from "{wire.name}", on channels: {channels}'


class Choice:
    """A port that vanishes stays chosen, so that the band never falls back on the melody's cable.

    On Windows cables are added one by one, so the choice is made anew from all that have been seen. Elsewhere the
    first one stands, since a port of our own has been made if nothing matched.
    """

    def __init__(self, routing: Routing, windows: bool) -> None:
        self._routing, self._windows = routing, windows
        self._seen: dict[bool, dict[str, str]] = {False: {}, True: {}}  # outputs or not: plain name to listed name
        self.wires: dict[str, Wire] = {}  # by role

    def update(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        if self.wires and not self._windows:
            return
        routing, windows = self._routing, self._windows
        inputs, outputs = self._with_earlier(inputs, False), self._with_earlier(outputs, True)
        melody = port_names.choose_input(routing.port, inputs, windows)
        chosen = {INPUT: melody, OUTPUT: port_names.choose_output(routing.port, melody, outputs, windows)}
        for role, name in ({OUTPUT: routing.out_port} | dict(routing.part_ports)).items():
            if name:
                chosen[role] = port_names.choose_named(name, outputs, windows)
        self.wires = {role: wire for role, wire in chosen.items() if wire}

    def _with_earlier(self, listed: Sequence[str], output: bool) -> list[str]:
        for plain, name in zip(port_names.plain_names(listed, self._windows), listed, strict=True):
            self._seen[output].setdefault(plain, name)
        return list(self._seen[output].values())
