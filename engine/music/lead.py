"""Which tracks carry the melody: the picker's odds, weighed with what else the file shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hcdmg.engine.music.events import TEXT
from hcdmg.engine.music.joining import are_one_part
from hcdmg.engine.music.notes import EARLY, Array, in_order, mean, polyphony
from hcdmg.engine.music.ornaments import LOW_SWITCHES, key_switches
from hcdmg.engine.music.picker import MelodyPicker, is_called_melody, named_melodies
from hcdmg.engine.music.piece import Piece, Track

# Log odds. "Melody" settles it, while "Vocals" is often a choir.
CALLED_MELODY, CALLED_VOICE, SECOND_OF_NAME, SINGS_LYRICS = 100.0, 6.0, -3.0, 12.0
# Nearly every tune reaches these. A track loses SHORTFALL times the log of the share that it reaches of each.
USUAL_COVERAGE, USUAL_PITCH_CLASSES, USUAL_ONSETS_A_BAR, SHORTFALL = 0.6, 5, 3, 3.0
FEWEST_SYLLABLES = 16
MOSTLY = 0.7
# A track takes turns with the melody only within these: bars, semitones, and log odds behind it.
MOST_SHARED_BARS, FURTHEST_REGISTER, PARTNER_MARGIN = 0.25, 15, 3.0
CONTENDERS, MOST_PARTNERS = 3, 16
SURE, WORTH_NAMING = 0.8, 0.05
_SWITCHES = re.compile(r"\bks\b|switch|artic")


@dataclass(frozen=True, eq=False)
class Lead:
    tracks: list[Track]  # they take turns at the melody
    runners_up: list[Track]  # none if the choice is clear


def find_lead(piece: Piece, tracks: Sequence[Track], picker: MelodyPicker) -> Lead | None:
    """The melody among `tracks`, or None if they hold only drums and key switches."""
    pitched = [track for track in tracks if not track.is_drum and not _only_switches(track)]
    originals = {replace(track, notes=track.notes[~key_switches(track.notes)]): track for track in pitched}
    heard = [track for track in originals if np.ptp(track.notes["pitch"])] or list(originals)  # no drones
    if len(heard) <= 1:
        return Lead([originals[heard[0]]], []) if heard else None
    odds = dict(zip(heard, picker.scores(heard) + _name_odds(heard), strict=True))
    played = _bars(np.concatenate([track.notes for track in heard]))
    syllables = _syllables(piece)
    parts: list[list[Track]] = []
    free = sorted(heard, key=lambda track: -odds[track])
    while free and len(parts) < CONTENDERS:
        parts.append(part := _with_partners(free, odds, syllables))
        free = [track for track in free if track not in part]
    parts += [[track] for track in free]
    scores = np.array([odds[part[0]] + _tune_odds(_notes(part), played, syllables) for part in parts])
    chances = np.exp(scores - scores.max()) / np.exp(scores - scores.max()).sum()
    best, *others = np.argsort(-chances, kind="stable")[: CONTENDERS + 1].tolist()
    rivals = [index for index in others if chances[index] >= WORTH_NAMING and not _doubles(parts[index], parts[best])]
    unsure = chances[best] < SURE * (chances[best] + chances[rivals].sum())
    return Lead([originals[track] for track in parts[best]], [originals[parts[index][0]] for index in rivals if unsure])


def with_key_switches(melody: Track, others: Sequence[Track]) -> Track:
    """With the notes of any track that only switches the articulations of the melody's channel."""
    switches = [track for track in others if track.channel == melody.channel and _only_switches(track)]
    return replace(melody, notes=in_order(_notes([melody, *switches]))) if switches else melody


def _only_switches(track: Track) -> bool:
    """A bass may lie as low as key switches do, so then only the name tells."""
    is_named = _SWITCHES.search(track.name.lower()) and track.notes["pitch"].max() < LOW_SWITCHES
    return not track.is_drum and bool(is_named or key_switches(track.notes).all())


def _notes(tracks: Sequence[Track]) -> Array:
    return np.concatenate([track.notes for track in tracks])


def _bars(notes: Array) -> Array:
    return np.unique((notes["start"] + EARLY) // 4)


def _stem(track: Track) -> str:
    """The name without a number, or the section that the track is for."""
    return re.sub(r"verse|chorus|bridge|refrain|intro|outro|[\W\d_]", "", track.name.lower())


def _name_odds(tracks: Sequence[Track]) -> Array:
    named = [tracks[index] for index in named_melodies(tracks)]
    bonus = CALLED_MELODY if named and is_called_melody(named[0]) else CALLED_VOICE
    stems = {_stem(track) for track in named}
    return np.array([(bonus + SECOND_OF_NAME * (track not in named)) * (_stem(track) in stems) for track in tracks])


def _with_partners(tracks: Sequence[Track], odds: dict[Track, float], syllables: Array) -> list[Track]:
    """The first of `tracks`, which are sorted by their odds, and those that play the rest of its part."""
    first = tracks[0]
    alike = [track for track in tracks if (_stem(track), track.program) == (_stem(first), first.program)]
    spread = len(alike) > 1 and _stem(first) and are_one_part(alike) and not _doubles(alike[:1], alike[1:])
    part = alike if spread else [first]
    named = [tracks[index] for index in named_melodies(tracks)]
    others = [track for track in tracks if track not in part]
    bars = {track: _bars(track.notes) for track in tracks}
    is_sung = _coinciding(np.unique(first.notes["start"]), syllables) > MOSTLY
    for track in others[:MOST_PARTNERS]:
        taken = _bars(_notes(part))
        distance = abs(mean(track.notes["pitch"]) - mean(first.notes["pitch"]))
        if mean(np.isin(bars[track], taken)) > MOST_SHARED_BARS or distance > FURTHEST_REGISTER:
            continue
        beside = [other for other in others if other is not track and mean(np.isin(bars[track], bars[other])) > 0.5]
        is_section = len(bars[track]) >= len(taken) / 4
        if is_sung:
            leads = _coinciding(np.unique(track.notes["start"]), syllables) > MOSTLY
        elif first in named and (track in named or _stem(track) == _stem(first)):
            leads = True
        elif not beside:
            leads = is_section and polyphony(track.notes) < polyphony(first.notes) + 0.5
        else:
            to_beat = max(odds[first] - PARTNER_MARGIN, *(odds[other] for other in beside))
            leads = is_section and first not in named and odds[track] > to_beat
        if leads:
            part.append(track)
    return part


def _tune_odds(notes: Array, played: Array, syllables: Array) -> float:
    """Against a solo, stabs or a pad, and for a part that has a note for each syllable."""
    bars, onsets = len(_bars(notes)), np.sort(notes["start"])
    shares = (
        bars / len(played) / USUAL_COVERAGE,
        len(np.unique(notes["pitch"] % 12)) / USUAL_PITCH_CLASSES,
        len(notes) / polyphony(notes) / bars / USUAL_ONSETS_A_BAR,
        1 / np.sqrt(polyphony(notes)),
    )
    sung = min(_coinciding(syllables, onsets), _coinciding(onsets, syllables)) if len(syllables) else 0
    return float(SHORTFALL * np.log(np.minimum(shares, 1)).sum() + SINGS_LYRICS * sung**2)


def _syllables(piece: Piece) -> Array:
    """Their times. Karaoke files keep them as plain text."""
    for words in (piece.lyrics, [text for text in piece.texts if text.kind == TEXT]):
        if len(times := np.unique([word.time for word in words if word.data.strip()])) >= FEWEST_SYLLABLES:
            return times
    return np.zeros(0)


def _coinciding(times: Array, others: Array) -> float:
    """The share of `times` at which one of the sorted `others` lies."""
    return mean(np.searchsorted(others, times - EARLY) < np.searchsorted(others, times + EARLY))


def _doubles(part: Sequence[Track], other: Sequence[Track]) -> bool:
    own, others = (notes["pitch"] % 12 * 1e6 + notes["start"] for notes in (_notes(part), _notes(other)))
    return _coinciding(own, np.sort(others)) > MOSTLY
