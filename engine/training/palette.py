"""Fitting the palette: which passages a caption, a tempo and a metre point to."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from hcdmg.engine.model.vae import perceptron
from hcdmg.engine.music.grooveset import groove_set, packed
from hcdmg.engine.music.inputs import STYLE_SIZE, joined
from hcdmg.engine.music.melody import is_swung
from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.outline import ENDING
from hcdmg.engine.music.palette import nearest_rows, setting_features
from hcdmg.engine.music.tonality import colour_of, measure_idiom
from hcdmg.engine.music.traits import standardised
from hcdmg.engine.training.captions import axis_measures, find_traits
from hcdmg.engine.training.corpus import GENRES

ROWS = 8000
KEY_SIZE = 48
BATCH = 512
# Blurring the captions' embeddings makes the map rely on broad meaning, so it carries over to other words.
BLUR = 0.035


def fit_palette(passages: Array, styles: Array, rhythms: Array) -> dict[str, Array]:
    """Contrastive learning: within a batch, each caption and setting must find its own passage."""
    banded = _banded(passages)
    swung = np.array([is_swung(melody) for melody in passages["melody"]])
    settings = setting_features(passages["tempo"], passages["pulse"][:, 0], swung)
    named = np.array(list(find_traits(passages).values())).T
    programs = np.eye(64, dtype=np.float32)[passages["programs"] // 2].reshape(len(passages), -1)
    genres = np.eye(len(GENRES))[passages["genre"]]
    # A key does not know its passage's tempo. If it did, a song could draw only from passages of that very tempo.
    metres = settings[:, -3:-1]
    kinds = joined(named, genres, rhythms)
    described = torch.from_numpy(joined(standardised(passages["traits"]) / 2, 2 * kinds, programs, metres))
    to_key = perceptron(described.shape[1], 128, KEY_SIZE)
    from_style, from_setting = nn.Linear(STYLE_SIZE, KEY_SIZE), nn.Linear(settings.shape[1], KEY_SIZE, False)
    optimiser = torch.optim.AdamW(
        nn.ModuleList([to_key, from_style, from_setting]).parameters(), 5e-3, weight_decay=0.05
    )
    steps = int(np.clip(len(banded) // 12, 100, 4000))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    random = np.random.default_rng(0)
    for _ in range(steps):
        rows = random.choice(banded, BATCH)
        style = torch.from_numpy(styles[rows].astype(np.float32)) + BLUR * torch.randn(BATCH, STYLE_SIZE)
        query = functional.normalize(from_style(style)) + from_setting(torch.from_numpy(settings[rows]))
        optimiser.zero_grad()
        functional.cross_entropy(query @ to_key(described[rows]).T * 4, torch.arange(BATCH)).backward()
        optimiser.step()
        schedule.step()
    # Rare kinds keep more than their share of the rows, and `commonness` evens that out.
    rarity = (kinds[banded] * (kinds[banded].mean(0) + 1e-3) ** -0.7).max(1)
    chance = np.minimum(rarity / rarity.sum() * ROWS, 1)
    kept = random.random(len(banded)) < chance
    rows = banded[kept]
    with torch.no_grad():
        keys = 4 * to_key(described[rows]).numpy()
        learned = {
            "keys": keys - keys.mean(0),  # centred, for half precision
            "commonness": -np.log(chance[kept]),
            "standing": _standing(passages)[rows],
            "from_style": torch.vstack([from_style.weight.T, from_style.bias]).numpy(),
            "from_setting": from_setting.weight.T.numpy(),
        }
    halves = {f"palette.{name}": np.ascontiguousarray(table, np.float16) for name, table in learned.items()}
    return halves | _measured(passages, rhythms, rows)


def extend_palette(base: dict[str, Array], passages: Array, rhythms: Array) -> dict[str, Array]:
    """The `base` palette with the passages added. Each is scored as the row that is most like it."""
    rows = np.random.default_rng(0).permutation(_banded(passages))[:ROWS]
    added = _measured(passages, rhythms, rows)
    added["palette.fine_tuned"][:] = True
    added["palette.groove_spans"] += len(base["palette.packed_grooves"])
    alike = nearest_rows(added["palette.traits"], base["palette.traits"])
    added |= {f"palette.{name}": base[f"palette.{name}"][alike] for name in ("keys", "commonness", "standing")}
    return {name: np.concatenate([base[name], table]) for name, table in added.items()}


def _banded(passages: Array) -> Array:
    """The passages with a band, but for intros and endings if a song has others, since their grooves are untypical."""
    outline, downbeats = passages["outline"], passages["pulse"]["place"] == 0
    struck = passages["band"]["hits"][..., 0].any(2) | passages["band"]["velocity"][..., 0].any(2)
    playing = 3 * (struck & downbeats).sum(1) > downbeats.sum(1)  # a band that shuns the bar lines is off its file's
    typical = playing & (outline["intro"].mean(1) < 0.25) & (outline["cue"][:, -1] != ENDING)
    return np.flatnonzero(typical | (playing & ~np.isin(passages["song"], passages["song"][typical])))


def _measured(passages: Array, rhythms: Array, rows: Array) -> dict[str, Array]:
    chosen = passages[rows]
    grooves = [packed(groove_set(passage["groove"], passage["pulse"], passage["outline"])) for passage in chosen]
    edges = np.cumsum([0, *map(len, grooves)], dtype=np.int32)
    idiom = measure_idiom(chosen["band"]["chord"].astype(int), chosen["outline"]["key"], chosen["pulse"])
    tables = {
        "traits": chosen["traits"].astype(np.float16),
        "programs": chosen["programs"].astype(np.float16),
        "idiom": idiom.astype(np.float16),
        "colour": colour_of(chosen["band"]).astype(np.float16),
        "signs": rhythms[rows],
        "triple": (chosen["pulse"]["size"] == 3).mean(1) > 0.5,
        "compound": chosen["pulse"]["compound"].mean(1) > 0.5,
        "fine_tuned": np.zeros(len(rows), bool),
        "groove_spans": np.column_stack([edges[:-1], edges[1:]]),
        "packed_grooves": np.frombuffer(b"".join(grooves), np.uint8),
    }
    return {f"palette.{name}": table for name, table in tables.items()}


def _standing(passages: Array) -> Array:
    """Ranks, so that the axes are alike; but a band has drums, and swings, either wholly or not at all."""
    notes, kit, swing, *others = axis_measures(passages)
    ranks = [np.searchsorted(np.sort(values), values) / len(values) for values in (notes, *others)]
    return np.asarray(2 * np.column_stack([ranks[0], (kit / 2).clip(0, 1), (swing / 0.8).clip(0, 1), *ranks[1:]]) - 1)
