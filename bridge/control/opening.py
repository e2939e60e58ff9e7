"""Taking up another song: the melody of a MIDI file, or one that was saved."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hcdmg.bridge.control.commands import Action, Command
from hcdmg.bridge.control.editing import Editing
from hcdmg.bridge.planning.jobs import Answer, Failure, ReadFile, Reading, TakePresets
from hcdmg.bridge.playing.session import Session
from hcdmg.bridge.storage.autosave import Autosave
from hcdmg.engine.song.history import History
from hcdmg.presets import ControlError


class Opening:
    def __init__(self, session: Session, autosave: Autosave, post: Callable[[Callable[[], None]], None]) -> None:
        """`post` has a function called on the session's thread."""
        self._session, self._editing, self._autosave, self._post = session, Editing(session), autosave, post
        self.is_busy = False
        self.actions: dict[str, Action] = {"open": self._open, "reopen": self._reopen}

    def _check_turn(self) -> None:
        if self.is_busy:
            raise ControlError("another file is being opened")

    def _open(self, command: Command) -> None:
        """The style goes on to the new song. The old one's key and locks would not fit it."""
        self._check_turn()
        (file,), session = command.values, self._session
        settings = replace(session.song.now.settings_at(0).with_parts(lock=False), key=None)
        session.submit(ReadFile(file, settings, session.setup.bars), partial(self._read, command))
        self.is_busy = True

    def _read(self, command: Command, answer: Answer) -> None:
        self.is_busy = False
        if isinstance(answer, Failure):
            command.refuse(answer.cause)
        elif isinstance(answer, Reading):
            self._editing.begin(answer.version)
            command.reply("opened", answer)

    def _reopen(self, command: Command) -> None:
        self._check_turn()
        self._autosave.reopen(command.values[0], lambda found: self._post(partial(self._reopened, command, found)))
        self.is_busy = True

    def _reopened(self, command: Command, found: History | str) -> None:
        def resume(_: Answer) -> None:
            self.is_busy = False
            if isinstance(found, str):
                command.refuse(found)
            else:
                self._editing.resume(found)

        self._session.submit(TakePresets(dict(self._session.library.stand_ins)), resume)
