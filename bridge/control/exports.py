"""The whole arrangement, written to a file or sent to whoever asks, as soon as it is up to date."""

from functools import partial
from pathlib import Path

from hcdmg.bridge.control.commands import Action, Command
from hcdmg.bridge.playing.session import Session
from hcdmg.bridge.storage.storage import Storage
from hcdmg.engine.music.piece import Piece
from hcdmg.engine.song.notes import song_piece
from hcdmg.engine.song.song import Song
from hcdmg.presets import PARTS, ControlError

PAUSE = 0.25  # seconds between answers
MOST_SAVES = 1000
NOTES_A_MESSAGE = 256


class Exports:
    def __init__(self, session: Session, storage: Storage) -> None:
        self._session, self._storage = session, storage
        self._waiting: dict[object, Command] = {}
        self._next_answer = 0.0
        self._saves, self._saved_revision, self._saved_path = 0, -1, Path()
        self.actions: dict[str, Action] = dict.fromkeys(("arrange", "save", "download"), self._ask)

    def _ask(self, command: Command) -> None:
        """One asker is answered once."""
        if command.control.name != "arrange" and not self._session.song.now.bars:
            raise ControlError("there is no melody to save yet")
        if command.control.name == "save" and self._saves >= MOST_SAVES:
            raise ControlError(f"{MOST_SAVES} arrangements have been saved; restart the bridge to save more")
        self._waiting[command.control.name, command.surface, command.sender] = command

    def advance(self, now: float) -> None:
        session = self._session
        if not self._waiting or now < self._next_answer or not session.arranging.finished:
            return
        self._next_answer, song = now + PAUSE, session.song.copy(with_history=False)
        transport = session.transport
        overrules_map = transport.own.given_tempo and not transport.has_master
        if transport.tempo and (overrules_map or len(song.now.sheet.tempos) <= 1):
            song.set_tempo(transport.tempo)
        waiting, self._waiting = self._waiting, {}
        for asker, command in waiting.items():
            if session.arranging.failure:
                command.refuse(f"some bars could not be arranged: {session.arranging.failure}")
            self._storage.writer.submit(
                asker, "arrangement", partial(self._answer, command, song, session.song.revision)
            )

    def _answer(self, command: Command, song: Song, revision: int) -> None:
        """On the writer's thread, since a long song takes a while."""
        if command.control.name == "arrange":
            _send(command, song_piece(song, self._session.library))
            return
        if command.control.name == "download":
            command.reply("song", song)
            return
        if revision != self._saved_revision or not self._saved_path.is_file():
            self._saved_path = self._storage.archive.write_piece("arrangement", song_piece(song, self._session.library))
            self._saves, self._saved_revision = self._saves + 1, revision
        command.reply("saved", str(self._saved_path))


def _send(command: Command, piece: Piece) -> None:
    for part, track in zip(PARTS, piece.tracks[1:], strict=True):
        for first in range(0, len(track.notes), NOTES_A_MESSAGE):
            notes = track.notes[first : first + NOTES_A_MESSAGE][["pitch", "start", "length", "velocity"]]
            command.reply(f"{part}/notes", *(value for note in notes.tolist() for value in note))
    command.reply("arranged", sum(len(track.notes) for track in piece.tracks[1:]))
