"""The form that is read from a melody or given by name, and how the band plays it."""

import json
from collections import Counter
from dataclasses import asdict, replace
from itertools import pairwise

import mido
import numpy as np
import pytest
from matplotlib.image import imread
from tunes import moved, overlap, strikes, track, triads, tune, write

from hcdmg.engine import Arranger
from hcdmg.engine.evaluation import phrases
from hcdmg.engine.evaluation.report import Report
from hcdmg.engine.music.band import HARMONY, LANE, LOWEST_BASS, onsets, silence
from hcdmg.engine.music.ending import land_on_root
from hcdmg.engine.music.form import Identity
from hcdmg.engine.music.formfinder import FormFinder
from hcdmg.engine.music.grid import Grid, Metre
from hcdmg.engine.music.groove import DENSITY_STEPS, REST
from hcdmg.engine.music.grooveset import FILL_VARIANTS
from hcdmg.engine.music.melody import encode_melody
from hcdmg.engine.music.midifile import dump_midi, parse_midi
from hcdmg.engine.music.notes import make_notes
from hcdmg.engine.music.sectionnames import NAMES, names_a_section, section_kind
from hcdmg.engine.music.sections import LIFTED, Section, outline_of_form
from hcdmg.engine.previews import draw_piano_roll
from hcdmg.engine.runtime.composer import Composer
from hcdmg.engine.runtime.folder import DEFAULT_MODEL, FORMAT, TABLES, write_folder
from hcdmg.engine.tensorfile import read_tensors
from hcdmg.engine.training.corpus import find_sources
from hcdmg.engine.training.form import form_tables
from hcdmg.engine.training.songs import measure_song, phrased_songs
from hcdmg.presets import Settings


def sung(seed, semitones=0):
    """Eight bars that end on a long note and a breath."""
    notes = [note for note in tune(8, seed) if note[1] < 28]
    return moved([*notes, (60, 28, 2, 90)], semitones)


def song(*sections):
    """Eight bars each; None is a rest."""
    return [note for number, notes in enumerate(sections) for note in moved(notes or [], 0, 32 * number)]


VERSE, CHORUS = sung(1), sung(2, 12)
SONG = song(None, VERSE, CHORUS, VERSE, CHORUS, None, CHORUS, CHORUS)
GRID = Grid.regular(Metre(), 65)


def encoded(notes, grid):
    pitch, start, length, _ = np.reshape(notes, (-1, 4)).T
    return encode_melody(make_notes(start, length, pitch), grid)


def form(arranger, notes, grid=GRID, **options):
    return arranger.model.formfinder.sections(encoded(notes, grid), grid, **options)


def play(arranger, notes, grid, sections, seed, fader=0.0):
    melody, outline = encoded(notes, grid), outline_of_form(sections, grid, fader)
    outline["certainty"] = 1
    settings, band = Settings(style="pop", seed=seed), silence(len(grid))
    identity = Identity.of(melody, grid, 120)
    sound = arranger.resolver.resolve(settings, identity, grid.pulse[0])
    composer = Composer(arranger.model, settings, identity, sound, grid, melody, outline)
    list(composer.windows(band, np.ones((len(grid), HARMONY + 1), bool)))
    return band


def level(band):
    """The summed velocities, in octaves."""
    return np.log2(band["hits"].sum() + (band["velocity"] * (band["pitch"] > 0).sum(-1)).sum())


def test_a_song_has_its_sections_and_their_returns(arranger):
    sections = form(arranger, SONG)
    assert [(own.first_bar, own.name, own.returns) for own in sections] == [
        (0, "intro", None),
        (8, "verse", None),
        (16, "chorus", None),
        (24, "verse", 8),
        (32, "chorus", 16),
        (40, "break", None),
        (48, "chorus", 16),
        (56, "chorus", 16),
    ]
    verses, choruses = ([own.energy for own in sections if own.name == name] for name in ("verse", "chorus"))
    assert sorted(verses + choruses) == verses + choruses
    assert tuple(Section(**fields) for fields in json.loads(json.dumps([asdict(own) for own in sections]))) == sections


def test_the_form_moves_with_the_song_in_time_and_not_in_pitch(arranger):
    later = form(arranger, moved(SONG, 5, 4 * 21), Grid.regular(Metre(), 65, 21))
    assert later == tuple(own.moved(21) for own in form(arranger, SONG))


@pytest.mark.parametrize(
    ("notes", "metres", "end"),
    [
        ([], [(0, "4/4")], 4),
        ([], [(0, "3/4")], 200),
        ([(60, 0, 1, 90)], [(0, "4/4")], 1),
        ([(60, 399, 1, 90)], [(0, "4/4")], 400),
        ([(60, 0, 1, 90), (62, 2400, 1, 90)], [(0, "4/4")], 2500),
        (SONG, [(0, "1/4"), (1, "4/4"), (61, "7/8"), (75, "6/8"), (130, "5/4")], 260),
        (song(*[VERSE, CHORUS] * 625), [(0, "4/4")], 40_000),
    ],
    ids=["one empty bar", "no melody", "one note", "a late note", "a long rest", "many metres", "10,000 bars"],
)
@pytest.mark.parametrize("named", [(), [(3, "Chorus"), (-2, "Verse"), (10**6, "Outro")], [(2, "Solo")]])
def test_the_sections_cover_any_song_and_give_any_cut_its_outline(arranger, notes, metres, end, named):
    grid = Grid.from_metres([(time, Metre.parse(metre)) for time, metre in metres], end)
    sections = form(arranger, notes, grid, named=named)
    assert [own.first_bar for own in sections] == [0, *(own.end for own in sections[:-1])]
    assert sections[-1].end == grid.bar[-1] + 1
    assert all(own.bars > 0 and abs(own.energy) < 2 for own in sections)
    whole = outline_of_form(sections, grid)
    for first, last in np.sort(np.random.default_rng(0).integers(len(grid), size=(20, 2))):
        assert (outline_of_form(sections, grid.cut(first, last + 1)) == whole[first : last + 1]).all()


def test_bars_beyond_the_sections_are_played_as_the_nearest(arranger):
    outline = outline_of_form([Section(10, "verse", energy=-0.25), Section(18, "chorus", energy=0.5)], GRID)[::4]
    assert outline["energy"].tolist() == [-0.25] * 18 + [0.5] * 47
    assert outline["bar"].tolist() == [(bar - 10) % 8 for bar in range(65)]


def test_a_pickup_bar_leads_to_the_first_section(arranger):
    grid = Grid.from_metres([(0, Metre(1, 4)), (1, Metre())], 37)
    sections = form(arranger, [(55, 0, 1, 90), *moved(VERSE, 0, 1)], grid)
    assert [own.first_bar for own in sections] == [0, 1]


@pytest.mark.parametrize(
    ("texts", "kind"),
    [
        (["Verse 2", "VERSE1", "2nd verse", "Strophe", "verse II", "Verse (quiet)"], "verse"),
        (["[Chorus]", "Refrain", "chorus x2", "Last Chorus", "Chorus:", "(hook)"], "chorus"),
        (["pre-chorus", "PreChorus 1", "Build-up"], "pre-chorus"),
        (["Middle 8", "bridge", "middle eight"], "bridge"),
        (["Solo", "Guitar solo", "Instrumental"], "solo"),
        (["A", "[A]", "A2", "A'", "part a"], "A"),
        (["", "Am", "A7", "A#", "G/B", "Marker 3", "Bridge over the river", "Sequenced by X", "loopStart"], ""),
    ],
)
def test_names_mean_what_musicians_mean(texts, kind):
    assert {section_kind(text) for text in texts} == {kind}
    assert {names_a_section(text) for text in texts} == {bool(kind)}


def test_given_names_overrule_the_melody(arranger):
    """These call the high melody a verse, and put the boundaries off its phrases."""
    named = [(18, "Verse 1"), (27, "[Refrain]"), (34, "verse 2"), (50, "Chorus")]
    *found, verse, chorus, second_verse, last_chorus = form(arranger, SONG, named=named)
    assert [own.name for own in found[:2]] == ["intro", "verse"]
    assert [(own.first_bar, own.name) for own in (verse, chorus, second_verse, last_chorus)] == named
    assert verse.groove == second_verse.groove != chorus.groove == last_chorus.groove
    assert (second_verse.returns, last_chorus.returns) == (18, 27)
    assert max(verse.energy, second_verse.energy) < min(chorus.energy, last_chorus.energy)
    first, second, third = form(arranger, SONG, named=[(0, "A"), (16, "B"), (32, "A2")])
    assert first.groove == third.groove != second.groove


def test_a_named_chorus_lifts_with_a_groove_of_its_own_after_a_fill_and_a_crash(arranger):
    notes, grid = song(VERSE, VERSE), Grid.regular(Metre(), 16)
    sections = form(arranger, notes, grid, named=[(0, "verse"), (8, "chorus")], loop=True)
    bands = [play(arranger, notes, grid, sections, seed) for seed in range(6)]
    assert all(level(band[32:]) > level(band[:32]) + 0.1 for band in bands)
    assert all((onsets(band[:24]) != onsets(band[32:56])).any() for band in bands)
    assert all(band["hits"][32, LANE["crash"], 0] for band in bands)
    drums = [LANE[name] for name in ("snare", "low_tom", "high_tom")]
    rolls = sum((band["hits"][:32, drums] > 0).reshape(8, -1).sum(1) for band in bands)
    assert rolls[7] > 1.3 * np.median(rolls)


def test_the_band_follows_the_energy(arranger):
    grid = Grid.regular(Metre(), 8)
    for seed, name in enumerate(("verse", "chorus", "bridge", "verse")):
        sections = [
            replace(own, energy=0.0, swell=()) for own in form(arranger, VERSE, grid, named=[(0, name)], loop=True)
        ]
        bands = [play(arranger, VERSE, grid, sections, seed, fader) for fader in (-1, -0.5, 0, 0.4, 1)]
        assert all(level(lower) < level(higher) for lower, higher in pairwise(bands))
        assert onsets(bands[0]).sum() < onsets(bands[2]).sum() <= onsets(bands[-1]).sum()
        assert onsets(bands[0])[:, 2].any()


def test_a_section_keeps_its_groove_through_a_swell():
    chorus = Section(0, "chorus", groove=LIFTED, energy=0.4, swell=(0.3, -0.3))
    for raised, groove in ((0, LIFTED), (0.2, LIFTED + 1)):
        outline = outline_of_form([chorus], Grid.regular(Metre(), 8), raised)
        assert set(outline["groove"]) == {groove}
        assert outline["energy"][[0, -1]] == pytest.approx([0.7 + raised, 0.1 + raised], abs=0.01)


def test_a_short_loop_stays_steady(arranger):
    grid = Grid.regular(Metre(), 16)
    sections = form(arranger, song(VERSE, CHORUS), grid, loop=True)
    assert {(own.energy, own.groove) for own in sections} == {(0, sections[0].groove)}
    for seed in range(6):
        band = play(arranger, song(VERSE, CHORUS), grid, sections, seed)
        sounding = np.column_stack([onsets(band)[:, 0].any(1), (onsets(band)[:, 1:] | band["hold"]).any(2)])
        assert sounding.reshape(16, 4, -1).any(1).all()


def test_a_whole_song_has_an_intro_a_break_and_a_chorus_that_returns(arranger):
    for seed in range(3):
        piece = arranger.arrange(SONG, style="rock", seed=seed, humanize=0)
        assert all(strikes(piece, 4 * bar, 4 * bar + 4) for bar in range(8))
        assert all(strikes(piece, 4 * bar, 4 * bar + 4, [part]) for bar in range(40, 48) for part in ("Drums", "Bass"))
        verse, chorus, again = (strikes(piece, 4 * bar + 4, 4 * bar + 28) for bar in (8, 16, 32))
        assert len(chorus) > 1.1 * len(verse)
        assert overlap(chorus, again) > 0.9


def test_a_chorus_takes_no_rest_break_or_fill_from_the_passage_that_lends_its_groove(arranger):
    identity = Identity.of(encoded(SONG, GRID), GRID, 120)
    for seed in range(30):
        sound = arranger.resolver.resolve(Settings(style="rock", seed=seed), identity, GRID.pulse[0])
        drums = sound.grooves.groove(LIFTED, 2.0, False)
        assert REST < drums["variant"][:, 0].min() <= drums["variant"][:, 0].max() < FILL_VARIANTS
        assert drums["density"][:, 0].min() > -DENSITY_STEPS


def test_bars_that_return_are_played_in_full_without_the_networks(arranger, monkeypatch):
    beats, run = Counter(), arranger.model.run

    def counted(graph, feeds):
        beats[graph] += feeds["noise"].shape[1] if "noise" in feeds else 0
        return run(graph, feeds)

    monkeypatch.setattr(arranger.model, "run", counted)
    piece = arranger.arrange(song(*[VERSE, CHORUS] * 6), style="rock", humanize=0)
    assert all(0 < beats[stage] < piece.end / 2 for stage in ("harmony", "rhythm", "detail"))
    assert all(strikes(piece, 4 * bar, 4 * bar + 4, [part]) for bar in range(96) for part in ("Drums", "Bass"))


def test_files_and_plots_show_the_whole_form(arranger, tmp_path):
    piece = arranger.arrange(song(*[VERSE, CHORUS] * 5), steps=1)
    markers = [(text.time, text.data.decode()) for text in parse_midi(dump_midi(piece)).texts]
    assert sorted(markers) == sorted(piece.sections + piece.markers)
    assert piece.sections[-1] == (288, "chorus")
    pictures = []
    for own in (piece, replace(piece, sections=piece.sections[:-1]), replace(piece, markers=piece.markers[:-1])):
        draw_piano_roll(own, tmp_path / "roll.png")
        pictures.append(imread(tmp_path / "roll.png"))
    assert not any(np.array_equal(pictures[0], other) for other in pictures[1:])


def test_a_model_without_the_tables_borrows_them(arranger, tmp_path):
    tables, header = read_tensors(DEFAULT_MODEL / TABLES, "model", FORMAT)
    write_folder(tmp_path, {}, {name: own for name, own in tables.items() if not name.startswith("form.")}, header)
    assert form(Arranger(tmp_path, "cpu"), SONG) == form(arranger, SONG)


def write_marked_song(path, seed):
    """The tambourine plays in the choruses."""
    melody = song(*[sung(seed), sung(seed + 50, 12)] * 2)
    drums = [(36, beat, 0.1, 90) for beat in range(128)]
    drums += [(54, beat / 2, 0.1, 90) for beat in range(256) if beat // 64 % 2 or beat % 16 == 0]
    markers = [(32 * n, mido.MetaMessage("marker", text=text)) for n, text in enumerate(["Verse", "Chorus"] * 2)]
    write(path, track(melody, "Melody", extra=markers), track(triads(32), "Keys", 2), track(drums, "Kit", 9))
    (folder := path.with_suffix("")).mkdir()
    (folder / "human_label1.txt").write_text("A8B8A8B8\n")
    lengths = np.diff([note[1] for note in melody], append=128) * 4
    np.savetxt(folder / "melody.txt", np.column_stack([[note[0] for note in melody], lengths]), "%d")


def test_the_form_is_learned_from_a_corpus_and_measured_on_songs_left_out(arranger, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for seed in range(12):
        write_marked_song(corpus / f"{seed}.mid", seed)
    songs = [measure_song(arranger.model.picker, source) for source in find_sources(corpus)]
    fitted, tested = (phrased_songs(corpus, tested) for tested in (False, True))
    assert tested
    assert not {own.number for own in fitted} & {own.number for own in tested}
    tables = form_tables(songs, fitted, steps=150)
    assert tables["form.onsets"][LANE["tambourine"], 0] > tables["form.onsets"][LANE["kick"], 0] + 1
    assert tables["form.name_energies"][NAMES.index("verse")] < 0 < tables["form.name_energies"][NAMES.index("chorus")]
    grid = Grid.regular(Metre(), 32)
    sections = FormFinder.from_tables(tables).sections(encoded(song(*[sung(30), sung(31, 12)] * 2), grid), grid)
    assert [(own.first_bar, own.name) for own in sections] == [
        (0, "verse"),
        (8, "chorus"),
        (16, "verse"),
        (24, "chorus"),
    ]
    phrases.run(arranger, corpus, Report(tmp_path, "phrases"))
    assert "| every four bars | 0.6 " in (tmp_path / "phrases.md").read_text()


def test_the_last_bass_note_stays_on_the_instrument():
    band = silence(1)
    band["chord"], band["pitch"][0, 0, 0, 0] = 0, LOWEST_BASS
    land_on_root(band, np.array([True]))
    assert band["pitch"][0, 0, 0, 0] == 36
