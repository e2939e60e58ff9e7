"""The instruments and the genre that a text names outright."""

import re

# General MIDI programs from 0. At each place in the text the first name that matches counts.
_BASSES = {
    r"(upright|double|acoustic|string|stand-?up) bass(?! ?(drum|kick|pedal))|contrabass": 32,
    r"pick(ed)? bass": 34,
    r"fretless( bass)?": 35,
    r"slap(ped)? bass": 36,
    r"(synth|sub|moog|acid|808)[ -]?bass|808": 38,
    r"(electric|finger(ed)?) bass|bass guitar": 33,
    r"tuba|sousaphone": 58,
    r"bassoon": 70,
}
_STRUCK_OR_PLUCKED = {
    r"electric piano|e-?piano|(fender )?rhodes|wurli(tzer)?": 4,
    r"dx7( piano)?": 5,
    r"honky[ -]?tonk piano": 3,
    r"piano": 0,
    r"harpsichord": 6,
    r"clav(inet)?": 7,
    r"celest[ae]": 8,
    r"glockenspiel|bell": 9,
    r"music box": 10,
    r"vibraphone": 11,
    r"marimba": 12,
    r"xylophone": 13,
    r"dulcimer": 15,
    r"(nylon|classical|spanish)([ -]string(ed)?)? guitar|ukulele": 24,
    r"(acoustic|steel[ -]string|folk|strummed) guitar|mandolin": 25,
    r"jazz guitar": 26,
    r"(palm[ -])?muted guitar": 28,
    r"(overdrive|overdriven|crunchy?)( electric)? guitar": 29,
    r"(distorted|distortion|fuzz|heavy)( electric)? guitar|power chord": 30,
    r"(clean )?electric guitar|clean guitar": 27,
    r"pizzicato( string)?": 45,
    r"harp": 46,
    r"sitar": 104,
    r"banjo": 105,
    r"koto": 107,
    r"kalimba": 108,
    r"steel ?(drum|pan)": 114,
}
_SUSTAINING = {
    r"(church|pipe) organ": 19,
    r"rock organ": 18,
    r"hammond( organ)?|organ": 16,
    r"harmonium": 20,
    r"accordion": 21,
    r"harmonica": 22,
    r"bandoneon": 23,
    r"violin|fiddle": 40,
    r"viola": 41,
    r"cello": 42,
    r"synth string": 50,
    r"strings|string (section|ensemble|quartet|orchestra)": 48,
    r"choir": 52,
    r"muted trumpet": 59,
    r"trumpet": 56,
    r"trombone": 57,
    r"french horn": 60,
    r"synth brass": 62,
    r"brass|horn": 61,
    r"alto sax(ophone)?": 65,
    r"sax(ophone)?": 66,
    r"oboe": 68,
    r"clarinet": 71,
    r"pan ?(flute|pipe)": 75,
    r"flute": 73,
    r"(synth|warm) pad": 89,
}
# A family leaves the choice to the style.
_FAMILIES = {r"guitar": tuple(range(24, 31)), r"synth(esi[sz]er)?(?![ -]?(pop|wave))": (80, 81, 90)}
_NAMES = [
    (pattern, programs if isinstance(programs, tuple) else (programs,), parts)
    for table, parts in (
        (_BASSES, ("bass",)),
        (_STRUCK_OR_PLUCKED, ("chords", "pad")),
        (_SUSTAINING, ("pad", "chords")),
        (_FAMILIES, ("chords", "pad")),
    )
    for pattern, programs in table.items()
]
_ANY_NAME = re.compile(r"\b(?:" + "|".join(f"(?P<n{at}>{name[0]})" for at, name in enumerate(_NAMES)) + r")(?:e?s)?\b")
_GENRES = {
    **{name: name for name in ("reggaeton", "reggae", "ska", "disco", "country", "metal", "funk", "motown", "gospel")},
    **{name: name for name in ("blues", "waltz")},
    "bossa": r"bossa( ?nova)?",
    "house": r"house(?! band)",
    "synthpop": r"synth[ -]?pop",
    "trap": r"trap(?! (set|kit))",
    "hiphop": r"(?<!trap )hip[ -]?hop",
    "swing": r"(?<!more )(?<!less )(?<!some )(?<!with )(?<!of )swing(?! (feel|it|rhythm))",  # or it is an order
    "doowop": r"doo[ -]?wop|12/8",
}
_ANY_GENRE = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _GENRES.items()) + r")\b")
_REFUSAL = re.compile(r"\b(no|not|without|minus|lose|drop|sans|instead of) (\w+ ){0,2}$")


def _is_refused(name: re.Match[str]) -> bool:
    refusal = _REFUSAL.search(name.string[: name.start()])
    return bool(refusal and not re.search(r"\b(just|only|but|with|and)\b", refusal[0]))


def named_genre(text: str) -> tuple[str, set[str]]:
    """The first genre that is asked for, or the last word of a compound such as "funk metal"; and those refused."""
    names = list(_ANY_GENRE.finditer(text.lower()))
    wanted = [name for name in names if not _is_refused(name)]
    heads = [name for name in wanted if not any(other.start() == name.end() + 1 for other in wanted)]
    return str(heads[0].lastgroup) if heads else "", {str(name.lastgroup) for name in names if name not in wanted}


def named_instruments(text: str) -> tuple[dict[str, tuple[int, ...]], set[int]]:
    """The programs that each part may play, for the parts that are named; and the programs that are refused."""
    wanted: dict[str, tuple[int, ...]] = {}
    refused: set[int] = set()
    text = text.lower()
    for match in _ANY_NAME.finditer(text):
        _, programs, parts = _NAMES[int(str(match.lastgroup)[1:])]
        if _is_refused(match):
            refused |= {*range(programs[0] // 8 * 8, programs[0] // 8 * 8 + 8)}
        elif free := [part for part in parts if part not in wanted]:
            wanted[free[0]] = programs
    return wanted, refused
