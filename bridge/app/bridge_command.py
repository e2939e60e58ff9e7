"""hcdmg-bridge."""

import argparse
import threading
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from hcdmg.bridge.app.demo import play_demo
from hcdmg.bridge.app.options import add_shared_options, by_part, chosen_changes, reader
from hcdmg.bridge.app.server import Bridge, Site
from hcdmg.bridge.midi.driver import Driver
from hcdmg.bridge.midi.ports import DEFAULT_CHANNELS, Routing
from hcdmg.bridge.playing.session import Setup
from hcdmg.bridge.storage.archive import default_folder
from hcdmg.engine.cli import command_parser, printable, run_command
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.traits import TRAIT
from hcdmg.engine.song.changes import apply_changes, split_at_section
from hcdmg.engine.song.file import open_song, owned
from hcdmg.engine.song.song import Song
from hcdmg.presets import Library
from hcdmg.presets.settings import STYLE_CONTROLS
from hcdmg.presets.values import Number, Text

CHANNEL = Number("channel", 1, 16, whole=True)
UDP_PORT = Number("port", 0, 65535, whole=True)


def main() -> None:
    parser = command_parser(
        "hcdmg-bridge",
        "Send a melody to a MIDI port or over OSC, and a four-part band plays along.",
        ["--demo", "--style jazz", "--port loopMIDI --bars 8", "--port Keystation --out-port Synth --tempo 96"],
    )
    add = parser.add_argument
    add("--demo", action="store_true", help="play a short tune through the bridge, save the take and exit")
    add("--list-ports", action="store_true", help="list the MIDI ports and exit")
    add("--controllers", type=Path, metavar="DIR", help="write the Max, TouchOSC and Pure Data files and exit")
    add("--song", type=Path, metavar="FILE", help="open this song, or start it; it is saved as it changes")
    add("--takes", type=Path, metavar="DIR", help="where takes and songs go (hcdmg in your music folder)")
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
    add("--song-position", choices=("auto", "sixteenths", "clocks"), default="auto", help="what Song Position counts")
    add = parser.add_argument_group("OSC").add_argument
    add("--osc-host", default="127.0.0.1", metavar="HOST", help="0.0.0.0 lets in anyone on your network (%(default)s)")
    add("--osc-port", type=reader(UDP_PORT), default=8000, metavar="PORT", help="listen here (%(default)s)")
    add("--osc-reply-port", type=reader(UDP_PORT), default=9000, metavar="PORT", help="reply here (%(default)s)")
    add_shared_options(parser, "the melody is a loop of this many bars", "play without MIDI clock, from the first note")
    run_command(parser, _run)


def _run(options: argparse.Namespace) -> None:
    if options.list_ports:
        _list_ports(options.jack)
    elif options.controllers:
        _write_controllers(options.controllers)
    else:
        _serve(options)


def _list_ports(jack: bool) -> None:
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


def _serve(options: argparse.Namespace) -> None:
    if options.osc_port == options.osc_reply_port:
        raise UserError("--osc-port and --osc-reply-port must differ")
    chord_channel = options.chord_channel and options.chord_channel - 1
    in_clocks = {"auto": None, "sixteenths": False, "clocks": True}[options.song_position]
    setup = Setup(
        options.tempo,
        options.bars,
        options.count_in,
        options.latency_ms / 1000,
        chord_channel,
        in_clocks,
        {part: channel - 1 for part, channel in options.keep},
    )
    channels = DEFAULT_CHANNELS | dict(options.channel)
    routing = Routing(options.port, options.out_port, dict(options.part_port), channels, options.jack)
    osc = None if options.demo else (options.osc_host, options.osc_port, options.osc_reply_port)
    takes = options.takes or default_folder()
    site = Site(takes, options.song, options.model, options.device, osc, options.program_changes)
    library = Library(TRAIT)
    changes = chosen_changes(options, library)
    with ExitStack() as stack:
        if options.song:
            stack.enter_context(owned(options.song))
        song = open_song(options.song, library) if options.song and options.song.exists() else Song()
        bridge = Bridge(stack, song, setup, routing, site, library)
        if options.metre:
            bridge.send_option("metre", options.metre)
        whole_song, in_sections = split_at_section(changes)
        styles = [change for change in whole_song if change[0] in (*STYLE_CONTROLS, "like")]
        apply_changes(song, [*(own for own in whole_song if own not in styles), *in_sections])
        for name, value in styles:  # as commands, so that a download does not hold up the start
            bridge.send_option(name, value)
        if options.demo:
            threading.Thread(target=_demo, args=(bridge,), daemon=True).start()
        bridge.run()


def _demo(bridge: Bridge) -> None:
    bridge.view.say("Demo: four bars, twice. The band follows them live, then plays its arrangement")
    play_demo(bridge.receive_midi)
    bridge.post(bridge.quit)
