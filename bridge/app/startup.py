"""What the command line asks of the song, once the bridge runs."""

import argparse
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from hcdmg.bridge.app.server import Bridge
from hcdmg.bridge.control.commands import Command, Surface
from hcdmg.bridge.planning.jobs import MelodyFile
from hcdmg.engine.errors import UserError
from hcdmg.engine.music.midifile import read_midi
from hcdmg.engine.song.changes import Change, apply_changes, split_at_section
from hcdmg.presets.controls import CONTROLS, FILE_CONTROLS
from hcdmg.presets.settings import STYLE_CONTROLS


def melody_file(options: argparse.Namespace, changes: Sequence[Change]) -> MelodyFile:
    try:
        piece = read_midi(options.file)
    except UserError as error:
        raise UserError(f"{options.file} {error}") from error
    choices = {name: getattr(options, name) for name in ("track", "metre", "beats", "pickup", "played_at")}
    return MelodyFile(options.file.stem, piece, choices, changes)


class CommandLine(Surface):
    selection = None

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self.failure = ""  # why its file could not be taken, which ends the bridge

    def start(self, file: MelodyFile | None, metre: str | None, changes: Sequence[Change]) -> None:
        song, (whole_song, in_sections) = self._bridge.session.song, split_at_section(changes)
        if file:  # it brings its changes with it, but a mute is no part of a song
            song.mute_for_now([name for name, value in whole_song if name.endswith("/mute") and value])
            self._bridge.dispatch(Command(perf_counter(), FILE_CONTROLS["open"], (file,), self))
            return
        if metre:
            self.send("metre", metre)
        styles = [change for change in whole_song if change[0] in (*STYLE_CONTROLS, "like")]
        apply_changes(song, [*(own for own in whole_song if own not in styles), *in_sections])
        for name, value in styles:  # as commands, so that a download does not hold up the start
            self.send(name, value)

    def send(self, name: str, value: Any) -> None:
        values = CONTROLS[name].read(value if isinstance(value, tuple) else (value,))
        self._bridge.dispatch(Command(perf_counter(), CONTROLS[name], values, self))

    def reply(self, sender: str, name: str, *values: Any) -> None:
        if name != "opened":
            self._bridge.view.say(*values)
            return
        (reading,) = values
        if tracks := " and ".join(str(number + 1) for number in reading.melody_tracks):
            self._bridge.view.say(f"The melody is in track {tracks}")
        if reading.bars_found:
            self._bridge.view.say(reading.bars_found)

    def refuse(self, command: Command, cause: str) -> None:
        if command.control.name == "open":
            self.failure = cause
            self._bridge.quit()
        else:
            super().refuse(command, cause)
