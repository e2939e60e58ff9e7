"""Key signatures: which of a file's to believe, the key that they give, and the one that chords are spelled in."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hcdmg.engine.music.chords import TONES
from hcdmg.engine.music.keys import estimate_scale, scale_of, scale_tones
from hcdmg.engine.music.notes import EARLY, Array, starting_in
from hcdmg.engine.music.piece import KeySignature

Signatures = Sequence[tuple[float, KeySignature]]
DAW_DEFAULT = KeySignature(0)
# By how large a share of the notes another scale may fit better: over a signature's whole reach, and in one passage.
LEEWAY, PASSAGE_LEEWAY = 0.02, 0.2
PASSAGE = 32  # quarter notes, or beats
EB_MINOR = 15


def believed(signatures: Signatures, notes: Array) -> list[tuple[float, KeySignature]]:
    """Those that the melody's notes do not contradict."""
    return [
        (start, signature)
        for (start, signature), (end, _) in pairwise([*signatures, (np.inf, DAW_DEFAULT)])
        if _shortfall(signature, starting_in(notes, start - EARLY, end - EARLY)) <= LEEWAY
    ]


def stated_key(signatures: Signatures, notes: Array) -> int | None:
    """The key of the whole melody, if the file gives one and the melody keeps to it."""
    if not len(notes):
        return None
    opening = [signature for time, signature in signatures if time <= notes["start"][0] + EARLY][-1:]
    later = [signature for time, signature in signatures if notes["start"][0] + EARLY < time <= notes["start"][-1]]
    if len({signature.sharps for signature in opening + later}) != 1:
        return None
    signature = (opening + later)[0]
    passages = np.split(notes, np.flatnonzero(np.diff(notes["start"] // PASSAGE)) + 1)
    modulates = any(len(own) >= 8 and _shortfall(signature, own) > PASSAGE_LEEWAY for own in passages)
    if modulates or _shortfall(signature, notes) > LEEWAY:
        return None
    # Many programs write major whatever the mode, so the last note has the last word.
    major = 7 * signature.sharps % 12
    minor, last = (major + 9) % 12, notes["pitch"][-1] % 12
    if signature == DAW_DEFAULT and last not in (major, minor):
        return None
    return 12 + minor if last == minor or (signature.minor and last != major) else major


def _shortfall(signature: KeySignature, notes: Array) -> float:
    """By what share of the notes' time the best of all scales fits better than the signature's."""
    if not len(notes):
        return 0.0
    shares = np.bincount(notes["pitch"] % 12, notes["length"].clip(0.25, 2), 12)
    shares = shares / shares.sum()
    major = 7 * signature.sharps % 12
    own = scale_tones(major)
    if signature.minor or notes["pitch"][-1] % 12 == (major + 9) % 12:
        own[(major + 8) % 12] = True  # the leading note
        own[(major + 6) % 12] = shares[(major + 8) % 12] > 0  # the sixth that is raised on the way to it
    return float(max(shares @ scale_tones(scale) for scale in range(12)) - shares @ own)


def signature_of(key: int) -> KeySignature:
    """From five flats to six sharps, as keys are commonly written."""
    sharps = (7 * int(scale_of(key)) + 5) % 12 - 5
    return KeySignature(-6 if key == EB_MINOR else sharps, key >= 12)


def implied_sharps(progression: Array, beats: Array) -> list[int]:
    """The signature that the chords imply at each of `beats`: that of them all, unless a passage lies far from it."""
    counts = np.vstack([np.zeros(12), np.cumsum(TONES[progression] * (progression >= 0)[:, None], 0)])
    around = counts[(beats + PASSAGE // 2).clip(max=len(progression))] - counts[(beats - PASSAGE // 2).clip(0)]
    overall, *local = (signature_of(scale).sharps for scale in estimate_scale(np.vstack([counts[-1], around])).tolist())
    return [overall if abs((sharps - overall + 6) % 12 - 6) <= 2 else sharps for sharps in local]
