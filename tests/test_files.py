"""Ordinary MIDI files give the band of a clean one, and bad ones a clear error."""

import random
import struct
import wave

import mido
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import run
from tunes import moved, strikes, track, triads, tune, write, write_song

from hcdmg.engine import UserError
from hcdmg.engine.music.midifile import dump_midi, parse_midi, read_midi
from hcdmg.engine.runtime.options import Options

TUNE = tune(8)
END = b"\0\xff\x2f\0"


def raw(*tracks, kind=1, ticks=480):
    header = b"MThd" + struct.pack(">IHHH", 6, kind, len(tracks), ticks)
    return header + b"".join(b"MTrk" + struct.pack(">I", len(events) + len(END)) + events + END for events in tracks)


def delta(ticks):
    return bytes(mido.midifiles.meta.encode_variable_int(ticks))


def meta(kind, data):
    return b"\0\xff" + bytes([kind, len(data)]) + data


def events(notes=TUNE, ticks=480, channel=0, running=False, velocity=None):
    """With `running`, one status byte serves all, and notes end with velocity 0."""
    content, now = b"", 0
    for index, (pitch, start, length, usual) in enumerate(notes):
        on, off = (b"", b"") if running else (bytes([0x90 + channel]), bytes([0x80 + channel]))
        content += (
            delta(round(start * ticks) - now)
            + (on if index else bytes([0x90 + channel]))
            + bytes([pitch, velocity or usual])
        )
        content += delta(round(length * ticks)) + off + bytes([pitch, 0])
        now = round((start + length) * ticks)
    return content


CONDUCTOR = meta(0x51, b"\x07\xa1\x20") + meta(0x58, b"\4\2\x18\x08")
CLEAN = raw(CONDUCTOR, meta(3, b"Melody") + events())
ORDINARY = {
    "type 0.mid": raw(CONDUCTOR + events(), kind=0),
    "coarse.mid": raw(events(ticks=24), ticks=24),
    "fine.mid": raw(events(ticks=15360), ticks=15360),
    "channel 14.mid": raw(events(channel=13)),
    "running status.mid": raw(events(running=True)),
    "UPPER.MID": CLEAN,
    "long suffix.midi": CLEAN,
    "karaoke.kar": raw(meta(1, b"@KMIDI KARAOKE FILE"), meta(5, "größer".encode("latin-1")), events()),
    "wrapped.rmi": b"RIFF" + struct.pack("<I", len(CLEAN) + 12) + b"RMIDdata" + struct.pack("<I", len(CLEAN)) + CLEAN,
    "empty conductor.mid": raw(b"", events()),
    "shift-jis name.mid": raw(meta(3, "メロディ".encode("shift_jis")) + events()),
    "utf-16 name.mid": raw(meta(3, "Mélodie".encode("utf-16")) + meta(6, b"\xff\xfe\x80") + events()),
    "impossible key.mid": raw(meta(0x59, b"\x30\xff"), events()),
    "zero tempo and metre.mid": raw(meta(0x51, bytes(3)) + meta(0x58, bytes(4)), events()),
    "data over 127.mid": raw(b"\0\xb0\x07\xc8" + b"\0\xc0\xff" + events(velocity=200)),
    "padded.mid": CLEAN + b"\x1a" * 77,
    "system exclusive.mid": raw(b"\0\xf0\x05\x7e\x7f\x09\x01\xf7" + events()),
    "program change midway.mid": raw(events(TUNE[:9]) + b"\0\xc0\x28" + events(moved(TUNE[9:], 0, -TUNE[9][1]))),
    "déjà vu, take 2.mid": CLEAN,
}
BAD = {
    "is empty": b"",
    "is not a MIDI file": b"<html>Not found</html>",
    "is cut short": CLEAN[:-20],
    "has only drums": raw(events(channel=9)),
    "has no melody notes": raw(CONDUCTOR),
    "SMPTE": raw(events(), ticks=0xE728),
    "longer than the limit": raw(events() + delta(2**28 - 1) + b"\x90\x3c\x40\x10\x80\x3c\x00"),
    "longer than the limit of": raw(events() + delta(14 * 10**16) + b"\x90\x3c\x40\x10\x80\x3c\x00"),
    "is damaged": raw(b"\0\x3c\x40"),
    "limit of 1,024 tracks": raw(*[events(TUNE[:1])] * 1025),
    "too many controller changes": raw(b"\0\xb0\1\1" * 30_000, *[events(TUNE[:1])] * 1000),
    "larger than the limit": CLEAN + bytes(17 * 2**20),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_gets_the_band_of_a_clean_one(arranger, tmp_path, name):
    (tmp_path / name).write_bytes(ORDINARY[name])
    arranger.arrange_file(tmp_path / name, tmp_path / "out.mid", humanize=0)
    assert strikes(read_midi(tmp_path / "out.mid")) == strikes(arranger.arrange(parse_midi(CLEAN), humanize=0))


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(arranger, tmp_path, cause):
    (tmp_path / "bad.mid").write_bytes(BAD[cause])
    with pytest.raises(UserError, match=rf"bad\.mid .*{cause}"):
        arranger.arrange(tmp_path / "bad.mid")


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN) - 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_file_with_wrong_bytes_is_arranged_or_refused(arranger, changes):
    content = bytearray(CLEAN)
    for position, value in changes:
        content[position] = value
    try:
        piece = arranger.arrange(parse_midi(bytes(content)), bars=4)
    except UserError:
        return
    assert strikes(parse_midi(dump_midi(piece)) if all(len(own.notes) for own in piece.tracks) else piece)


def test_the_output_has_five_named_tracks_on_their_channels(arranger, tmp_path):
    arranger.arrange_file(TUNE, tmp_path / "out.mid")
    file = mido.MidiFile(tmp_path / "out.mid")
    channels = {own.name: {message.channel + 1 for message in own if message.type == "note_on"} for own in file.tracks}
    assert list(channels.items()) == [("Melody", {1}), ("Drums", {10}), ("Bass", {2}), ("Chords", {3}), ("Pad", {4})]
    assert file.type == 1
    assert any(message.type == "marker" for message in file.tracks[0])
    written = read_midi(tmp_path / "out.mid").track("Melody").notes
    assert written[["pitch", "start", "length", "velocity"]].tolist() == TUNE


def test_tempo_and_metre_changes_keep_the_band_on_the_bars(arranger, tmp_path):
    changes = [(8, mido.MetaMessage("time_signature", numerator=3)), (20, mido.MetaMessage("set_tempo", tempo=600_000))]
    melody = [*tune(2), *moved(tune(8, 1, beats=3), 0, 8)]
    piece = arranger.arrange(write(tmp_path / "in.mid", track(melody, extra=changes)), humanize=0)
    assert ([(time, str(metre)) for time, metre in piece.metres], piece.tempos) == (
        [(0, "4/4"), (8, "3/4")],
        [(0, 120), (20, 100)],
    )
    on_bar_lines = [(time - 8) % 3 == 0 for time, _ in piece.markers if time >= 8]
    assert sum(on_bar_lines) > 0.7 * len(on_bar_lines)


def test_the_melody_is_found_by_name_else_by_its_notes_and_can_be_chosen(arranger, tmp_path):
    song = mido.MidiFile(write_song(tmp_path / "song.mid", 1))
    song.tracks.reverse()
    song.save(tmp_path / "named.mid")
    song.tracks[-1].name = "Flute"
    song.save(tmp_path / "unnamed.mid")
    assert [arranger.request(tmp_path / name).choice for name in ("named.mid", "unnamed.mid")] == [
        "track 4 (Melody)",
        "track 4 (Flute)",
    ]
    assert [arranger.request(tmp_path / "named.mid", Options(track=wanted)).melody.name for wanted in ("bass", 2)] == [
        "Bass",
        "Keys",
    ]
    with pytest.raises(UserError, match=r"its tracks are: 1 \(Kit\)"):
        arranger.request(tmp_path / "named.mid", Options(track="oboe"))


def test_a_melody_played_by_hand_gets_nearly_the_harmony_of_its_twin(arranger):
    choose, same = random.Random(0), []
    for seed in range(12):
        exact = tune(8, seed)
        loose = [
            (p, max(s + choose.gauss(0, 0.04), 0), n * choose.uniform(0.8, 1.1), choose.randint(50, 110))
            for p, s, n, _ in exact
        ]
        one, other = (dict(arranger.arrange(notes, bars=8, loop=True).markers) for notes in (exact, loose))
        same += [
            one[max(t for t in one if t <= beat)] == other[max(t for t in other if t <= beat)] for beat in range(32)
        ]
    assert sum(same) > 0.8 * len(same)


def test_a_batch_goes_on_after_a_bad_file_and_spares_its_inputs(tmp_path):
    files = [tmp_path / name for name in ("a/tune.mid", "bad.mid", "b/tune.mid")]
    for path, content in zip(files, (CLEAN, b"", CLEAN), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    result = run("hcdmg-arrange", *files, "-o", tmp_path / "out")
    assert (result.returncode, result.stderr) == (1, f"hcdmg-arrange: {files[1]} is empty\n")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["tune-2.mid", "tune.mid"]
    result = run("hcdmg-arrange", files[0], "-o", tmp_path / "a")
    assert "never written over" in result.stderr
    assert files[0].read_bytes() == CLEAN


def test_the_command_draws_sounds_and_follows_a_chord_track(tmp_path):
    source = write(tmp_path / "sheet.mid", track(TUNE, "Tune"), track(moved(triads(8), 1), "Symbols", 1))
    result = run("hcdmg-arrange", source, "--chord-track", "symbols", "--plot", "--audio", "--pad-mute")
    assert result.returncode == 0, result.stderr
    output = mido.MidiFile(tmp_path / "sheet.band.mid")
    assert next(message.text for message in output if message.type == "marker") == "Db"
    assert not any(message.type == "note_on" for message in output.tracks[4])
    assert (tmp_path / "sheet.band.png").read_bytes().startswith(b"\x89PNG")
    with wave.open(str(tmp_path / "sheet.band.wav")) as sound:
        assert sound.getnframes() > 16 * sound.getframerate()
        assert len(set(sound.readframes(200_000))) > 100


def test_the_melody_keeps_its_pedal_and_bends(arranger, tmp_path):
    moves = [(1, mido.Message("control_change", control=64, value=127)), (2, mido.Message("pitchwheel", pitch=-900))]
    moves.append((3.5, mido.Message("control_change", control=64, value=0)))
    arranger.arrange_file(
        write(tmp_path / "in.mid", track(TUNE, ticks=96, extra=moves), ticks=96), tmp_path / "out.mid"
    )
    written = [
        each.copy(time=0)
        for each in mido.MidiFile(tmp_path / "out.mid")
        if each.type in ("control_change", "pitchwheel")
    ]
    assert written == [message for _, message in moves]
    assert (
        read_midi(tmp_path / "out.mid").tracks[0].notes.tolist()
        == read_midi(tmp_path / "in.mid").tracks[0].notes.tolist()
    )
