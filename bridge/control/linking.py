"""With Link, play, stop and the tempo act on all peers."""

from hcdmg.bridge.clock.link import LinkClock
from hcdmg.bridge.control.commands import Action, Command
from hcdmg.bridge.playing.session import Session


class Linking:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.clock = clock = LinkClock(session.transport, session.setup.tempo or session.tempo)
        self.actions: dict[str, Action] = {
            "play": lambda _: clock.set_playing(True),
            "stop": lambda _: clock.set_playing(False),
            "tempo": lambda command: clock.set_tempo(*command.values),
            "tap": self._tap,
        }

    def _tap(self, command: Command) -> None:
        own = self._session.transport.own
        before = own.given_tempo
        own.tap(command.time)
        if own.given_tempo and own.given_tempo != before:
            self.clock.set_tempo(own.given_tempo)

    def advance(self) -> float:
        """Call before the session advances. Returns when to call again."""
        grid = self._session.song.now.grid
        first_bar, second_bar = grid.bar_start(1), grid.bar_start(2) - grid.bar_start(1)
        return self.clock.watch(max(first_bar, second_bar), first_bar)
