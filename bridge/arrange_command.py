"""hcdmg-arrange. It lives here because --live runs the bridge's own objects."""

import argparse
from functools import partial, reduce
from pathlib import Path

from hcdmg.bridge.options import add_shared_options, chosen_settings
from hcdmg.engine.cli import command_parser, complain, printable, require, run_command
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import SUFFIXES, dump_midi
from hcdmg.engine.runtime.arranger import Arranger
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
    add("--track", metavar="NAME|N", help="the melody's track, if it is not the one that is found")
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
    arranger.sounds.prepare(settings)
    arranger.model.load("harmony", "rhythm", "detail", "decode")
    sources: list[Path | None] = list(dict.fromkeys(options.files)) or [None]
    inputs = {_file_identity(source) for source in options.files} - {None}
    failures, written = 0, set[str]()
    for source in sources:
        try:
            target = _target(source, options.out, len(sources) > 1, written)
            if _file_identity(target) in inputs:
                raise UserError(f"{target} is an input, and is never written over; choose another -o")
            _arrange(arranger, settings, source, target, options)
            written.add(str(target).lower())
        except (UserError, OSError) as error:
            complain(NAME, error)
            failures += 1
    return min(failures, 1)


def _file_identity(path: Path) -> tuple[int, int] | None:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_dev, facts.st_ino


def _target(source: Path | None, out: str | None, several: bool, written: set[str]) -> Path:
    if out and Path(out).suffix.lower() in SUFFIXES and not out.endswith(("/", "\\")) and not Path(out).is_dir():
        if several:
            raise UserError(f"{out} is one file; for several inputs give a folder")
        return Path(out)
    source = source or Path("band.mid")
    if not out:
        return source.parent / f"{source.stem}.band.mid"
    first = target = Path(out) / (source.name if source.suffix.lower() in (".mid", ".midi") else f"{source.stem}.mid")
    number = 1
    while str(target).lower() in written:  # inputs from different folders may share a name
        target = first.with_stem(f"{first.stem}-{(number := number + 1)}")
    return target


def _arrange(
    arranger: Arranger, settings: Settings, source: Path | None, target: Path, options: argparse.Namespace
) -> None:
    empty = source is None or options.chord_track is not None
    request = arranger.request(source, options.track, options.chord_track, options.tempo, options.metre, empty)
    if options.live:
        from hcdmg.bridge.planner import Planner
        from hcdmg.bridge.rehearsal import first_pass

        piece = first_pass(Planner(arranger), request, settings, options.bars)
    else:
        piece = arranger.fulfil(request, settings, options.bars, options.loop)
    write_whole(target, dump_midi(piece))
    print(printable(f"{source or 'No melody'} -> {target}" + f", melody from {request.choice}" * bool(request.choice)))
    if options.plot:
        from hcdmg.engine.previews import draw_piano_roll

        draw_piano_roll(piece, target.with_suffix(".png"))
    if options.audio:
        from hcdmg.engine.previews import render_audio

        render_audio(target, target.with_suffix(".wav"), options.soundfont)
