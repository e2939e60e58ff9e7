"""hcdmg-bridge. Each child process imports this again, so the bridge itself is imported only when it is to run."""

import argparse
from importlib.resources import files
from pathlib import Path

from hcdmg.bridge.app.options import add_shared_options, by_part, reader
from hcdmg.engine.cli import command_parser, printable, run_command
from hcdmg.engine.files import write_whole
from hcdmg.presets.values import Number, Text

CHANNEL = Number("channel", 1, 16, whole=True)
PORT = Number("port", 0, 65535, whole=True)


def main() -> None:
    parser = command_parser(
        "hcdmg-bridge",
        "Send a melody to a MIDI port or over OSC, and a four-part band plays along.",
        [
            "--demo",
            "tune.mid --open",
            "--style jazz",
            "--port loopMIDI --bars 8",
            "--port Keystation --sound --follow",
        ],
    )
    add = parser.add_argument
    add("file", nargs="?", type=Path, metavar="FILE", help="start with the melody of this MIDI file, or with this song")
    add("--track", action="append", metavar="NAME|N", help="the melody's track in FILE")
    add("--demo", action="store_true", help="play a short tune with the band, save the take and exit")
    add("--sound", action=argparse.BooleanOptionalAction, help="play through the speakers (off, but for --demo)")
    add("--list-ports", action="store_true", help="list the MIDI ports and exit")
    add("--controllers", type=Path, metavar="DIR", help="write the Max, TouchOSC and Pure Data files and exit")
    add("--song", type=Path, metavar="FILE", help="open this song, or start it; it is saved as it changes")
    add("--takes", type=Path, metavar="DIR", help="where takes and songs go (hcdmg in your music folder)")
    add = parser.add_argument_group("panel").add_argument
    add("--open", action="store_true", help="open the panel in your browser")
    add("--panel-port", type=reader(PORT), default=0, metavar="PORT", help="serve it here (any that is free)")
    add("--no-panel", action="store_true", help="serve no panel")
    add = parser.add_argument_group("MIDI").add_argument
    add("--port", metavar="NAME", help="use the ports whose name holds this, else make NAME In and NAME Out")
    add("--jack", action="store_true", help="use JACK even where the system has its own MIDI")
    add("--out-port", metavar="NAME", help="send the band here")
    add("--part-port", type=by_part(Text("name")), action="append", default=[], metavar="PART=NAME", help="or one part")
    add("--channel", type=by_part(CHANNEL), action="append", default=[], metavar="PART=N", help="drums=10, bass=2...")
    add("--chord-channel", type=reader(CHANNEL), metavar="N", help="take the chords from the notes on this channel")
    add(
        "--keep", type=by_part(CHANNEL), action="append", default=[], metavar="PART=N", help="you play it, on channel N"
    )
    add("--program-changes", action="store_true", help="send the instruments that the band chose")
    add("--latency-ms", type=reader(Number("latency", 0, 200)), default=0, metavar="MS", help="send this much early")
    add("--count-in", action="store_true", help="without clock, count a bar before playing")
    add("--follow", action="store_true", help="without clock, keep time with the player")
    add("--link", action="store_true", help="keep time with Ableton Link, which talks to the local network")
    add("--song-position", choices=("auto", "sixteenths", "clocks"), default="auto", help="what Song Position counts")
    add = parser.add_argument_group("OSC").add_argument
    add("--osc-host", default="127.0.0.1", metavar="HOST", help="0.0.0.0 lets in anyone on your network (%(default)s)")
    add("--osc-port", type=reader(PORT), default=8000, metavar="PORT", help="listen here (%(default)s)")
    add("--osc-reply-port", type=reader(PORT), default=9000, metavar="PORT", help="reply here (%(default)s)")
    add_shared_options(parser, "the melody is a loop of this many bars", "play without MIDI clock, from the first note")
    run_command(parser, _run)


def _run(options: argparse.Namespace) -> None:
    if options.list_ports:
        _list_ports(options.jack)
    elif options.controllers:
        _write_controllers(options.controllers)
    else:
        from hcdmg.bridge.app.launch import launch

        launch(options)


def _list_ports(jack: bool) -> None:
    from hcdmg.bridge.midi.driver import Driver

    driver = Driver(jack)
    for title, output in (("Inputs", False), ("Outputs", True)):
        print(f"{title}:", *(f"  {printable(name)}" for name in driver.names(output) or ["(none)"]), sep="\n")
    driver.close()


def _write_controllers(folder: Path) -> None:
    for source in sorted(files("hcdmg.bridge").joinpath("controllers").iterdir(), key=str):
        target = folder / source.name
        if target.exists() and target.read_bytes() != source.read_bytes():
            print(f"Kept {target}, which has been changed")
        else:
            write_whole(target, source.read_bytes())
            print(f"Wrote {target}")
