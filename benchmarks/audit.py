"""Speed of the solver and the audit: `python benchmarks/audit.py [DATA ...]`, each DATA a release or path."""

import argparse
import time
from collections import Counter
from typing import Any

from clutrr_lib.data.audit import audit
from clutrr_lib.data.formats.releases import load
from clutrr_lib.data.generate import generate
from clutrr_lib.kinship.solver import VERDICTS, solve

CASES: dict[str, tuple[int, dict[str, Any]]] = {
    "k=3": (3, {}),
    "k=10": (10, {}),
    "k=100": (100, {}),
    "k=100, 20 of each noise": (100, {"noise": "all", "noise_amount": 20}),
    "k=30, original rules": (30, {"rules": "original"}),
    "k=100, original rules": (100, {"rules": "original"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", help="data sets to audit")
    sources = parser.parse_args().data
    base = 0.0
    for name, (k, options) in CASES.items():
        rows = generate(k, [], train_rows=44, templates="plain", **options).train
        start = time.process_time()
        verdicts = Counter(solve(p.facts, p.genders, p.query, p.answer).verdict for p in rows)
        each = (time.process_time() - start) / len(rows)
        base = base or each
        print(f"{name:24} {1000 * each:7.1f} ms a row  {each / base:6.0f} x k=3  {dict(verdicts)}")

    loading = auditing = 0.0
    for source in sources:
        start = time.process_time()
        data = load(source)
        loaded = time.process_time()
        table = audit(data)
        loading += loaded - start
        auditing += time.process_time() - loaded
        tests = table.loc[list(data.tests), ["rows", *VERDICTS]].sum()
        others = table.drop(list(data.tests))[["rows", *VERDICTS]].sum()
        print(f"{source}\n  test  {tests.to_dict()}\n  other {others.to_dict()}")
    if sources:
        print(f"Audit: {auditing:.1f} CPU seconds, {auditing / loading:.2f} x loading ({loading:.1f})")


if __name__ == "__main__":
    main()
