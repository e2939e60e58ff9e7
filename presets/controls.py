"""Every control, once. OSC handlers, options, MIDI CCs, docs/osc.md and the controller files derive from this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from hcdmg.presets.values import LONGEST_CHART, ControlError, File, Key, Number, Switch, Text, TimeSignature, Value

PARTS = ("drums", "bass", "chords", "pad")
PREFIX = "/hcdmg/"
CONTROL_CHANNEL = 16
MOST_BARS = 10_000
MOST_CLIP_NOTES = 2048


@dataclass(frozen=True)
class Control:
    name: str
    help: str
    values: tuple[Value, ...] = ()
    # What a setting makes the band work out again. None marks an action, which is not kept in the settings.
    changes: Literal["harmony", "parts", "playback"] | None = None
    optional: int = 0  # how many of the last values may be left out
    repeated: bool = False
    cc: int | None = None

    @property
    def address(self) -> str:
        return PREFIX + self.name

    @property
    def part(self) -> str | None:
        return self.name.rpartition("/")[0] or None

    @property
    def field(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def glides(self) -> bool:
        """Whether it is a fader, of whose many moves only the latest matters."""
        return bool(self.changes) and isinstance(last := self.values[-1], Number) and not last.whole

    @property
    def usage(self) -> str:
        names = [value.name.upper() for value in self.values]
        needed = len(names) - self.optional
        return " ".join([*names[:needed], *(f"[{name}]" for name in names[needed:]), *["..."] * self.repeated])

    def read(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        values = self.values
        if len(values) == 1 and isinstance(values[0], Text | Key | TimeSignature) and len(arguments) > 1:
            arguments = [
                " ".join(Text(values[0].name, LONGEST_CHART).read(word) for word in arguments)
            ]  # Max splits typed text
        if self.repeated:
            if not arguments or len(arguments) % len(values) or len(arguments) > MOST_CLIP_NOTES * len(values):
                raise ControlError(f"{self.name} takes {self.usage}, for 1 to {MOST_CLIP_NOTES} notes")
            values *= len(arguments) // len(values)
        elif not len(values) - self.optional <= len(arguments) <= len(values):
            raise ControlError(f"{self.name} takes {self.usage or 'no value'}")
        return tuple(value.read(argument) for value, argument in zip(values, arguments, strict=False))


def _fader(name: str, text: str, changes: Literal["harmony", "parts", "playback"], cc: int) -> Control:
    return Control(name, text, (Number(name, auto=True),), changes, cc=cc)


_PITCH, _VELOCITY = Number("pitch", 0, 127, True), Number("velocity", 0, 127, True)
_TEMPO = Number("tempo", 20, 300)
_BEATS = 4 * MOST_BARS
_BAR = Number("bar", 1, MOST_BARS, True)
_FROM_TO = Number("from", 0, MOST_BARS, True), Number("to", 0, MOST_BARS, True)

_BAND = (
    Control("style", "A preset, by name or by index from 0", (Text("style"),), "harmony"),
    Control("prompt", "A style in words; it replaces the preset", (Text("prompt"),), "harmony", optional=1),
    Control("blend", "A style between two presets", (Text("a"), Text("b"), Number("amount")), "harmony"),
    Control("like", "A MIDI file whose groove and sound the band takes", (File("file"),), "parts", optional=1),
    _fader("density", "From sparse to busy; auto is the style's own", "parts", 102),
    _fader("swing", "From straight to triplets", "parts", 103),
    _fader("adventure", "From the safest chords to surprising ones", "harmony", 104),
    _fader("humanize", "How much of the model's timing is kept; 0 is exactly on the grid", "playback", 105),
    _fader("energy", "From quiet and thin to loud and busy; 0.5 and auto are as the form has it", "parts", 119),
    Control("seed", "The same seed gives the same band", (Number("seed", 0, 2**31 - 1, True),), "harmony"),
    Control("key", "The key; auto finds it from the melody", (Key("key"),), "harmony"),
    Control(
        "chords",
        "Your chords: Am F C G/B is repeated, and 7: Fm starts in bar 7. With none, the model's.",
        (Text("chords", LONGEST_CHART),),
        optional=1,
    ),
    Control("suggest", "Answered by the five best other chords for a bar", (_BAR,)),
    Control("audition", "While stopped, play a chord under a bar's melody; nothing changes", (_BAR, Text("chord"))),
    Control(
        "form",
        "Sections by first bar, as in 1:verse 9:chorus. With none, the model's.",
        (Text("form", LONGEST_CHART),),
        optional=1,
    ),
    Control(
        "mark",
        "A section of this name begins in this bar. With no name, the one that begins there joins the one before.",
        (_BAR, Text("name", 40)),
        optional=1,
    ),
    Control("move", "The section that begins in one bar begins in another; the melody stays", (_BAR, _BAR)),
    Control("intro", "Move the song later, until so many bars lie before the melody", (Number("bars", 0, 64, True),)),
    Control("reroll", "Another arrangement, from the next seed", cc=106),
    Control("undo", "Take back the last change, clip or pass", cc=107),
    Control("redo", "Bring back what was last undone", cc=118),
    Control("fill", "A drum fill in the next bar, once", cc=108),
    Control(
        "section",
        "Confine the next changes to these bars, counted from 1; with none, or 0 0, the whole song",
        _FROM_TO,
        optional=2,
    ),
)
_EACH_PART = (
    Control("mute", "Silence the part at once", (Switch("mute"),), "playback", cc=110),
    Control("solo", "Play only the parts that have this on. It is no part of the song.", (Switch("solo"),)),
    Control("level", "Scale the part's velocities; 1 is as arranged", (Number("level"),), "playback", cc=114),
    Control("density", "As density, for this part alone", (Number("density"),), "parts"),
    Control("lock", "Keep the part's notes, whatever else changes", (Switch("lock"),), "playback"),
    Control("reroll", "New notes for this part; the others stay"),
    Control(
        "keep",
        "You play this part, on this MIDI channel; 0 gives it back to the band",
        (Number("channel", 0, 16, True),),
    ),
)
_TRANSPORT = (
    Control("play", "Play on the bridge's own clock, from bar 1 or from where locate or loop says"),
    Control("stop", "Stop"),
    Control("locate", "On the bridge's own clock, go to this bar, and start there from now on", (_BAR,)),
    Control("loop", "On the bridge's own clock, repeat these bars; with none, or 0 0, play on", _FROM_TO, optional=2),
    Control("sound", "Play the band and the melody through the speakers", (Switch("sound"),)),
    Control("guide", "On the bridge's own clock, the speakers play the song's melody too", (Switch("guide"),)),
    Control("end", "Play an ending in the next bar, then stop", cc=109),
    Control("tempo", "Quarter notes a minute, when there is no MIDI clock", (_TEMPO,)),
    Control("tap", "Tap the tempo"),
    Control(
        "sync", "Follow another transport: its quarter note, from 0, and tempo", (Number("beat", 0, _BEATS), _TEMPO)
    ),
    Control("metre", "The metre, which MIDI clock does not carry", (TimeSignature("metre"),)),
    Control("clear", "Forget the melody"),
    Control("save", "Write the whole arrangement to the takes folder"),
    Control("panic", "End every note at once"),
    Control("ping", "Answered by /hcdmg/pong"),
    Control("note", "A melody note, now; velocity 0 ends it", (_PITCH, _VELOCITY)),
    Control(
        "melody",
        "A clip, in quarter notes from bar 1; it replaces the bars that it covers",
        (_PITCH, Number("start", 0, _BEATS), Number("length", 0, 64), _VELOCITY),
        repeated=True,
    ),
    Control("arrange", "Answered by each part's notes, also while stopped"),
    Control(
        "subscribe", "Send all replies to this machine from now on", (Number("port", 1024, 65535, True),), optional=1
    ),
)


def _for_part(control: Control, index: int) -> Control:
    return replace(control, name=f"{PARTS[index]}/{control.name}", cc=control.cc and control.cc + index)


CONTROLS = {
    control.name: control
    for control in (*_BAND, *(_for_part(c, index) for index in range(len(PARTS)) for c in _EACH_PART), *_TRANSPORT)
}

# These carry a file or its path, so the panel and the command line have them, and OSC does not.
FILE_CONTROLS = {
    control.name: control
    for control in (
        Control("open", "Take the melody of a MIDI file as a new song"),
        Control("reopen", "Go on with a song that was saved"),
        Control("download", "Answered by the song, once it is arranged"),
    )
}

# What the bridge sends, besides each setting's value at the setting's own address.
REPLIES = {
    "pong": ("", "Answers ping"),
    "error": ("TEXT", "Why a message was refused"),
    "status": ("TEXT", "What the band is doing, or why it is silent"),
    "chord": ("NAME", "The chord, when it changes"),
    "suggestions": ("BAR NAME ...", "Answers suggest, the best first"),
    "sections": ("TEXT", "The form, as `form` takes it, when it changes"),
    "position": ("BAR BEAT", "On each beat, counted from 1"),
    "saved": ("PATH", "The file that save wrote"),
    **{f"{part}/note": ("PITCH VELOCITY", "A note of the part, now; velocity 0 ends it") for part in PARTS},
    **{f"{part}/notes": ("PITCH START LENGTH VELOCITY ...", "Answers arrange, 256 notes a message") for part in PARTS},
    "arranged": ("NOTES", "Follows the last answer to arrange, with the number of notes"),
}
