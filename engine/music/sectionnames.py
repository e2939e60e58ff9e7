"""What musicians call the sections of a song."""

import re

NAMES = ("intro", "verse", "pre-chorus", "chorus", "bridge", "break", "solo", "outro")
UNSUNG = {"intro", "break", "solo", "outro"}
_WORDS = {
    "intro": r"intro(duction|duccion|duzione)?|vorspiel|einleitung|opening",
    "verse": r"verses?|vers[oi]?|strophe|strofa|estrofa|couplet|head|theme",
    "pre-chorus": r"pre ?(chorus|refrain|hook|coro)|build( ?up)?|lift|climb",
    "chorus": r"(post ?)?chorus|refrain|refrein|refrao|refrão|hook|drop|ritornello|estribillo|coro",
    "bridge": r"bridge|middle ?(eight)?|puente|ponte?",
    "break": r"break(down)?|interlude|interludio|zwischenspiel|link|turnaround|vamp",
    "solo": r"(\w+ )?solo|instrumental",
    "outro": r"outro|coda|ending|tag|fade ?(out)?|finale|schluss",
}
_ORDINAL = r"\d+(st|nd|rd|th)?|first|second|third|fourth|last|final|half|double|repeat|reprise"
_COUNT = r"\d+[a-d]?|[a-d]|i{1,3}|iv|one|two|three|four|x ?\d|\d ?x|repeat|reprise"
_NAMED = {name: re.compile(rf"(({_ORDINAL}) )*({words}) ?(({_COUNT}) ?)*") for name, words in _WORDS.items()}
_LETTER = re.compile(r"((section|part|letter) )?(?P<letter>[a-h])( ?[1-3])?( section| part)?")
_REMARK = re.compile(r"(?<=\w)\s*(\(.*\)|:.*)")
LONGEST_NAME = 40


def section_kind(text: str) -> str:
    """One of NAMES for "Verse 2", "[Chorus]" or "Middle 8", the capital of a rehearsal letter, and else ""."""
    text = _REMARK.sub("", text.lower())
    words = " ".join(re.findall(r"[^\W_]+", text))
    if len(words) > LONGEST_NAME:
        return ""
    if (letter := _LETTER.fullmatch(words)) and not re.search(r"[#♯♭+°/]|-$", text):  # those signs make it a chord
        return letter["letter"].upper()
    return next((name for name, pattern in _NAMED.items() if pattern.fullmatch(words)), "")


def names_a_section(text: str) -> bool:
    """A bare letter does, though it may be meant as a chord: only the file's other markers can tell."""
    return bool(section_kind(text))
