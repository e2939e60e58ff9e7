"""hcdmg-arrange. It lives here because --live runs the bridge's own objects."""

import argparse
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

from hcdmg.bridge.app.options import add_shared_options, by_part, chosen_changes, reader
from hcdmg.bridge.app.targets import Targets
from hcdmg.engine.cli import command_parser, complain, require, run_command, say
from hcdmg.engine.errors import UserError
from hcdmg.engine.files import write_whole
from hcdmg.engine.music.midifile import dump_midi
from hcdmg.engine.runtime.arranger import Arranger
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.file import SUFFIX, is_song, owned, save_song
from hcdmg.engine.song.text import chart_lines
from hcdmg.engine.stamp import stamped
from hcdmg.presets import CONTROLS, ControlError
from hcdmg.presets.values import Text

NAME = "hcdmg-arrange"


def main() -> None:
    parser = command_parser(
        NAME,
        "Give the melody of each MIDI file a band: drums, bass, chords and pad.",
        [
            "tune.mid -o band.mid --style jazz --plot",
            'tunes/*.mid -o arranged/ --prompt "slow and warm, no drums"',
            "--bars 8 --style electronic --key Am --tempo 126 -o groove.mid",
            'tune.mid --chords "7: Fm" --form "1:verse 9:chorus" --section chorus --energy 0.8',
            "--song take.hcdmg --style rock -o take.mid",
        ],
    )
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="a MIDI file, or a song")
    add("-o", "--out", metavar="FILE.mid|DIR/", help="where to write (NAME.band.mid beside each input)")
    add("--song", type=Path, metavar="FILE.hcdmg", help="also save the song here; with no FILE, work on this one")
    add("--track", action="append", metavar="NAME|N", help="the melody's track; give it again for each further one")
    add("--chord-track", metavar="NAME|N", help="take the chords from this track")
    add("--keep", type=by_part(Text("track")), action="append", default=[], metavar="PART=TRACK", help="your own part")
    add("--suggest", type=reader(CONTROLS["suggest"].values[0]), metavar="BAR", help="print other chords for this bar")
    add("--live", action="store_true", help="what the bridge plays on a first hearing")
    add("--follow", action="store_true", help="with --live: the band keeps time with the melody, as with a player")
    add("--loop", action="store_true", help="from bar 1 and with no ending, as the bridge plays a loop")
    add("--plot", action="store_true", help="also draw a piano roll, as NAME.png")
    add("--audio", action="store_true", help="also render NAME.wav")
    add("--soundfont", type=Path, metavar="FILE", help="for --audio, in place of our own samples")
    add_shared_options(parser, "arrange this many bars; with no FILE, from the style alone", "in place of the file's")
    run_command(parser, _arrange_all)


def _arrange_all(options: argparse.Namespace) -> int:
    sources = list(dict.fromkeys(options.files))
    if options.song and not is_song(options.song):
        raise UserError(f"--song needs a name that ends in {SUFFIX}")
    if options.song and (len(sources) > 1 or options.live):
        raise UserError("--song holds one song, so it goes with neither several inputs nor --live")
    if options.follow and (not options.live or options.beats == "file"):
        raise UserError("--follow goes with --live, and keeps the player's beats, not the file's")
    arranger = Arranger(options.model, options.device, cache(partial(complain, NAME)))  # each notice once
    changes = chosen_changes(options, arranger.library)
    asked = Options(
        changes,
        options.track,
        options.chord_track,
        dict(options.keep),
        options.bars,
        options.loop,
        options.tempo,
        options.metre,
        options.beats,
        options.pickup,
        options.played_at,
    )
    if options.song and not sources and not options.bars and (options.song.exists() or not asked.bars_of_chords):
        sources = [options.song]
    if not sources and not ((options.bars or asked.bars_of_chords) and options.out and not options.live):
        raise UserError("give a MIDI file; or -o, with --bars or --chords, for a band without a melody")
    if options.plot:
        require("plot", "matplotlib")
    arranger.prepare(asked.settings)
    arranger.model.load("harmony", "rhythm", "detail", "decode")
    targets = Targets(sources, options.out, [".png"] * options.plot + [".wav"] * options.audio)
    failures = 0
    for source in sources or [None]:
        try:
            with owned(options.song) if options.song else nullcontext():
                _arrange(arranger, asked, source, targets, options)
        except (UserError, ControlError, OSError) as error:
            complain(NAME, error)
            failures += 1
    return min(failures, 1)


def _arrange(
    arranger: Arranger, asked: Options, source: Path | None, targets: Targets, options: argparse.Namespace
) -> None:
    if source and is_song(source) and options.live:
        raise UserError(f"{source} is a song, which has been heard already; --live takes a MIDI file")
    performance = None
    if source and options.follow:
        from hcdmg.bridge.app.followed import followed_song

        song, request, performance = followed_song(arranger, source, asked)
    else:
        song, request = arranger.song_for(source, asked, options.song)
    paths = targets.claim(source)
    if request and options.live:
        from hcdmg.bridge.app.rehearsal import first_pass
        from hcdmg.bridge.planning.planner import Planner

        piece = first_pass(Planner(arranger), request, song, options.bars, performance)
    else:
        piece = arranger.fill(song)
    if options.song:
        save_song(song.history, options.song, arranger.library)
    write_whole(target := paths[".mid"], stamped(dump_midi(piece)))
    choice = f", melody from {request.choice}" if request and request.choice else ""
    say(f"{source or 'No melody'} -> {target}{choice}")
    if request and request.bars_found:
        say(f"  {request.bars_found}")
    if request and request.runners_up:
        say(f"  The melody may also be track {' or '.join(request.runners_up)}; choose with --track N")
    for line in chart_lines(song.now, piece):
        say(f"  {line}")
    if options.suggest:
        names = arranger.suggest_in(song, options.suggest)
        say(f"  Other chords for bar {options.suggest}: {' '.join(names)}")
    if options.plot:
        from hcdmg.engine.previews import draw_piano_roll

        draw_piano_roll(piece, paths[".png"])
    if options.audio:
        from hcdmg.bridge.sound.render import render_audio

        render_audio(target, paths[".wav"], options.soundfont)
