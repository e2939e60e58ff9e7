"""A planner that is late or that fails, and callbacks that fail."""

import queue
import time
from contextlib import ExitStack

import pytest
from studio import Studio
from tunes import strikes, tune

from hcdmg.bridge.app.server import Bridge, Site
from hcdmg.bridge.midi.ports import DEFAULT_CHANNELS, Routing
from hcdmg.bridge.planning.jobs import Arrange, Failure, Follow, ReadStyle
from hcdmg.bridge.planning.planner import Planner
from hcdmg.bridge.planning.process import PlannerProcess
from hcdmg.bridge.playing.session import Setup
from hcdmg.engine.runtime.options import Options
from hcdmg.engine.song.song import Song
from hcdmg.engine.song.stretch import Plan, stretch_from

TUNE = tune(8)


class Late(Studio):
    """Each kind of job has its own queue, as in the planner's process."""

    def __init__(self, arranger, seconds):
        super().__init__(arranger)
        self.seconds, self.due, self.free_at, self.most_waiting = seconds, [], {}, 0

    def settle(self, time):
        self._due = self.session.advance(time)
        while self.jobs or (self.due and self.due[0][0] <= time):
            for job, callback in self.jobs:
                done = self.free_at[type(job)] = max(self.free_at.get(type(job), 0), time) + self.seconds[type(job)]
                self.due = sorted([*self.due, (done, job, callback)], key=lambda entry: entry[0])
            self.jobs.clear()
            self.most_waiting = max(self.most_waiting, len(self.due))
            if self.due[0][0] <= time:
                _, job, callback = self.due.pop(0)
                callback(self.planner.answer(job))
                self._due = self.session.advance(time)
        self._due = min([self._due, *(entry[0] for entry in self.due[:1])])


@pytest.mark.parametrize(("live", "window"), [(0.01, 1.5), (0.1, 0.3), (0.7, 0.7)])
def test_with_a_late_planner_the_band_follows_and_then_plays_the_arrangement(arranger, live, window):
    studio = Late(arranger, {Follow: live, Arrange: window})
    studio.start()
    first = studio.roll(TUNE, 0, 32)
    assert {twelfths // 48 for twelfths, part, _ in first if part == "Bass"} >= set(range(1, 8))
    assert studio.loop(TUNE, 2, 0, 32)[1] == strikes(arranger.arrange(TUNE, loop=True, humanize=0))
    studio.stop()
    assert (studio.most_waiting, studio.sounding, studio.reports) == (2, set(), [])


def test_a_live_job_is_answered_before_a_whole_window_that_was_asked_for_first(arranger):
    def stretch(steps):
        return stretch_from(arranger.song_for(tune(16), Options([("steps", steps)], loop=True))[0].now, 0)

    posted, answers = queue.SimpleQueue(), []
    planner = PlannerProcess(None, "cpu", {}, posted.put, pytest.fail)
    try:
        planner.submit(Arrange(stretch(256)), lambda answer: answers.append(("window", type(answer))))
        time.sleep(0.02)
        planner.submit(Follow(stretch(None), 60, False), lambda answer: answers.append(("live", type(answer))))
        for _ in range(2):
            posted.get(timeout=60)()
    finally:
        planner.close()
    assert answers == [("live", Plan), ("window", Plan)]


class Failing(Planner):
    def __init__(self, arranger, fails):
        super().__init__(arranger)
        self.fails = fails

    def _work_on(self, job):
        if self.fails(job):
            raise RuntimeError("out of luck")
        return super()._work_on(job)


def test_bars_that_cannot_be_arranged_hold_up_no_others_and_are_tried_again(studio, arranger):
    studio.planner = Failing(arranger, lambda job: job.stretch.settings.style == "jazz")
    studio.control("section", 1, 4)
    studio.control("style", "jazz")
    studio.load(TUNE)
    studio.wait(5)
    assert [bool(strikes(studio.piece, top, top + 16)) for top in (0, 16)] == [False, True]
    assert ["out of luck" in report for report in studio.reports] == [True]
    studio.planner = Planner(arranger)
    studio.wait(3)
    assert strikes(studio.piece, 0, 16)


def test_a_live_job_and_a_fill_that_fail_are_reported(studio, arranger):
    studio.planner = Failing(arranger, lambda job: isinstance(job, Follow) or job.stretch.cue)
    studio.start()
    studio.roll(TUNE, 0, 14)
    assert "out of luck" in studio.state
    studio.loop(TUNE, 1, 0, 5)
    studio.control("fill")
    assert ["out of luck" in report for report in studio.reports] == [True, True]


def test_a_text_encoder_that_fails_changes_nothing_and_blocks_no_later_style(studio, arranger):
    studio.planner = Failing(arranger, lambda job: isinstance(job, ReadStyle) and "fails" in job.settings.prompt)
    studio.control("prompt", "this fails")
    assert (studio.settings.prompt, "out of luck" in studio.reports[0]) == ("", True)
    studio.control("prompt", "no drums")
    assert studio.settings.prompt == "no drums"
    assert isinstance(Planner(arranger).answer(ReadStyle(None)), Failure)


def test_a_callback_that_fails_is_reported_and_the_bridge_goes_on(arranger, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("JACK_DEFAULT_SERVER", "hcdmg-none")
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("sys.setswitchinterval", lambda _: None)
    later = []
    with ExitStack() as stack:
        routing = Routing(None, None, {}, DEFAULT_CHANNELS, True)
        bridge = Bridge(stack, Song(), Setup(), routing, Site(tmp_path, device="cpu"), arranger.library)
        for work in (lambda: 1 / 0, lambda: later.append("ran"), bridge.quit):
            bridge.post(work)
        bridge.run()
    assert later == ["ran"]
    assert "ZeroDivisionError" in capsys.readouterr().out
