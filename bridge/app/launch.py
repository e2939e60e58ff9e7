"""From the options of hcdmg-bridge to a bridge that runs."""

import argparse
from contextlib import ExitStack

from hcdmg.bridge.app.demo import Demo
from hcdmg.bridge.app.options import chosen_changes
from hcdmg.bridge.app.server import Bridge, Site
from hcdmg.bridge.app.startup import CommandLine, melody_file
from hcdmg.bridge.midi.ports import DEFAULT_CHANNELS, Routing
from hcdmg.bridge.playing.session import Setup
from hcdmg.bridge.storage.archive import default_folder
from hcdmg.engine.cli import require
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.barslots import USUAL_METRES
from hcdmg.engine.music.traits import TRAIT
from hcdmg.engine.runtime.beatfile import read_beat_model
from hcdmg.engine.song.file import is_song, open_song, owned
from hcdmg.engine.song.song import Song
from hcdmg.presets import Library


def launch(options: argparse.Namespace) -> None:
    _check(options)
    library = Library(TRAIT)
    changes, site = chosen_changes(options, library), _site(options)
    file = melody_file(options, changes) if options.file and not is_song(options.file) else None
    channels = DEFAULT_CHANNELS | dict(options.channel)
    routing = Routing(options.port, options.out_port, dict(options.part_port), channels, options.jack)
    with ExitStack() as stack:
        if site.song:
            stack.enter_context(owned(site.song))
        song = open_song(site.song, library) if site.song and site.song.exists() else Song()
        bridge = Bridge(stack, song, _setup(options), routing, site, library)
        command_line = CommandLine(bridge)
        if (sound := options.demo if options.sound is None else options.sound) or options.sound is False:
            command_line.send("sound", sound)
        command_line.start(file, options.metre, changes)
        if options.open:
            bridge.open_browser()
        demo = Demo(bridge) if options.demo else None
        bridge.run()
    if command_line.failure:
        raise UserError(f"{options.file}: {command_line.failure}")
    if demo:
        demo.leave_recording()


def _check(options: argparse.Namespace) -> None:
    if options.osc_port == options.osc_reply_port:
        raise UserError("--osc-port and --osc-reply-port must differ")
    if options.open and options.no_panel:
        raise UserError("--open opens the panel, so it does not go with --no-panel")
    if options.file and is_song(options.file) and (options.song or not options.file.is_file()):
        raise UserError("give one song" if options.song else f"{options.file} does not exist; --song starts a new one")
    has_midi_file = options.file and not is_song(options.file)
    if options.track and not has_midi_file:
        raise UserError("--track needs a MIDI file")
    if options.link and options.follow:
        raise UserError("the band keeps time with Link or with you; give one of --link and --follow")
    if not has_midi_file and (options.beats != "auto" or (options.played_at and not options.follow)):
        raise UserError("--beats needs a MIDI file, and --played-at a file or --follow")
    if options.link:
        require("link", "link")


def _setup(options: argparse.Namespace) -> Setup:
    return Setup(
        options.tempo or (options.played_at if options.follow else None),
        options.bars,
        options.count_in,
        options.latency_ms / 1000,
        options.chord_channel and options.chord_channel - 1,
        {"auto": None, "sixteenths": False, "clocks": True}[options.song_position],
        {part: channel - 1 for part, channel in options.keep},
        options.follow,
        options.pickup,
        () if options.metre else USUAL_METRES,
        read_beat_model(options.model) if options.follow else None,
    )


def _site(options: argparse.Namespace) -> Site:
    has_panel = options.open or not (options.no_panel or options.demo)
    song = options.file if options.file and is_song(options.file) else options.song
    return Site(
        (options.takes or default_folder()).absolute(),
        song and song.absolute(),
        options.model,
        options.device,
        None if options.demo else (options.osc_host, options.osc_port, options.osc_reply_port),
        options.program_changes,
        options.panel_port if has_panel else None,
        options.link,
    )
