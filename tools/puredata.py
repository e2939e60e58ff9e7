"""The Pure Data patch: the panel, and its wiring in a subpatch. It needs no externals."""

from hcdmg.bridge.midi.ports import DEFAULT_CHANNELS
from tools.panel import HEIGHT, REPLY_PORT, RESUBSCRIBE_MS, SEND_PORT, WIDTH, Widget, widgets

COLOURS = "#fcfcfc #3f7fc4 #000000"


class Canvas:
    def __init__(self) -> None:
        self.objects: list[str] = []
        self.connections: list[str] = []
        self._chains = 0

    def chain(self, *texts: str) -> list[int]:
        """Objects one below another, each feeding the next. A text that ends in a bracket is a message."""
        row, column = divmod(self._chains, 6)
        self._chains += 1
        numbers = list(range(len(self.objects), len(self.objects) + len(texts)))
        for index, text in enumerate(texts):
            kind = "msg" if text.endswith("(") else "obj"
            self.objects.append(
                f"#X {kind} {20 + 230 * column} {20 + 210 * row + 26 * index} {text.removesuffix('(')};"
            )
        for number in numbers[1:]:
            self.connect(number - 1, number)
        return numbers

    def connect(self, source: int, target: int, outlet: int = 0, inlet: int = 0) -> None:
        self.connections.append(f"#X connect {source} {outlet} {target} {inlet};")


def _symbol(widget: Widget) -> str:
    return "-".join(["hcdmg", *widget.name.split("/"), *widget.argument.split()])


def _face(widget: Widget) -> str:
    left, top, width, _ = widget.box
    label, send, receive = (
        widget.label.replace(",", "").replace(" ", r"\ "),
        _symbol(widget),
        _symbol(widget) + "-shown",
    )
    names = f"{send} {receive} {label}"
    return {
        "heading": f"#X obj {left} {top + 6} cnv 15 {width} 24 empty empty {label} 6 12 0 14 #e0e0e0 #000000 0;",
        "button": f"#X obj {left} {top + 6} bng 24 250 50 0 {send} empty {label} 28 12 0 11 {COLOURS};",
        "toggle": f"#X obj {left} {top + 6} tgl 24 0 {names} 28 12 0 11 {COLOURS} 0 1;",
        "fader": f"#X obj {left + 3} {top + 10} hsl {width - 6} 20 0 1 0 0 {names} -2 -8 0 11 {COLOURS} 0 1;",
        "number": f"#X floatatom {left} {top + 10} 6 20 300 2 {label} {receive} {send} 12;",
        "entry": f"#X symbolatom {left} {top + 10} {width // 7 - 1} 0 0 2 {label} - {send} 12;",
        "readout": f"#X symbolatom {left} {top + 10} {width // 7 - 1} 0 0 2 {label} {receive} - 12;",
        "list": f"#X listbox {left} {top + 10} {width // 7 - 1} 0 0 2 {label} {receive} - 12;",
    }[widget.kind]


def _sending(name: str) -> tuple[str, str]:
    return "oscformat hcdmg " + name.replace("/", " "), "s hcdmg-out"


def _receiving(name: str) -> tuple[str, ...]:
    return "r hcdmg-in", *(f"route {word}" for word in name.split("/"))


def _wiring() -> Canvas:
    canvas = Canvas()
    *_, netsend = canvas.chain("r hcdmg-out", "list prepend send", "list trim", "netsend -u -b")
    # A refused packet closes the connection, so it is made anew with each subscription.
    _, _, trigger, *_ = canvas.chain("loadbang", f"metro {RESUBSCRIBE_MS}", "t b b", *_sending("subscribe"))
    (reconnect,) = canvas.chain(rf"disconnect \, connect 127.0.0.1 {SEND_PORT}(")
    canvas.connect(trigger, reconnect, outlet=1)
    canvas.connect(reconnect, netsend)
    listening = f"listen {REPLY_PORT} 127.0.0.1(", "netreceive -u -b", "oscparse", "list trim", "route hcdmg"
    canvas.chain("loadbang", *listening, "s hcdmg-in")
    canvas.chain(*_receiving("error"), "print hcdmg")
    notein, pair, gate, *_ = canvas.chain("notein", "pack", "spigot", *_sending("note"))
    canvas.connect(notein, pair, outlet=1, inlet=1)
    canvas.connect(canvas.chain("r hcdmg-midi-in")[0], gate, inlet=1)
    (playing,) = canvas.chain("r hcdmg-midi-out")
    for part, channel in DEFAULT_CHANNELS.items():
        canvas.connect(playing, canvas.chain(*_receiving(f"{part}/note"), "spigot", f"noteout {channel}")[-2], inlet=1)
    for widget in widgets():
        if widget.sends:
            as_list = [f"list {widget.argument}("] if widget.argument else ["list"] * (widget.kind == "entry")
            canvas.chain(f"r {_symbol(widget)}", *as_list, *_sending(widget.name))
        if widget.kind == "list":
            canvas.chain(*_receiving(widget.name), f"s {_symbol(widget)}-shown")
        elif widget.follows:
            as_symbol = ["list"] * (widget.kind == "readout")
            canvas.chain(*_receiving(widget.name), *as_symbol, r"set \$1(", f"s {_symbol(widget)}-shown")
    return canvas


def pd_patch() -> str:
    wiring = _wiring()
    switches = [
        Widget("toggle", "send Pd's MIDI input as the melody", (20, HEIGHT - 12, 0, 0), "midi/in"),
        Widget("toggle", "play the band on Pd's MIDI output", (323, HEIGHT - 12, 0, 0), "midi/out"),
    ]
    lines = [
        f"#N canvas 60 60 {WIDTH} {HEIGHT + 40} 12;",
        *(_face(widget) for widget in [*widgets(), *switches]),
        "#N canvas 80 80 1420 800 wiring 0;",
        *wiring.objects,
        *wiring.connections,
        f"#X restore {WIDTH - 100} {HEIGHT - 4} pd wiring;",
    ]
    return "\n".join(lines) + "\n"
