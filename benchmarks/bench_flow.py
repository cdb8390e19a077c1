"""The simulators beside OPM Flow, and the field methods beside dense algebra and scikit-learn."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import in_fresh_process, record, run_parts, timed
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn import decomposition, metrics

import stratauq as sq
from stratauq.cases import channels, co2, verification, waterflood
from stratauq.cases.runs import data_dir

ORACLES = data_dir() / "oracles" / "opm"
STRICT = [
    *("--solver-max-time-step-in-days=10", "--tolerance-cnv=1e-5", "--tolerance-cnv-relaxed=1e-5"),
    *("--tolerance-mb=1e-12", "--relaxed-max-pv-fraction=0", "--enable-opm-rst-file=true"),
]


def opm_seconds(files, *options):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        command = ["flow", "CASE.DATA", "--threads-per-process=1", *options]
        return timed(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), 1
        )[0]


def row(work, peer, theirs, ours, target):
    seconds = {"Peer": peer, "Its seconds": theirs, "Our seconds": ours}
    return {"Work": work, **seconds, "Times faster": theirs / ours, "Target": target}


def simulators():
    if not shutil.which("flow"):
        return print("OPM Flow is not installed")
    rows, deck = [], (ORACLES / "waterflood.DATA").read_text().replace("600*10", "30*200")
    for name in verification.OPM_FIELDS:
        field = verification.opm_field(name)
        include = "PERMX\n" + "\n".join(map(str, field.ravel("F"))) + "\n/\n"
        theirs = opm_seconds({"CASE.DATA": deck, "waterflood_permx.inc": include})
        ours = timed(partial(sq.flow.waterflood, field), 10)[0]
        rows.append(row(f"Waterflood, {name}", "OPM Flow, 30 steps", theirs, ours, 25))
    theirs = opm_seconds({"CASE.DATA": (ORACLES / "co2_slice.DATA").read_text()}, *STRICT)
    rows.append(row("CO2 slice", "OPM Flow", theirs, timed(verification.opm_storage)[0], 20))
    record("flow", rows)


def scaling():
    rows = []
    for n in (64, 128, 256):
        series = sq.KarhunenLoeve((n, n), n / 4, n_modes=45)
        field = np.exp(series.inverse_transform(np.random.default_rng(0).normal(size=45)))
        seconds = timed(partial(sq.flow.waterflood, field))[0]
        rows.append({"Grid": f"{n} × {n}", "Seconds": seconds})
        if n > 64:
            rows[-1]["Power of the cells (target 1.6)"] = np.log(
                seconds / rows[0]["Seconds"]
            ) / np.log(n**2 / 64**2)
    record("flow_scaling", rows)


def ensembles():
    points, physics = channels.runs().head(20).to_dict("records"), waterflood.Physics()
    cases = [(x, channels.realization(x["realization"])) for x in points]
    series = waterflood.expansion(physics, 45)
    fields = np.exp(series.inverse_transform(np.random.default_rng(0).normal(size=(20, 45))))
    works = {
        "Waterflood": (lambda **x: [sq.flow.waterflood(k, **x) for k in fields], waterflood.PROXY),
        "Channels": (lambda **x: [channels.inject(*case, **x) for case in cases], channels.PROXY),
    }
    rows = []
    for name, (work, proxy) in works.items():
        full, cheap = timed(work, 2)[0], timed(partial(work, **proxy))[0]
        rows.append(
            {
                "Case": name,
                "Seconds a run": full / 20,
                "Proxy runs in that time (target 20)": full / cheap,
            }
        )
    for name, work in {
        "Channels, with the realization and the proxy": lambda: list(map(channels.model, points)),
        "CO2": lambda: list(map(co2.model, co2.design().head(20).to_dict("records"))),
    }.items():
        rows.append({"Case": name, "Seconds a run": timed(work, 2)[0] / 20})
    record("flow_ensembles", rows)


def modes(n):
    return timed(lambda: sq.KarhunenLoeve((n, n), n / 4, n_modes=45))[0]


def fields():
    cells = np.indices((64, 64)).reshape(2, -1).T / 16
    dense = timed(
        lambda: linalg.eigh(np.exp(-cdist(cells, cells)), subset_by_index=(4051, 4095)), 1
    )
    rows = [row("45 modes on 64 × 64", "dense eigh, those modes only", dense[0], modes(64), 10)]
    seconds, gigabytes = in_fresh_process(modes, 256)
    rows.append(
        {
            "Work": f"45 modes on 256 × 256, in {gigabytes:.2f} GB",
            "Our seconds": seconds,
            "Target": "1 GB",
        }
    )
    stack = channels.realizations().reshape(channels.N_RUNS, -1).astype(float)

    def peer():
        distances = metrics.pairwise_distances(stack)
        width = np.partition(distances, 1, axis=1)[:, 1].mean()
        return decomposition.KernelPCA(50, kernel="rbf", gamma=0.5 / width**2).fit_transform(stack)

    (theirs, expected), (ours, found) = (
        timed(peer),
        timed(lambda: sq.KernelPCA(50).fit_transform(stack)),
    )
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=1e-4)
    rows.append(
        row("Kernel PCA, 1,500 fields, the same components", "scikit-learn", theirs, ours, 2)
    )
    record("fields", rows)


if __name__ == "__main__":
    run_parts(simulators, scaling, ensembles, fields)
