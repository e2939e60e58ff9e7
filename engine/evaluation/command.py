"""hcdmg-eval."""

import argparse
from pathlib import Path

from hcdmg.engine.cli import command_parser, positive, require, run_command
from hcdmg.engine.errors import UserError
from hcdmg.engine.evaluation.melodies import written_melodies
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.runtime.arranger import Arranger

TASKS = """\
  papers     hcdmg and erld (the default)
  hcdmg      HCDMG++'s protocol: 4 melodies, 8 styles, 4 seeds, 16, 32 and 64 steps
  erld       ERLD-HC's measures, and its confusion matrix
  ablations  train each paper's baselines briefly on --corpus, and compare them
  prompts    whether prompts in new words move the music the right way
  seams      whether the joins between windows show
  phrases    whether phrases are found where people marked them (needs --corpus)
  copying    how much of its training songs the model repeats (needs --data)
  speed      time each feature through each interface
  sound      the sampler's latency and load (needs jackd)
  panel      how soon the panel shows an edit (needs Chromium and playwright)"""


def main() -> None:
    parser = command_parser(
        "hcdmg-eval",
        f"Measure a model. Tables are printed, and written with their plots to a folder.\n\n{TASKS}",
        ["", "speed", "prompts --melodies tunes/*.mid", "ablations --corpus corpus/ --data runs/full/data"],
    )
    add = parser.add_argument
    add("task", nargs="?", default="papers", choices=[line.split()[0] for line in TASKS.splitlines()], metavar="TASK")
    add("-o", "--out", type=Path, default=Path("runs/eval"), metavar="DIR", help="%(default)s")
    add("--melodies", nargs="+", type=Path, metavar="FILE", help="in place of the four built-in ones")
    add("--model", type=Path, metavar="DIR")
    add("--device", choices=("auto", "cpu", "cuda"), default="cpu")
    add("--corpus", type=Path, metavar="DIR", help="MIDI files, for ablations and phrases")
    add("--data", type=Path, metavar="DIR", help="the data folder of a training run on them")
    add("--steps", type=positive(int), default=700, help="training steps for each ablation (%(default)s)")
    add(
        "--bars",
        type=positive(int),
        nargs="+",
        default=(4, 16, 160, 1600),
        metavar="N",
        help="the sizes that speed times",
    )
    run_command(parser, _evaluate)


def _evaluate(options: argparse.Namespace) -> None:
    require("train", "matplotlib", "sklearn", "psutil")
    from hcdmg.engine.evaluation import erld_protocol, hcdmg_protocol, phrases, prompts, songs, speed, speed_sound

    arranger, melodies = Arranger(options.model, options.device), written_melodies()
    if options.melodies:
        requests = {str(path): arranger.request(path) for path in options.melodies}
        melodies = {name: Piece([own.melody], own.piece.metres, own.piece.tempos) for name, own in requests.items()}
    for task in ("hcdmg", "erld") if options.task == "papers" else (options.task,):
        report = Report(options.out, task)
        if task == "ablations":
            require("train", "torch")
            from hcdmg.engine.evaluation import ablations

            ablations.run(_needed(options, "corpus"), options.out / task, options.data, options.steps, melodies, report)
        elif task == "copying":
            songs.copying(arranger, _needed(options, "data") / "passages.npy", report)
        elif task == "phrases":
            phrases.run(arranger, _needed(options, "corpus"), report)
        elif task == "seams":
            songs.seams(arranger, report)
        elif task == "sound":
            for title, rows in speed_sound.sound_tables(arranger).items():
                report.table(title, rows)
        elif task == "panel":
            require("dev", "playwright")
            from hcdmg.engine.evaluation.speed_panel import panel_table

            report.table("The panel (ms)", panel_table(["--model", str(arranger.model.folder)]))
        elif task == "speed":
            speed.run(arranger, options.model, options.bars, report)
        else:
            {"hcdmg": hcdmg_protocol, "erld": erld_protocol, "prompts": prompts}[task].run(arranger, melodies, report)
    print(f"Written to {options.out}")


def _needed(options: argparse.Namespace, name: str) -> Path:
    if not getattr(options, name):
        raise UserError(f"{options.task} needs --{name}")
    return Path(getattr(options, name))
