"""hcdmg-arrange. It lives here because --live runs the bridge's own objects."""

import argparse
from contextlib import nullcontext
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any

from hcdmg.bridge.app.options import add_shared_options, apply_options, chosen_settings
from hcdmg.bridge.app.targets import Targets
from hcdmg.engine.cli import command_parser, complain, require, run_command, say
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import dump_midi
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.song.file import SUFFIX, is_song, owned, save_song
from hcdmg.engine.stamp import stamped
from hcdmg.presets import ControlError, Settings

NAME = "hcdmg-arrange"


def main() -> None:
    parser = command_parser(
        NAME,
        "Give the melody of each MIDI file a band: drums, bass, chords and pad.",
        [
            "tune.mid -o band.mid --style jazz --plot",
            'tunes/*.mid -o arranged/ --prompt "slow and warm, no drums"',
            "--bars 8 --style electronic --key Am --tempo 126 -o groove.mid",
            "--song take.hcdmg --style rock -o take.mid",
        ],
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="a MIDI file, or a song")
    add("-o", "--out", metavar="FILE.mid|DIR/", help="where to write (NAME.band.mid beside each input)")
    add("--song", type=Path, metavar="FILE.hcdmg", help="also save the song here; with no FILE, work on this one")
    add("--track", action="append", metavar="NAME|N", help="the melody's track; give it again for each further one")
    add("--chord-track", metavar="NAME|N", help="take the chords from this track")
    add("--live", action="store_true", help="what the bridge plays on a first hearing")
    add("--loop", action="store_true", help="from bar 1 and with no ending, as the bridge plays a loop")
    add("--plot", action="store_true", help="also draw a piano roll, as NAME.png")
    add("--audio", action="store_true", help="also render NAME.wav with FluidSynth")
    add("--soundfont", type=Path, metavar="FILE", help="for --audio (the system's own)")
    add_shared_options(parser, "arrange this many bars; with no FILE, from the style alone", "in place of the file's")
    run_command(parser, _arrange_all)


def _arrange_all(options: argparse.Namespace) -> int:
    sources = list(dict.fromkeys(options.files))
    if options.song and not is_song(options.song):
        raise UserError(f"--song needs a name that ends in {SUFFIX}")
    if options.song and (len(sources) > 1 or options.live):
        raise UserError("--song holds one song, so it goes with neither several inputs nor --live")
    if options.song and not sources and not options.bars:
        sources = [options.song]
    if not sources and not (options.bars and options.out and not options.live):
        raise UserError("give a MIDI file, or --bars and -o for a band without a melody")
    if options.plot:
        require("plot", "matplotlib")
    arranger = Arranger(options.model, options.device, cache(partial(complain, NAME)))  # each notice once
    given = chosen_settings(options, arranger.library)
    arranger.prepare(_settings(given))
    arranger.model.load("harmony", "rhythm", "detail", "decode")
    targets = Targets(sources, options.out, [".png"] * options.plot + [".wav"] * options.audio)
    failures = 0
    for source in sources or [None]:
        try:
            with owned(options.song) if options.song else nullcontext():
                _arrange(arranger, given, source, targets, options)
        except (UserError, ControlError, OSError) as error:
            complain(NAME, error)
            failures += 1
    return min(failures, 1)


def _settings(given: dict[str, Any]) -> Settings:
    return reduce(lambda settings, change: settings.set(*change), given.items(), Settings())


def _arrange(
    arranger: Arranger, given: dict[str, Any], source: Path | None, targets: Targets, options: argparse.Namespace
) -> None:
    request = None
    if source and is_song(source):
        if options.track or options.chord_track or options.bars or options.live:
            raise UserError(f"{source} is a song, so --track, --chord-track, --bars and --live do not apply")
        song = arranger.reopen(source, options.loop, options.tempo, options.metre)
    else:
        empty = source is None or options.chord_track is not None
        request = arranger.request(source, options.track, options.chord_track, options.tempo, options.metre, empty)
        unmuted = _settings(given).with_parts(mute=False)
        song = arranger.song_of(request, unmuted, options.bars, options.loop, options.song)
        given = {name: value for name, value in given.items() if name != "key"}  # auto leaves the file's own
    paths = targets.claim(source)
    apply_options(song, given, None)
    if request and options.live:
        from hcdmg.bridge.app.rehearsal import first_pass
        from hcdmg.bridge.planning.planner import Planner

        piece = first_pass(Planner(arranger), request, song.settings_at(0), options.bars)
    else:
        piece = arranger.fill(song)
    if options.song:
        save_song(song.history, options.song, arranger.library)
    write_whole(target := paths[".mid"], stamped(dump_midi(piece)))
    choice = f", melody from {request.choice}" if request and request.choice else ""
    say(f"{source or 'No melody'} -> {target}{choice}")
    if request and request.runners_up:
        say(f"  The melody may also be track {' or '.join(request.runners_up)}; choose with --track N")
    if options.plot:
        from hcdmg.engine.previews import draw_piano_roll

        draw_piano_roll(piece, paths[".png"])
    if options.audio:
        from hcdmg.engine.previews import render_audio

        render_audio(target, paths[".wav"], options.soundfont)
