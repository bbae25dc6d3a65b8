"""The solver's verdicts on the six releases. Run this module, with the released data, to count them again."""

import pandas as pd

from clutrr_lib.data.audit import audit
from clutrr_lib.data.formats.releases import RELEASES, load
from clutrr_lib.experiments.results import OUR_RECORDS
from clutrr_lib.kinship.solver import VERDICTS
from clutrr_lib.replication.text import as_csv, write

AUDIT = OUR_RECORDS / "audit.csv"


def count_verdicts() -> pd.DataFrame:
    counts = {name: audit(load(name))[["rows", *VERDICTS]].astype(int) for name in RELEASES}
    return pd.concat(counts, names=["release"]).reset_index()


def stored_audit() -> pd.DataFrame:
    return pd.read_csv(AUDIT, dtype={"release": str})


if __name__ == "__main__":
    write(AUDIT, as_csv(count_verdicts()))
    print(f"Wrote {AUDIT}")
