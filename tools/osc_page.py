"""docs/osc.md."""

from hcdmg.bridge.control.exports import MOST_SAVES
from hcdmg.bridge.surfaces.osc import packets, port
from hcdmg.engine.song.edits import MOST_SPANS
from hcdmg.engine.song.history import MOST_STEPS
from hcdmg.presets import CONTROLS, PARTS
from hcdmg.presets.controls import CONTROL_CHANNEL, MOST_BARS, MOST_CLIP_NOTES, PREFIX, REPLIES, Control
from hcdmg.presets.values import LONGEST_CHART, LONGEST_TEXT, Text

PAGE = """\
<!-- Written by `python -m tools` from presets/controls.py and tools/osc_page.py. -->
# OSC

The bridge listens on UDP 127.0.0.1:8000 (`--osc-port`) and replies to the sender's machine on port 9000
(`--osc-reply-port`). It needs no MIDI system for this.

```sh
oscsend localhost 8000 /hcdmg/prompt s "slow and warm, no drums"
oscsend localhost 8000 /hcdmg/melody ffffffff 60 0 2 90 64 2 2 90
oscsend localhost 8000 /hcdmg/save
```

For a tablet, start with `--osc-host 0.0.0.0`; the bridge prints the address to type there. OSC has no password, so
anyone on that network can then play the band. No message names another machine, and only `like` names a file.

## Controllers

`hcdmg-bridge --controllers DIR` writes one panel in three forms. Each subscribes every two seconds, so its faders
follow the bridge, also after a restart.

| File | For | Notes |
|---|---|---|
| `hcdmg.pd` | Pure Data 0.53 | Needs no externals. Its switches connect Pd's MIDI. |
| `hcdmg.maxpat` | Max 8 | Its switches follow Max's transport and connect Max's MIDI. |
| `hcdmg.tosc` | TouchOSC | Add a UDP connection to the printed address that receives on 9000. No text fields. |

The tests run the Pure Data patch. The other two have been checked and drawn, but never opened in Max or TouchOSC.
Max's `udpreceive` takes packets from any machine on the network.

## Controls

A change is heard at the next bar line; `mute`, `level` and `panic` act at once. The settings are also options of
`hcdmg-bridge` and `hcdmg-arrange` (`--swing 1`, `--bass-level 0.8`). On MIDI channel {channel} only, Program Change
picks a preset by its index, and each CC below reaches its control. `section` confines the messages that come over OSC,
not the CCs or the terminal's keys. [Songs](songs.md) explains `chords`, `form` and `keep`.

{band}

### Each part

PART is {parts}. The CCs run in that order.

{part}

A locked bass, chords or pad also keeps the chords under it.

### Transport, melody and files

{transport}

Send `sync` at least once a bar; the band stops when it ceases, or when its beat stands still.

## Replies

`pong`, `error`, `saved`, `suggestions` and the answers to `arrange` go to whoever asked. The others go to subscribers,
who also get each setting at its own address whenever it changes.

{replies}

## What senders may do

- Send whole numbers as floats, and numbers as text.
- Send 1 on a button's press and 0 on its release: only the press counts. Addresses that end in `/z` are ignored.
- Split text into several arguments or join numbers in one, type arguments into the address, or leave a space after it.
- Send bundles. Their time tags are ignored. Wildcards, blobs and NaN are refused.

## Limits

{limits}
"""


def _table(header: str, rows: list[str]) -> str:
    return "\n".join([f"| {header} |", "|---" * (header.count("|") + 1) + "|", *(f"| {row} |" for row in rows)])


def _row(control: Control) -> str:
    address, cc = control.address, str(control.cc or "")
    if control.part:
        address, cc = f"{PREFIX}PART/{control.field}", f"{cc}-{control.cc + len(PARTS) - 1}" if control.cc else ""
    allowed = dict.fromkeys(value.allowed for value in control.values if not isinstance(value, Text))
    return f"`{f'{address} {control.usage}'.strip()}` | {control.help} | {'; '.join(allowed)} | {cc}"


def osc_page() -> str:
    controls = list(CONTROLS.values())
    first_part = next(index for index, control in enumerate(controls) if control.part)
    groups = {
        "band": controls[:first_part],
        "part": [control for control in controls if control.part == PARTS[0]],
        "transport": [control for control in controls[first_part:] if not control.part],
    }
    replies = {
        name.replace(PARTS[0], "PART"): reply for name, reply in REPLIES.items() if name.split("/")[0] not in PARTS[1:]
    }
    limits = {
        "Text": f"{LONGEST_TEXT} characters; {LONGEST_CHART:,} for chords and form",
        "A clip": f"{MOST_CLIP_NOTES:,} notes",
        "A song": f"{MOST_BARS:,} bars, {MOST_SPANS} runs of bars with their own settings, {MOST_STEPS} steps of undo",
        "A bundle": f"{packets.MOST_IN_BUNDLE} messages, {packets.DEEPEST_BUNDLE} deep",
        "Waiting messages": f"{port.INBOX_SIZE:,}; more are dropped. Of a fader's moves only the latest waits.",
        "Subscribers": f"{port.MOST_SUBSCRIBERS}; the one that has been quiet longest is dropped",
        "Error replies": f"{port.ERRORS_A_SECOND} a second",
        "`save`": f"{MOST_SAVES:,} files a run, and none while the song is unchanged",
    }
    return PAGE.format(
        channel=CONTROL_CHANNEL,
        parts=", ".join(f"`{part}`" for part in PARTS),
        replies=_table(
            "Message | Meaning",
            [f"`{f'{PREFIX}{name} {usage}'.strip()}` | {text}" for name, (usage, text) in replies.items()],
        ),
        limits=_table("What | At most", [f"{name} | {limit}" for name, limit in limits.items()]),
        **{name: _table("Message | Meaning | Values | CC", list(map(_row, group))) for name, group in groups.items()},
    )
