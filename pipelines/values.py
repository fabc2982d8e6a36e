"""How often the values of NLU++ hotels are resolved rightly, given the labelled spans.

python pipelines/values.py dev    # the even folds, on which the readers were tuned
python pipelines/values.py test   # the odd folds
"""

import argparse
import json
from collections import Counter
from datetime import date, datetime

import corpora
from tabulate import tabulate

from crosslu.values.kinds import read_value

NOW = datetime(2022, 3, 15, 9)
GROUPS = {
    "date": ("date", "date date_from date_to"),
    "time": ("time", "time time_from time_to"),
    "number": ("number", "number"),
    "counts of rooms and people": ("number", "rooms people adults kids"),
}


def gold(kind: str, value: dict[str, int]) -> object:
    """Return a labelled value in the form of ``Slot.resolved``."""
    if kind == "date":
        return date(**value).isoformat()
    return "{hour:02}:{minute:02}".format(**value) if kind == "time" else value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=["dev", "test"])
    parser.add_argument("--misses", action="store_true", help="List what is not right.")
    arguments = parser.parse_args()
    counts: dict[str, Counter[str]] = {group: Counter() for group in GROUPS}
    for fold in range(arguments.half == "test", 20, 2):
        for row in json.loads(corpora.path(f"nlupp_hotels/fold{fold}.json").read_text("utf-8")):
            for group, (kind, names) in GROUPS.items():
                for slot in filter(None, map(row.get("slots", {}).get, names.split())):
                    found, wanted = (
                        read_value(kind, slot["text"], "en", NOW),
                        gold(kind, slot["value"]),
                    )
                    outcome = "right" if found == wanted else "none" if found is None else "wrong"
                    counts[group][outcome] += 1
                    if arguments.misses and outcome != "right":
                        print(f"{slot['text']!r}: {found}, labelled {wanted}")
    counts["date, time and number"] = counts["date"] + counts["time"] + counts["number"]
    outcomes = ["right", "wrong", "none"]
    rows = [[g, c.total(), *(100 * c[o] / c.total() for o in outcomes)] for g, c in counts.items()]
    print(
        tabulate(rows, ["Slots", "Values", *(f"% {o}" for o in outcomes)], "github", floatfmt=".1f")
    )


if __name__ == "__main__":
    main()
