"""Times the HTTP server: a warm answer, 32 clients at once, the pages' queries, and the pages.

python -m benchmarks.serving DATA_FOLDER [latency] [load] [pages] [browser] [--prepare] [--tiny]

Each project is made once, in a store of its own under the results folder. `--prepare` does only
that, and so needs no quiet machine. Delete a store to have it made anew.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks.results import Results, markdown
from benchmarks.serving_answers import CLIENTS, answers
from benchmarks.serving_browser import browser
from benchmarks.serving_pages import pages
from benchmarks.serving_projects import (
    TINY,
    Size,
)

PARTS = ("latency", "load", "pages", "browser")


def tables(results: Results, size: Size) -> Iterator[str]:
    if "latency" in results:
        times, warming = results["latency"], results["warming"]
        yield (
            f"With {warming['stored']:,.0f} stored headlines, one warm answer over HTTP takes a "
            f"median of {times['ours']:.1f} ms (95% within {times['ours 95']:.1f} ms), and "
            f"encoder + LR in process {times['peer']:.1f} ms: "
            f"{times['ours'] / times['peer']:.2f} times (goal: 3 at most). "
            f"The first answer takes {warming['first'] / 1000:.1f} s, and the next 20, before the "
            f"model has warmed up, a median of {warming['cold']:.1f} ms."
        )
    if "load" in results:
        both = {"1": results["load alone"], str(CLIENTS): results["load"]}
        shown = ("seconds", "requests", "failed", "a second", "median", "batch")
        yield markdown(
            ["Clients", "Seconds", "Requests", "Failed", "A second", "Median, ms", "Texts a pass"],
            [[n, *(f"{one[name]:,.0f}" for name in shown)] for n, one in both.items()],
        )
        gain = results["load"]["a second"] / results["load alone"]["a second"]
        yield f"Throughput is {gain:.2f} times one client's (goal: 2 at least)."
    if all(f"pages {count}" in results for count in size.pages):
        few, many = (results[f"pages {count}"] for count in size.pages)
        yield markdown(
            ["Query", f"{few['texts']:,.0f} texts", f"{many['texts']:,.0f} texts", "Ratio"],
            [
                [
                    name,
                    f"{few[name]:.1f} ms",
                    f"{many[name]:.1f} ms",
                    f"{many[name] / few[name]:.2f}",
                ]
                for name in few
                if name != "texts"
            ],
        )
        yield (
            "Medians over HTTP on tweet_emoji, with the same labelled texts (goal: a ratio of 3 at "
            "most). The model is an HGAT with no encoder or entities, trained for five "
            "steps. The recorded predictions are those of TF-IDF + logistic regression. Training, "
            "suggesting, auditing and drawing the map are jobs, and are not timed here. The "
            "filters for unlabelled texts and for disagreements pass over labelled texts, which "
            "are few here."
        )
    if "browser" in results:
        times, first = results["browser"], results["browser first"]
        yield (
            f"In Chromium with {times['texts']:,.0f} texts, a label is stored and the next text "
            f"shown in a median of {times['label']:.0f} ms, and at most {times['slowest']:.0f} ms "
            "(goal: 100). Each page should open within a second."
        )
        opened = results["browser pages"].items()
        yield markdown(
            ["Page", "First visit, ms", "Later, ms"],
            [[name, f"{first[name]:,.0f}", f"{later:,.0f}"] for name, later in opened],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. Default: all.")
    parser.add_argument("--tiny", action="store_true", help="Only shows that it runs.")
    parser.add_argument("--prepare", action="store_true", help="Make the stores; time nothing.")
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("results"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    size, name = (TINY, "serving-tiny") if arguments.tiny else (Size(), "serving")
    stores = arguments.results / f"{name}-stores"
    stores.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.results / f"{name}.jsonl")
    parts = [part for part in arguments.parts or PARTS if part not in results]
    if answering := [part for part in parts if part in ("latency", "load")]:
        answers(arguments.data, stores, [] if arguments.prepare else answering, size, results)
    if "pages" in parts:
        pages(arguments.data, stores, not arguments.prepare, size, results)
    if "browser" in parts and not arguments.prepare:
        browser(arguments.data, stores, size, results)
    print("\n\n".join(tables(results, size)))


if __name__ == "__main__":
    main()
