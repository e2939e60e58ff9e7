"""From a file's chunks to its tracks: one for each part, whatever channels and programs it uses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hcdmg.engine.errors import UserError
from hcdmg.engine.music import channels
from hcdmg.engine.music.events import CONTROL, LYRIC, NOTE_ON, PORT, PROGRAM, TRACK_NAME, Chunk, in_time
from hcdmg.engine.music.joining import are_one_part, joined, rotate_channels
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.pairing import paired_notes, pedal_lengths
from hcdmg.engine.music.piece import Track

MOST_SHARED = 0.02  # of the notes of two tracks that take turns
MOST_COPIES = 20_000_000  # each track gets its own of the messages that others send on its channel


class Port:
    """The chunks that share sixteen channels, and so set up one another's instruments."""

    def __init__(self, chunks: Sequence[Chunk], drums: dict[int, bool]) -> None:
        every = in_time(*(chunk.messages[chunk.messages["kind"] > NOTE_ON] for chunk in chunks))
        self._programs = every[every["kind"] == PROGRAM]
        self._setup = in_time(*map(_on_silent_channels, chunks))
        if len(self._setup) * len(chunks) > MOST_COPIES:
            raise UserError("has too many controller changes that several tracks share")
        self._masters = channels.mpe_masters(every)
        self._drums = drums | dict.fromkeys(self._masters, False)

    def tracks(self, chunk: Chunk) -> list[Track]:
        by_instrument = defaultdict(list)
        for channel in _played_channels(chunk.messages):
            track = self._track(chunk, channel)
            in_zone = channel in self._masters or channel in self._masters.values()
            by_instrument[self._masters.get(channel, channel) if in_zone else None, track.program].append(track)
        parts = []
        for (zone, _), tracks in by_instrument.items():
            parts += [joined(tracks)] if zone is not None else self._parts(tracks)
        return sorted(parts, key=lambda track: track.channel)

    def _parts(self, tracks: list[Track]) -> list[Track]:
        pitched = [track for track in tracks if not track.is_drum]
        # MPE that is not declared passes through channel 10 as through any other.
        undeclared = [replace(track, is_drum=False) for track in tracks if not self._drums.get(track.channel)]
        if len(undeclared) == len(tracks) > channels.DRUM_CHANNEL - 1 and rotate_channels(undeclared):
            return [joined(undeclared)]
        if len(pitched) > 1 and are_one_part(pitched):
            return [joined(pitched), *(track for track in tracks if track.is_drum)]
        return tracks

    def _track(self, chunk: Chunk, channel: int) -> Track:
        own = _on(channel, chunk.messages)
        notes, expression = paired_notes(own), self._expression(own[own["kind"] > NOTE_ON], channel)
        is_drum = self._drums.get(channel, channel == channels.DRUM_CHANNEL)
        notes["pedal"] = 0 if is_drum else pedal_lengths(notes, expression)
        changes = expression[expression["kind"] == PROGRAM]
        programs = np.append(0, changes["value"].astype(int))[np.searchsorted(changes["time"], notes["start"], "right")]
        name = b"".join(meta.data for meta in chunk.of_kind(TRACK_NAME)[-1:]).decode(errors="replace")
        program = int(np.bincount(programs).argmax())
        return Track(name.replace("\0", "").strip(), notes, program, is_drum, expression, chunk.of_kind(LYRIC), channel)

    def _expression(self, own: Array, channel: int) -> Array:
        """With what other chunks set for the channel, and without what would make the band's channels an MPE zone."""
        tables = [_on(channel, self._setup), own]
        if not any((table["kind"] == PROGRAM).any() for table in tables):
            tables.append(_on(self._masters.get(channel, channel), self._programs))
        if channel in self._masters:
            master = _on(self._masters[channel], self._setup)
            master = master[(master["kind"] == CONTROL) & ~np.isin(master["number"], channels.PARAMETER_CONTROLLERS)]
            tables[:0] = channels.MPE_BEND_RANGE, master
        expression = in_time(*tables)
        if channel in self._masters.values():
            zones = [index for index, parameter in channels.data_entries(expression) if parameter == channels.MPE_ZONE]
            return np.delete(expression, zones)
        return expression


def read_tracks(chunks: Sequence[Chunk]) -> list[Track]:
    by_port = defaultdict(list)
    for chunk in chunks:
        by_port[_port_of(chunk)].append(chunk)
    drums = channels.drum_assignments(chunks)
    ports = {port: Port(own, drums) for port, own in by_port.items()}
    runs: list[list[Track]] = []
    for chunk in chunks:
        tracks = ports[_port_of(chunk)].tracks(chunk)
        if runs and len(tracks) == 1 and _continues(runs[-1], tracks[0]):
            runs[-1] += tracks
        else:
            runs += [[track] for track in tracks]
    return [joined(run) for run in runs]


def _port_of(chunk: Chunk) -> int:
    return next((int.from_bytes(meta.data) for meta in chunk.of_kind(PORT)), 0)


def _on(channel: int, messages: Array) -> Array:
    return np.asarray(messages[messages["channel"] == channel])


def _played_channels(messages: Array) -> list[int]:
    strikes = (messages["kind"] == NOTE_ON) & (messages["value"] > 0)
    return [int(channel) for channel in np.flatnonzero(np.bincount(messages["channel"][strikes]))]


def _on_silent_channels(chunk: Chunk) -> Array:
    messages = chunk.messages[chunk.messages["kind"] > NOTE_ON]
    return np.asarray(messages[~np.isin(messages["channel"], _played_channels(chunk.messages))])


def _continues(run: list[Track], track: Track) -> bool:
    """Some programs export each clip as a track: neighbours of one name that never play together."""
    if not track.name or (run[0].name, run[0].is_drum) != (track.name, track.is_drum):
        return False
    starts = np.concatenate([earlier.notes["start"] for earlier in run])
    shared = np.isin(starts // 2, track.notes["start"] // 2).sum()
    return bool(shared <= MOST_SHARED * min(len(starts), len(track.notes)))
