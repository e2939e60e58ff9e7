"""Tables and plots: shown in the terminal, and written to a folder."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hcdmg.engine.files import write_whole


class Report:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name, self._text = folder, name, ""

    def table(self, title: str, rows: Mapping[str, Mapping[str, object]]) -> None:
        """In Markdown, which reads well enough in a terminal."""
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        cells = [["", *columns]] + [
            [name, *(_cell(row.get(column, "")) for column in columns)] for name, row in rows.items()
        ]
        widths = [max(len(row[index]) for row in cells) for index in range(len(cells[0]))]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |" for row in cells]
        self.say("\n".join([f"## {title}", "", *lines]))

    def say(self, text: str) -> None:
        print(text + "\n", flush=True)
        self._text += text + "\n\n"
        write_whole(self._folder / f"{self._name}.md", self._text.encode())

    def figure(self, columns: int = 1, size: tuple[float, float] = (5, 4)) -> tuple[Any, Any]:
        from matplotlib.figure import Figure

        figure = Figure((size[0] * columns, size[1]), layout="constrained")
        return figure, figure.subplots(1, columns)

    def save(self, figure: Any, name: str) -> None:
        figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
        write_whole(self._folder / f"{self._name}-{name}.png", picture.getvalue())


def transposed(rows: Mapping[str, Mapping[str, object]]) -> dict[str, dict[str, object]]:
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    return {column: {name: row[column] for name, row in rows.items() if column in row} for column in columns}


def _cell(value: object) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") if isinstance(value, float) else str(value)
