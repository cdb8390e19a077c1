"""1,000 boosting steps beside R's mboost, whose Rscript must be on the PATH.

Install it with: micromamba create -n mboost -c conda-forge r-mboost
"""

import os
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from harness import ROOT, record, timed

import stratauq as sq

if __name__ == "__main__":
    if not shutil.which("Rscript"):
        sys.exit(print(__doc__))
    printed = subprocess.check_output(
        ["Rscript", ROOT / "data/oracles/mboost/time.R"],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        text=True,
    )
    rows = []
    for kind, n, p, folds, theirs in re.findall(
        r"(\w+) n (\d+) p (\d+) folds (\d+) median (\S+)", printed
    ):
        rng = np.random.default_rng(1)
        X = rng.random((int(n), int(p)))
        y = np.sin(2 * np.pi * X[:, 0]) + 3 * X[:, 1] ** 2 + rng.normal(0, 0.3, len(X))
        learner = "linear" if kind == "glmboost" else "spline"
        model = sq.ComponentwiseBoosting(learner, "cv" if int(folds) else 1000)
        ours = timed(partial(model.fit, X, y), 7)[0]
        rows.append(
            {
                "Work": f"{learner}, {n} runs × {p} inputs" + ", 10-fold CV" * (folds != "0"),
                "mboost, seconds": float(theirs),
                "Our seconds": ours,
                "Times faster": float(theirs) / ours,
                "Target": 10 if learner == "linear" else 20,
            }
        )
    record("boosting", rows)
