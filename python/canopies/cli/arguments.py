"""The commands and their options. Nothing slow is imported here, so that help is quick."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from .._util.arguments import PLAIN_ORDERS, built_in_metrics
from .messages import listed, say

TEXT_T1, TEXT_T2 = 0.7, 0.4
# These compare records, and have no metric or threshold.
RECORD_COMMANDS = ("dedupe", "match")
# These give each row a label, and draw no canopies.
LABEL_COMMANDS = ("dbscan", "kmeans")

FILE_HELP = (
    "CSV or TSV, Parquet, JSON Lines, ARFF, FPS, .npy or SciPy's .npz, gzipped or not; "
    "a folder or a quoted pattern of tables; - is stdin"
)
# The values of options that shared code looks at, in a command that does not have them.
ABSENT = {
    **dict.fromkeys(["other", "columns", "text", "metric", "id", "labels", "order_by", "scale"]),
    **dict.fromkeys(["t1", "t2", "output", "plot", "thousands", "date_format"]),
    **dict.fromkeys(["other_id", "other_columns", "radius", "n", "max_size", "max_core"]),
    **dict.fromkeys(["eps", "weights", "search_recall"]),
    **dict.fromkeys(["n_canopies", "min_samples", "n_clusters", "n_init"]),
    "threads": -1,
    "bits": False,
    "inclusive": False,
    "decimal": ".",
    "order": "random",
    "seed": 0,
}
EXAMPLES = {
    "cluster": [
        "points.csv --t1 3 --t2 1.5",
        "customers.parquet --n-canopies 20 --table -o labelled.parquet",
        "places.csv --metric haversine_km --t1 50 --t2 25 --id code -o members.csv",
    ],
    "suggest": ["points.parquet --columns x,y --n-canopies 100"],
    "pairs": ["people.csv --text name,street", "ours.csv theirs.csv --text title -o pairs.csv"],
    "dedupe": [
        "people.csv --text name,street -o clustered.csv",
        "customers.csv --keep-one --review doubtful.csv -o clean.csv",
    ],
    "match": ["ours.csv theirs.csv --id code -o matches.csv"],
    "thin": [
        "places.csv --metric haversine_km --radius 25 --order-by population",
        "train.npy --metric cosine --radius 0.1 --existing test.npy -o kept.npy",
        "catalogue.fps --n 1000 --existing owned.fps",
    ],
    "dbscan": [
        "places.csv --metric haversine_km --eps 2 --min-samples 10 -o labelled.csv",
        "catalogue.fps --eps 0.4 --min-samples 1",
    ],
    "kmeans": ["customers.parquet --n-clusters 8 -o labelled.parquet"],
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"canopies: error: {message} (see '{self.prog} --help')")
        sys.exit(2)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="canopies",
        description="Exact canopy clustering of the rows of a file.",
        epilog=_examples(*EXAMPLES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> Parser:
        other = {"pairs": " [OTHER]", "match": " OTHER"}.get(name, "")
        sub = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            usage=f"%(prog)s FILE{other} [options]",
            epilog=_examples(name),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.add_argument("file", metavar="FILE", help=FILE_HELP)
        sub.set_defaults(**ABSENT)
        if name in RECORD_COMMANDS:
            sub.add_argument(
                "--text", metavar="COLUMNS", help="what to compare (default: all but ids)"
            )
        elif name not in LABEL_COMMANDS:
            _add_run(sub, name)
        sub.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
        _add_reading(sub, numbers=name not in RECORD_COMMANDS)
        return sub

    def add_output(sub: Parser, meaning: str) -> None:
        sub.add_argument("-o", "--output", metavar="OUT", help=meaning)

    def add_other_names(sub: Parser, columns: str) -> None:
        sub.add_argument("--other-id", metavar="COLUMN", help="OTHER's name for the --id column")
        sub.add_argument("--other-columns", metavar="COLUMNS", help=f"OTHER's names for {columns}")

    tables = ".csv, .tsv, .parquet or .jsonl (default: CSV on stdout)"
    id_help = "name rows by this column (default: their number, from 0)"
    unused_id_help = "a column of ids, which is no feature"
    n_canopies_help = "aim t2 at this many canopies"

    sub = command("cluster", "stream the canopies, one line of JSON each")
    sub.add_argument("--id", metavar="COLUMN", help=id_help)
    add_output(sub, ".csv, .tsv or .parquet (a line a membership), .jsonl, or .canopies")
    sub.add_argument(
        "--table",
        action="store_true",
        help="write the table back instead, with the columns canopy (the nearest) and is_center",
    )
    sub.add_argument("--n-canopies", type=int, metavar="K", help=n_canopies_help)
    sub.add_argument("--plot", metavar="PNG", help="draw the canopies (.png, .svg or .pdf)")

    sub = command("suggest", "choose thresholds, and show what others near them give")
    sub.add_argument("--id", metavar="COLUMN", help=unused_id_help)
    sub.add_argument("--n-canopies", type=int, metavar="K", help=n_canopies_help)
    sub.add_argument("--memberships", type=float, metavar="M", help="aim t1 at M canopies a row")
    sub.add_argument("--recall", type=float, metavar="R", help="aim t1 at this neighbour recall")
    sub.add_argument("--labels", metavar="COLUMN", help="true clusters, for pair completeness")

    sub = command("pairs", "list the pairs of rows that share a canopy, or link two tables")
    sub.add_argument("other", metavar="OTHER", nargs="?", help="a table to link to; t2 is then 0")
    sub.add_argument("--id", metavar="COLUMN", help=id_help)
    add_other_names(sub, "--columns or --text")
    add_output(sub, tables)

    sub = command("dedupe", "write the table back, with a cluster number that duplicates share")
    add = sub.add_argument
    add("--id", metavar="COLUMN", help=id_help)
    add("--must-agree", metavar="COLUMNS", help="columns that must not disagree within a cluster")
    add("--known", metavar="COLUMN", help="cluster numbers to keep; empty for a new row")
    add("--details", action="store_true", help="add each row's score and representative")
    add("--keep-one", action="store_true", help="write only the most typical row of each cluster")
    add("--review", metavar="FILE", help="write the doubtful pairs there, side by side")
    add_output(sub, tables)

    sub = command("match", "pair the rows of two tables that stand for one thing")
    sub.add_argument("other", metavar="OTHER", help="the second table")
    sub.add_argument("--id", metavar="COLUMN", help=id_help)
    add_other_names(sub, "--text")
    add_output(sub, tables)

    sub = command("thin", "write the rows that are not near an earlier or an existing one")
    sub.set_defaults(order="input")
    sub.add_argument("--existing", dest="other", metavar="FILE", help="rows that are already owned")
    sub.add_argument("--id", metavar="COLUMN", help=unused_id_help)
    add_output(sub, f"{tables}; an array gives row numbers, or with .npy or .npz its rows")

    def add_labelling(sub: Parser) -> None:
        sub.add_argument("--weights", metavar="COLUMN", help="what each row counts for")
        sub.add_argument("--id", metavar="COLUMN", help=unused_id_help)
        add_output(sub, tables)

    sub = command("dbscan", "write the table back, with each row's cluster by density, or -1")
    add = sub.add_argument
    add("--eps", type=float, required=True, help="rows at most this far apart are neighbours")
    add(
        "--min-samples",
        type=int,
        default=5,
        metavar="N",
        help="the neighbours, with itself, that make a row a core row (default: 5)",
    )
    _add_features(sub)
    add_labelling(sub)

    sub = command("kmeans", "write the table back, with each row's cluster by k-means")
    add = sub.add_argument
    add("--n-clusters", type=int, required=True, metavar="K", help="the number of clusters")
    add("--n-init", type=int, default=1, metavar="N", help="keep the best of N starts (default: 1)")
    add("--seed", type=int, default=0, help="fixes the starts (default: 0)")
    _add_features(sub, for_means=True)
    add_labelling(sub)

    options, surplus = parser.parse_known_args(argv)
    if surplus:
        hint = "; to read several files, put a pattern in quotes" * os.path.isfile(surplus[0])
        parser.error(f"unrecognized arguments: {listed(surplus)}{hint}")
    return options


def _examples(*commands: str) -> str:
    lines = [f"  canopies {name} {example}" for name in commands for example in EXAMPLES[name]]
    return "\n".join(["examples:", *lines])


def _add_run(parser: Parser, command: str) -> None:
    add = parser.add_argument
    thins = command == "thin"
    text_defaults = "" if thins else f" (t1 {TEXT_T1}, t2 {TEXT_T2} by default)"
    if thins:
        either = parser.add_mutually_exclusive_group(required=True).add_argument
        either("--radius", type=float, metavar="R", help="drop rows nearer than this to a kept one")
        either("--n", type=int, help="keep exactly so many rows")
    else:
        add("--t1", type=float, help="rows nearer than this to a center join its canopy")
        add("--t2", type=float, help="rows nearer than this cannot become centers")
    if not thins and command != "suggest":
        add("--max-size", type=int, metavar="N", help="a canopy keeps only its N nearest rows")
        add("--max-core", type=int, metavar="N", help="the same for a core (default: half of that)")
    if command != "suggest":
        add(
            "--search-recall",
            type=float,
            metavar="R",
            help="find only this share of the near rows, such as 0.99, if that is much quicker",
        )
    _add_features(parser, text_defaults)
    add("--inclusive", action="store_true", help="count a row at exactly a radius as within it")
    orders = parser.add_mutually_exclusive_group().add_argument
    orders(
        "--order",
        choices=PLAIN_ORDERS if command == "suggest" else [*PLAIN_ORDERS, "density"],
        help=f"how centers are drawn (default: {'input' if thins else 'random'})",
    )
    orders("--order-by", metavar="COLUMN", help="draw centers from the largest value down")
    add("--seed", type=int, default=0, help="fixes the random order (default: 0)")


def _add_features(parser: Parser, text_defaults: str = "", for_means: bool = False) -> None:
    add = parser.add_argument
    add("--columns", metavar="A,B", help="the features (default: the numeric columns but ids)")
    names = [name for name, it in built_in_metrics().items() if it.takes_means or not for_means]
    for_bits = "" if for_means else ", or jaccard for bits"
    add("--metric", help=f"{', '.join(names)} (default: euclidean{for_bits})")
    add(
        "--scale",
        choices=["range", "standard", "robust", "none"],
        help="scale the columns, fill gaps, and use dates and categories too (default: range "
        "if no threshold is given and the columns have gaps or different units, else none)",
    )
    if not for_means:
        trigrams = f"compare these columns' trigrams under cosine{text_defaults}"
        add("--text", metavar="COLUMNS", help=trigrams)
        add("--bits", action="store_true", help="read an array of integers as packed bits")


def _add_reading(parser: Parser, numbers: bool) -> None:
    add = parser.add_argument_group("reading text files").add_argument
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    add(
        "--delimiter",
        type=_delimiter,
        metavar="CHAR",
        help="or 'tab', or 'spaces' for aligned columns (default: as found)",
    )
    add("--comment", type=_character, metavar="CHAR", help="skip every line that starts with this")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip", type=_count, metavar="N", help="the number of lines above the table")
    add("--no-quotes", action="store_true", help='read " as an ordinary character')
    if numbers:
        add("--decimal", choices=[".", ","], default=".", metavar="CHAR", help="',' reads 1,5")
        add("--thousands", type=_character, metavar="CHAR", help="',' reads 1,200 as 1200")
        add("--date-format", metavar="FORMAT", help="as for strptime, such as %%d/%%m/%%Y")


def _delimiter(text: str) -> str:
    return text if text == "spaces" else _character(text)


def _character(text: str) -> str:
    character = "\t" if text in ("tab", r"\t") else text
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"expected one ASCII character or 'tab', got {text!r}")
    return character


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, got {text!r}")
    return int(text)
