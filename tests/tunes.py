"""Melodies and MIDI files of the tests' own making. A note is (pitch, start, length, velocity)."""

import random

import mido
import numpy as np

from hcdmg.engine.music.symbols import Symbol

MAJOR = (0, 2, 4, 5, 7, 9, 11)
RHYTHMS = ((1, 1, 1, 1), (1.5, 0.5, 2), (1, 0.5, 0.5, 2), (2, 1, 1), (0.5, 0.5, 1, 1, 1))


def degrees(bars, seed):
    choose = random.Random(seed)
    return [0] + [choose.choice((0, 3, 4, 5, 1)) for _ in range(bars - 1)]


def pitch_of(step, octave=5):
    return 12 * (octave + step // 7) + MAJOR[step % 7]


def tune(bars=4, seed=0, beats=4):
    """Mostly chord tones, over a random progression in C."""
    choose, notes = random.Random(seed), []
    for bar, degree in enumerate(degrees(bars, seed)):
        start = 0
        for length in choose.choice(RHYTHMS):
            if start < beats:
                step = degree + choose.choice((0, 2, 4, 0, 2, 4, 1) if start else (0, 2, 4))
                notes.append((pitch_of(step), bar * beats + start, min(length, beats - start), 90))
            start += length
    return notes


def triads(bars, seed=0):
    return [
        (pitch_of(degree + step, 4), 4 * bar, 4, 70)
        for bar, degree in enumerate(degrees(bars, seed))
        for step in (0, 2, 4)
    ]


def moved(notes, semitones=0, quarters=0):
    return [(pitch + semitones, start + quarters, length, velocity) for pitch, start, length, velocity in notes]


def track(notes, name=None, channel=0, ticks=480, program=None, extra=()):
    """`extra` holds (quarter note, message)."""
    events = [(0, 0, mido.MetaMessage("track_name", name=name))] if name else []
    if program is not None:
        events.append((0, 0, mido.Message("program_change", channel=channel, program=program)))
    events += [(round(start * ticks), 1, message) for start, message in extra]
    for pitch, start, length, velocity in notes:
        events.append(
            (round(start * ticks), 3, mido.Message("note_on", channel=channel, note=pitch, velocity=velocity))
        )
        events.append((round((start + length) * ticks), 2, mido.Message("note_off", channel=channel, note=pitch)))
    result, now = mido.MidiTrack(), 0
    for tick, _, message in sorted(events, key=lambda event: event[:2]):
        result.append(message.copy(time=tick - now))
        now = tick
    return result


def write(path, *tracks, ticks=480, kind=1):
    mido.MidiFile(type=kind, ticks_per_beat=ticks, tracks=list(tracks)).save(path)
    return path


def write_song(path, seed):
    """Sixteen bars for a whole band."""
    bass = [
        (pitch_of(degree, 3), 4 * bar + beat, 0.9, 90)
        for bar, degree in enumerate(degrees(16, seed))
        for beat in range(4)
    ]
    drums = [(key, beat, 0.1, 80 + 10 * (beat % 2)) for beat in range(64) for key in (42, 38 if beat % 2 else 36)]
    parts = track(bass, "Bass", 1, program=33), track(triads(16, seed), "Keys", 2), track(drums, "Kit", 9)
    return write(path, track(tune(16, seed), "Melody"), *parts)


def strikes(piece, start=0, end=1e9, parts=("Drums", "Bass", "Chords", "Pad")):
    """(twelfth of a quarter from `start`, part, pitch) of each note of the band that begins in the range."""
    return {
        (round((note["start"] - start) * 12), name, int(note["pitch"]))
        for name in parts
        for note in piece.track(name).notes
        if start - 0.11 <= note["start"] < end - 0.11
    }


def chords_of(piece, beats):
    times, names = zip(*piece.markers, strict=True)
    return np.array([Symbol.parse(names[index]).chord for index in np.searchsorted(times, beats, side="right") - 1])


def overlap(one, other):
    return len(one & other) / len(one | other)
