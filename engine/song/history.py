"""The versions that a song has had."""

import uuid
from dataclasses import dataclass, replace

from hcdmg.engine.song.version import Version
from hcdmg.presets import ControlError

MOST_STEPS, MOST_BEATS = 100, 80_000  # a very long song has fewer steps


@dataclass(frozen=True, eq=False)
class History:
    """In `past` and in `future`, the version nearest to `now` is the last."""

    now: Version
    past: tuple[Version, ...] = ()
    future: tuple[Version, ...] = ()

    def then(self, version: Version) -> History:
        """What was undone stays within reach of redo, since a pass that nobody meant may come at any time."""
        past, future = [*self.past, self.now], list(self.future)
        beats = sum(len(each.beats) for each in past + future)
        while len(past + future) > MOST_STEPS or (beats > MOST_BEATS and len(past + future) > 1):
            beats -= len((past if len(past) > len(future) else future).pop(0).beats)
        return History(version, tuple(past), tuple(future))

    def undone(self) -> History:
        if not self.past:
            raise ControlError("there is nothing to undo")
        return History(self.past[-1], self.past[:-1], (*self.future, self.now))

    def redone(self) -> History:
        if not self.future:
            raise ControlError("there is nothing to redo")
        return History(self.future[-1], (*self.past, self.now), self.future[:-1])

    def as_new_tune(self) -> History:
        """The same versions, as a tune that no other song or file has."""
        tune = uuid.uuid4().hex
        past, (now,), future = (
            tuple(replace(each, tune=each.tune and tune) for each in versions)
            for versions in (self.past, (self.now,), self.future)
        )
        return History(now, past, future)

    def of_this_tune(self) -> History:
        """A song's file holds nothing of the tunes that were cleared before or after it."""
        past, future = (
            tuple(each for each in versions if each.tune in ("", self.now.tune))
            for versions in (self.past, self.future)
        )
        return History(self.now, past, future)
