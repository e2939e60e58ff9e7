"""Run by test_link.py in a network namespace: the bridge beside a second Link peer. Prints what it saw as JSON."""

import json
import socket
import sys
import time
from pathlib import Path

from link import Link
from processes import BridgeProcess, hanging, wait_for
from tunes import tune


class Arrivals(list):
    """Each reply, with the peer's beat and tempo as it arrived."""

    def __init__(self, peer):
        self.peer, self.beats = peer, []

    def append(self, reply):
        state = self.peer.captureAppSessionState()
        self.beats.append((state.beatAtTime(self.peer.clock().micros(), 4), state.tempo()))
        super().append(reply)


def main(takes):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Link must not reach a network"
    peer = Link(150)
    peer.startStopSyncEnabled = peer.enabled = True

    def change(action):
        state = peer.captureAppSessionState()
        action(state, peer.clock().micros())
        peer.commitAppSessionState(state)

    time.sleep(1)  # the older session's tempo holds
    bridge = BridgeProcess(Path(takes), "--link", "--style", "house", "--bars", 4)
    try:
        bridge.replies = replies = Arrivals(peer)
        bridge.send("subscribe")
        bridge.load(tune(4))
        bridge.arrangement()
        bridge.reply("tempo", 150)
        change(lambda state, now: state.setIsPlayingAndRequestBeatAtTime(True, now, 0, 4))
        bridge.reply("position", 3, 2)
        change(lambda state, now: state.setTempo(190, now))
        bridge.reply("position", 2, 2, since=len(replies))
        change(lambda state, now: state.setIsPlaying(False, now))
        bridge.said("peers are stopped.*\n(.*\n)*Saved the take")
        wait_for(lambda: not hanging(bridge.notes))
        struck = [
            own for reply, own in zip(replies, replies.beats, strict=False) if reply[0].endswith("/note") and reply[2]
        ]
        bridge.send("tempo", 240)
        bridge.send("play")
        wait_for(lambda: (state := peer.captureAppSessionState()).isPlaying() and round(state.tempo()) == 240)
        bridge.send("stop")
        wait_for(lambda: not peer.captureAppSessionState().isPlaying())
        since = len(replies)
        bridge.send("note", 60, 90)
        bridge.reply("position", 2, 3, since=since)
        late_beat = replies.beats[replies.index(("position", 2, 3), since)][0]
        print(json.dumps({"struck": struck, "started by a note": late_beat % 4, "code": bridge.stop()}))
    finally:
        bridge.process.kill()


if __name__ == "__main__":
    main(*sys.argv[1:])
