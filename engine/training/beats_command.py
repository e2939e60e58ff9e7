"""python -m hcdmg.engine.training.beats_command: fit the beat model to a folder of MIDI files."""

import argparse
import os
from functools import partial
from pathlib import Path

from hcdmg.engine.cli import command_parser, positive, require, run_command
from hcdmg.engine.errors import UserError

FEWEST_MELODIES = 100
ASIDE_ONE_IN = 12  # songs that it never learns, to choose its weights and thresholds on


def main() -> None:
    parser = command_parser(
        "python -m hcdmg.engine.training.beats_command",
        "Fit the model that finds beats and bars, and add it to a model folder.",
        ["corpus/ --out runs/full/model"],
    )
    parser.add_argument("folder", type=Path, help="MIDI files, in any sub-folders")
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="the model folder")
    parser.add_argument("--steps", type=positive(int), default=12_000, help="(%(default)s)")
    run_command(parser, _fit)


def _fit(options: argparse.Namespace) -> None:
    require("train", "torch")
    from hcdmg.engine.runtime.beatfile import write_beat_model
    from hcdmg.engine.runtime.folder import DEFAULT_MODEL, Model
    from hcdmg.engine.training.barred import barred_melodies
    from hcdmg.engine.training.beats import fit_beat_model, is_known
    from hcdmg.engine.training.corpus import find_sources
    from hcdmg.engine.training.screening import each_source

    sources = [own for own in find_sources(options.folder) if not own.held_out and own.song % ASIDE_ONE_IN]
    read = partial(barred_melodies, Model(DEFAULT_MODEL, "cpu").picker)
    by_file = each_source(read, sources, "Reading melodies", os.cpu_count() or 1)
    melodies = [melody for own in by_file for melody in own if is_known(melody)]
    if len(melodies) < FEWEST_MELODIES:
        raise UserError(
            f"{options.folder} has {len(melodies)} melodies with clear bars, and {FEWEST_MELODIES} are needed"
        )
    print(f"Wrote {write_beat_model(options.out, fit_beat_model(melodies, options.steps))}")


if __name__ == "__main__":
    main()
