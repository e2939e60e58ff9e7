"""Chord symbols as a lead sheet has them: one of the networks' chords, with an extension and a bass note."""

import re
from typing import NamedTuple

import numpy as np

from hcdmg.engine.music.chords import NO_CHORD, QUALITIES
from hcdmg.engine.music.notes import Array


class Extension(NamedTuple):
    plain: str  # the nearest quality that the networks know
    added: int  # semitones above the root
    dropped: int | None = None
    also: int | None = None  # a second added tone


# Songs store a place in this table, counted from 1, so new entries go last.
EXTENSIONS = {
    "6": Extension("", 9),
    "m6": Extension("m", 9),
    "sus2": Extension("sus4", 2, dropped=5),
    "dim7": Extension("dim", 9),
    "add9": Extension("", 2),
    "9": Extension("7", 2),
    "madd9": Extension("m", 2),
    "m9": Extension("m7", 2),
    "maj9": Extension("maj7", 2),
    "7sus4": Extension("sus4", 10),
    "5": Extension("", 0, dropped=4),
    "add11": Extension("", 5),
    "6add9": Extension("", 9, also=2),
    "m6add9": Extension("m", 9, also=2),
    "mmaj7": Extension("m", 11),
    "7b5": Extension("7", 6, dropped=7),
    "7#5": Extension("aug", 10),
    "7b9": Extension("7", 1),
    "7#9": Extension("7", 3),
    "7#11": Extension("7", 6),
    "7b13": Extension("7", 8),
    "7alt": Extension("aug", 10, also=3),
    "7sus2": Extension("sus4", 2, dropped=5, also=10),
    "9sus4": Extension("sus4", 10, also=2),
    "11": Extension("sus4", 10, also=2),
    "13": Extension("7", 9),
    "13sus4": Extension("sus4", 10, also=9),
    "m11": Extension("m7", 5),
    "m13": Extension("m7", 9),
    "maj7#11": Extension("maj7", 6),
    "maj13": Extension("maj7", 9),
}
TACET = 255  # in place of an extension: the pitched parts rest, whatever the chord
INTERVALS = QUALITIES | {
    name: tuple(sorted({*QUALITIES[plain], added, also or added} - {dropped}))
    for name, (plain, added, dropped, also) in EXTENSIONS.items()
}
# `slash` is the bass note's interval above the root. Zero in both of the last columns leaves the plain chord.
SYMBOL = np.dtype([("chord", "i1"), ("extension", "u1"), ("slash", "u1")])
COLUMNS = list(SYMBOL.names or ())
LETTERS = "FCGDAEB"  # the line of fifths, on which C is 0
_NAME = re.compile(rf"([A-G][#b]?)({'|'.join(INTERVALS)})(?:/([A-G][#b]?))?")


class Symbol(NamedTuple):
    chord: int = NO_CHORD
    extension: int = 0
    slash: int = 0

    @classmethod
    def of(cls, root: int, quality: str, bass: int) -> Symbol:
        extension = list(EXTENSIONS).index(quality) + 1 if quality in EXTENSIONS else 0
        plain = EXTENSIONS[quality].plain if extension else quality
        return cls(12 * list(QUALITIES).index(plain) + root, extension, (bass - root) % 12)

    @classmethod
    def parse(cls, name: str) -> Symbol | None:
        if not (found := _NAME.fullmatch(name)):
            return None
        return cls.of(_pitch_class(found[1]), found[2], _pitch_class(found[3] or found[1]))

    @property
    def quality(self) -> str:
        return list(EXTENSIONS)[self.extension - 1] if self.extension else list(QUALITIES)[self.chord // 12]

    def name(self, sharps: int) -> str:
        """Spelled for a key with that many sharps, or flats if negative."""
        if self.extension == TACET:
            return "N.C."
        intervals = INTERVALS[self.quality]
        # Outside the key, major chords stand on lowered degrees (Ab in C), and diminished on raised ones (G#dim).
        flattest = sharps + (-1 if 6 in intervals else -3 if 3 in intervals else -5)
        root = _fifths(self.chord % 12, flattest)
        root = root if -1 <= root - sharps <= 5 else _simplest(root)
        if not self.slash:
            return _note_name(root) + self.quality
        bass = root + _fifths(self.slash, -3 if 8 in intervals else -6 if 6 in intervals else -5)
        return f"{_note_name(root)}{self.quality}/{_note_name(bass if -8 <= bass <= 12 else _simplest(bass))}"


OPEN, SILENT = Symbol(), Symbol(extension=TACET)  # the model chooses; no chord is played


def _fifths(pitch_class: int, flattest: int) -> int:
    """The pitch class's place among the twelve on the line of fifths that begin at `flattest`."""
    return (7 * pitch_class - flattest) % 12 + flattest


def _simplest(fifths: int) -> int:
    """B for Cb, and G for F double sharp."""
    return fifths + 12 * (fifths < -6) - 12 * (fifths > 10)


def _note_name(fifths: int) -> str:
    accidentals, letter = divmod(fifths + 1, 7)
    return LETTERS[letter] + "#" * accidentals + "b" * -accidentals


def _pitch_class(name: str) -> int:
    return (7 * (LETTERS.index(name[0]) - 1) + name.count("#") - name.count("b")) % 12


def symbols_of(rows: Array) -> Array:
    """A copy of the symbols in band rows."""
    return np.asarray(rows[COLUMNS].astype(SYMBOL))


def symbol_changes(symbols: Array) -> Array:
    """True on the first beat, and on each whose symbol differs from the one before."""
    return np.append(True, symbols[1:] != symbols[:-1])[: len(symbols)]


def extend_chords(band: Array, symbols: Array) -> None:
    """Give the band's chords the extensions and bass notes of the user's `symbols`, and the model's own chords none."""
    applies = (band["chord"] == symbols["chord"]) | (symbols["extension"] == TACET)
    for column in COLUMNS[1:]:
        band[column] = symbols[column] * applies


def copy_symbols(target: Array, source: Array, chosen: Array) -> None:
    for column in COLUMNS:
        np.copyto(target[column], source[column], where=chosen)
