"""Compares indoubt's verdicts on generated services with the model's. Exits 1 on a miss or a false alarm."""

import argparse
from collections import Counter
from itertools import islice

from designs import designs
from pool import add_options, run_all
from trial import SCENARIOS, grades

MISTAKES = ("miss", "false alarm")
COLUMNS = ("right pass", "right fail", "right inconclusive", "not fixed", "no verdict", *MISTAKES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--services", type=int, default=1000)
    options = parser.parse_args()
    records = run_all(islice(designs(options.seed), options.services), options)
    tally, correct = Counter(), 0
    for record in records:
        graded = grades(record)
        tally.update(graded.items())
        correct += set(graded.values()) == {"right pass"}
        for scenario, grade in graded.items():
            if grade in (*MISTAKES, "no verdict"):
                print(f"{grade}: '{record['design']}' {scenario}\n  {record['stopped'] or record['why'][scenario]}")
    print(f"{len(records)} services; {correct} are correct and passed everything\n")
    print("| scenario |", " | ".join(COLUMNS), "|")
    for scenario in SCENARIOS:
        print(f"| `{scenario}` |", " | ".join(str(tally[scenario, grade]) for grade in COLUMNS), "|")
    return any(grade in MISTAKES for _, grade in tally)


if __name__ == "__main__":
    raise SystemExit(main())
