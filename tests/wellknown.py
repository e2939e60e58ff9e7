"""Public-domain tunes. A word is a note or a rest (r), an octave up in lower case, and its length after a colon."""

TUNES = {
    "Twinkle": ("4/4", "C", """
        C C G G A A G:2 F F E E D D C:2 G G F F E E D:2 G G F F E E D:2 C C G G A A G:2 F F E E D D C:2"""),
    "Greensleeves": ("6/8", "Am", """
        r:2.5 A:.5 c d:.5 e:.75 f:.25 e:.5 d B:.5 G:.75 A:.25 B:.5 c A:.5 A:.75 G#:.25 A:.5 B G#:.5 E A:.5 c d:.5
        e:.75 f:.25 e:.5 d B:.5 G:.75 A:.25 B:.5 c:.75 B:.25 A:.5 G#:.75 F#:.25 G#:.5 A:1.5 A:1.5 g:1.5 g:.75 f#:.25
        e:.5 d B:.5 G:.75 A:.25 B:.5 c A:.5 A:.75 G#:.25 A:.5 B G#:.5 E:1.5 g:1.5 g:.75 f#:.25 e:.5 d B:.5 G:.75
        A:.25 B:.5 c:.75 B:.25 A:.5 G#:.75 F#:.25 G#:.5 A:3"""),
    "Ode To Joy": ("4/4", "C", """
        E E F G G F E D C C D E E:1.5 D:.5 D:2 E E F G G F E D C C D E D:1.5 C:.5 C:2 D D E C D E:.5 F:.5 E C D E:.5
        F:.5 E D C D G,:2 E E F G G F E D C C D E D:1.5 C:.5 C:2"""),
    "Amazing Grace": ("3/4", "G", """
        r:2 D G:2 B:.5 G:.5 B:2 A G:2 E D:2 D G:2 B:.5 G:.5 B:2 A d:5 B d:2 B:.5 G:.5 B:2 A G:2 E D:2 D G:2 B:.5
        G:.5 B:2 A G:3"""),
    "Happy Birthday": ("3/4", "C", """
        r:2 G:.75 G:.25 A G c B:2 G:.75 G:.25 A G d c:2 G:.75 G:.25 g e c B A f:.75 f:.25 e c d c:3"""),
    "Auld Lang Syne": ("4/4", "F", """
        r:3 C F:1.5 E:.5 F A G:1.5 F:.5 G A F:1.5 F:.5 A c d:3 d c:1.5 A:.5 A F G:1.5 F:.5 G A F:1.5 D:.5 D C F:3 d
        c:1.5 A:.5 A F G:1.5 F:.5 G d c:1.5 A:.5 A c d:3 d c:1.5 A:.5 A F G:1.5 F:.5 G A F:1.5 D:.5 D C F:4"""),
    "Silent Night": ("6/8", "C", """
        G:.75 A:.25 G:.5 E:1.5 G:.75 A:.25 G:.5 E:1.5 d d:.5 B:1.5 c c:.5 G:1.5 A A:.5 c:.75 B:.25 A:.5 G:.75 A:.25
        G:.5 E:1.5 A A:.5 c:.75 B:.25 A:.5 G:.75 A:.25 G:.5 E:1.5 d d:.5 f:.75 d:.25 B:.5 c:1.5 e:1.5 c:.75 G:.25
        E:.5 G:.75 F:.25 D:.5 C:3"""),
    "God Rest Ye": ("4/4", "Em", """
        r:3 E E B B A G F# E D E F# G A B:3 E E B B A G F# E D E F# G A B:3 B c A B c d e B A G E F# G A:2 G A B:2 c
        B B A G F# E:2 G:.5 F#:.5 E A:2 G A B c d e B A G F# E:4"""),
}  # fmt: skip
BLUES = " ".join(
    [
        *["r:.5 G:.5 A#:.5 c:.5 d#:.5 c:.5 A#:.5 c:2.5 r:2"] * 2,
        "r:.5 f:.5 d#:.5 c:.5 d#:.5 c:.5 A#:.5 c:2.5 r:2 r:.5 G:.5 A#:.5 c:.5 d#:.5 c:.5 A#:.5 c:2.5 r:2",
        "g f:.5 d:.5 f:.5 d:1.5 f d#:.5 c:.5 d#:.5 c:.5 A#:.5 c:2.5",
    ]
)


def notes_of(text):
    time, notes = 0, []
    for word in text.split():
        name, _, length = word.partition(":")
        length = float(length or 1)
        if name != "r":
            octave = name[0].islower() - name.count(",")
            notes.append((60 + "C D EF G A B".index(name[0].upper()) + name.count("#") + 12 * octave, time, length, 90))
        time += length
    return notes
