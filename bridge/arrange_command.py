"""hcdmg-arrange. It lives here because --live runs the bridge's own objects."""

import argparse
from functools import partial, reduce
from pathlib import Path

from hcdmg.bridge.options import add_shared_options, chosen_settings
from hcdmg.bridge.targets import Targets
from hcdmg.engine.cli import command_parser, complain, printable, require, run_command
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import dump_midi
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.stamp import stamped
from hcdmg.presets import Settings

NAME = "hcdmg-arrange"


def main() -> None:
    parser = command_parser(
        NAME,
        "Give the melody of each MIDI file a band: drums, bass, chords and pad.",
        [
            "tune.mid -o band.mid --style jazz --plot",
            'tunes/*.mid -o arranged/ --prompt "slow and warm, no drums"',
            "--bars 8 --style electronic --key Am --tempo 126 -o groove.mid",
        ],
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE")
    add("-o", "--out", metavar="FILE.mid|DIR/", help="where to write (NAME.band.mid beside each input)")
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
    if not options.files and not (options.bars and options.out and not options.live):
        raise UserError("give a MIDI file, or --bars and -o for a band without a melody")
    if options.plot:
        require("plot", "matplotlib")
    arranger = Arranger(options.model, options.device, partial(complain, NAME))
    given = chosen_settings(options, arranger.sounds.library)
    settings = reduce(lambda settings, change: settings.set(*change), given.items(), Settings())
    if notice := arranger.sounds.prepare(settings):
        complain(NAME, notice)
    arranger.model.load("harmony", "rhythm", "detail", "decode")
    sources = list(dict.fromkeys(options.files))
    targets = Targets(sources, options.out, [".png"] * options.plot + [".wav"] * options.audio)
    failures = 0
    for source in sources or [None]:
        try:
            _arrange(arranger, settings, source, targets, options)
        except (UserError, OSError) as error:
            complain(NAME, error)
            failures += 1
    return min(failures, 1)


def _arrange(
    arranger: Arranger, settings: Settings, source: Path | None, targets: Targets, options: argparse.Namespace
) -> None:
    empty = source is None or options.chord_track is not None
    request = arranger.request(source, options.track, options.chord_track, options.tempo, options.metre, empty)
    paths, settings = targets.claim(source), request.in_its_key(settings)
    if options.live:
        from hcdmg.bridge.planner import Planner
        from hcdmg.bridge.rehearsal import first_pass

        piece = first_pass(Planner(arranger), request, settings, options.bars)
    else:
        piece = arranger.fulfil(request, settings, options.bars, options.loop)
    write_whole(target := paths[".mid"], stamped(dump_midi(piece)))
    print(printable(f"{source or 'No melody'} -> {target}" + f", melody from {request.choice}" * bool(request.choice)))
    if request.runners_up:
        print(printable(f"  The melody may also be track {' or '.join(request.runners_up)}; choose with --track N"))
    if options.plot:
        from hcdmg.engine.previews import draw_piano_roll

        draw_piano_roll(piece, paths[".png"])
    if options.audio:
        from hcdmg.engine.previews import render_audio

        render_audio(target, paths[".wav"], options.soundfont)
