"""This script copies a workbook's sheets into a folder, as a file of JSON lines for each."""

import json
import sys
from datetime import date, time, timedelta
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _tagged(value: date | time | timedelta) -> list[object]:
    spelled = value.total_seconds() if isinstance(value, timedelta) else value.isoformat()
    return [type(value).__name__, spelled]


def main(path: Path, folder: Path) -> None:
    # Given a path, calamine would go by its ending.
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = {
        sheet.name: sheet.visible == SheetVisibleEnum.Visible
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    }
    for place, name in enumerate(sheets):
        with (folder / str(place)).open("w", encoding="ascii") as lines:
            for number, row in enumerate(book.get_sheet_by_name(name).iter_rows(), 1):
                if any(value != "" for value in row):
                    lines.write(json.dumps([number, row], default=_tagged) + "\n")
    (folder / "sheets").write_text(json.dumps(sheets), "ascii")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
