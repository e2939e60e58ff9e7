"""Giving the tables of an earlier checkpoint or model folder what they lack, from the default model."""

from collections.abc import Mapping

from hcdmg.engine.music.notes import Array
from hcdmg.engine.music.palette import nearest_rows

BY_ROW = ("idiom", "colour", "signs", "triple", "compound", "fine_tuned", "groove_spans")


def knows_form(tables: Mapping[str, Array]) -> bool:
    return any(name.startswith("form.") for name in tables)


def with_form(tables: Mapping[str, Array], default: Mapping[str, Array]) -> dict[str, Array]:
    return {name: table for name, table in default.items() if name.startswith("form.")} | dict(tables)


def upgraded(tables: Mapping[str, Array], default: Mapping[str, Array]) -> dict[str, Array]:
    """Each passage of the palette keeps its traits, and takes the grooves of the most similar one of the default."""
    alike = nearest_rows(tables["palette.traits"], default["palette.traits"])
    kept = {name: table for name, table in tables.items() if not name.startswith("palette.order_")}
    shared = ("keyfinder.", "richness", "wishes.", "palette.packed_grooves")
    borrowed = {name: table for name, table in default.items() if name.startswith(shared)}
    return kept | borrowed | {f"palette.{name}": default[f"palette.{name}"][alike] for name in BY_ROW}
