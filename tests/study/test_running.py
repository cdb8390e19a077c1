import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import resfo

from stratauq import study
from stratauq.cases.runs import data_dir
from stratauq.cli import main
from stratauq.ensembles import cluster
from stratauq.errors import InputError, RunError

MODEL = """
import json, os, time
x, kind = {{ x }}, "{{kind}}"
time.sleep(float(os.environ.get("PAUSE", 0)))
assert x < float(os.environ.get("LIMIT", 9)), "diverged"
json.dump({"y": 2 * x}, open("result.json", "w"))
open("CALLS", "a").write(f"{x}\\n")
"""
STUDY = """
runs = 6
command = ["python", "model.py"]
templates = ["model.py"]
results = "result.json"
[inputs]
x = { law = "uniform", min = 0, max = 1 }
kind = { levels = ["a; b", "$(c)"] }
"""
COMMAND = [sys.executable, "-m", "stratauq", "run", "study.toml", "--out", "out", "--workers", "2"]


@pytest.fixture(autouse=True)
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL.replace("CALLS", str(tmp_path / "calls")))
    Path("study.toml").write_text(STUDY)
    Path("calls").touch()


def calls():
    return Path("calls").read_text().split()


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def run(**options):
    return study.run("study.toml", "out", progress=False, **options)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_more_runs_and_a_suggested_batch_keep_the_finished_ones():
    first = run(workers=1)
    edit("study.toml", "runs = 6", "runs = 12")
    second = run(workers=3)
    assert second[:6].equals(first) and second.y.equals(2 * second.x) and len(calls()) == 12
    assert (
        main(["analyze", "out/runs.csv", "--output", "y", "--inputs", "study.toml", "--out", "r"])
        == 0
    )
    edit("study.toml", "runs = 12", 'design = "r/next.csv"')
    assert len(run()) == len(calls()) == 12 + len(pd.read_csv("r/next.csv"))


def test_a_changed_template_is_run_afresh_and_the_old_runs_are_kept():
    old = run()
    edit("model.py", "2 * x", "3 * x")
    assert run().y.equals(3 * old.x)
    edit("model.py", "3 * x", "2 * x")
    assert run().equals(old) and len(calls()) == 12


def test_failures_keep_their_reason_and_are_retried(monkeypatch):
    monkeypatch.setenv("LIMIT", "0.5")
    table = run()
    assert (
        table.run_error.str.contains("diverged").fillna(False).tolist() == (table.x > 0.5).tolist()
    )
    monkeypatch.delenv("LIMIT")
    assert run(retry_failed=False).equals(table)
    assert run().y.notna().all() and len(calls()) == 6


def test_a_run_past_its_time_is_stopped(monkeypatch):
    monkeypatch.setenv("PAUSE", "60")
    edit("study.toml", "runs = 6", "runs = 1\ntimeout = 0.3")
    assert "timed out after 0.3 s" in run().run_error[0]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.py", "{{ x }}", "{{ xx }}", "Did you mean 'x'"),
        ("model.py", "{{kind}}", "", "no template uses the input 'kind'"),
        ("study.toml", '"python"', '"no-such-simulator"', "not on the PATH"),
        ("study.toml", "runs =", "rnus =", "Did you mean 'runs'"),
    ],
)
def test_mistakes_are_refused_before_anything_starts(name, old, new, message):
    edit(name, old, new)
    with pytest.raises(InputError, match=message):
        run()
    assert not Path("out").exists()


def test_a_users_own_table_is_not_overwritten():
    Path("runs.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a table that stratauq wrote"):
        study.run("study.toml", ".")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes_and_repeats_nothing(monkeypatch, stop):
    monkeypatch.setenv("PAUSE", "0.6")
    command = psutil.Popen(COMMAND, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: len(calls()) >= 2)
    time.sleep(0.3)
    # joblib's tracker ends only after its parent has, in its own time.
    children = [x for x in command.children(True) if "resource_tracker" not in str(x.cmdline())]
    command.send_signal(stop)
    command.wait()
    if stop == signal.SIGINT:
        assert children and not psutil.wait_procs(children, timeout=0.2)[1]
    assert run().y.notna().all() and sorted(calls()) == sorted(set(calls()))


def test_two_commands_on_one_folder_do_each_run_once():
    commands = [subprocess.Popen(COMMAND) for _ in range(2)]
    assert [x.wait() for x in commands] == [0, 0]
    assert len(calls()) == len(pd.read_csv("out/runs.csv")) == 6


def test_a_full_disk_loses_nothing(monkeypatch):
    def full(*_):
        raise RunError("database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(RunError, match="full"):
        patch.setattr("stratauq.ensembles.store.RunStore.put", full)
        run(workers=1)
    assert run().y.notna().all() and len(calls()) == 6


def test_a_cluster_that_loses_a_worker_gives_the_same_table(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PAUSE", "0.5")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as local:
        command = subprocess.Popen([*COMMAND, "--scheduler", local.scheduler_address])
        wait_until(calls)
        psutil.Process(local.workers[0].pid).kill()
        assert command.wait(120) == 0 and len(calls()) == 6
        with cluster(local.scheduler_address) as executor:
            assert executor.submit(abs, -1).result() == 1
    monkeypatch.delenv("PAUSE")
    study.run("study.toml", "local", progress=False)
    assert Path("out/runs.csv").read_text() == Path("local/runs.csv").read_text()


@pytest.mark.parametrize("end", ["", "end = 6000"])
def test_collect_reads_summaries_and_fails_one_that_stops_early(end):
    source = data_dir() / "oracles/opm/WATERFLOOD"
    for k, steps in ((2, None), (10, 500)):
        Path(f"real-{k}").mkdir()
        Path(f"real-{k}/parameters.txt").write_text(f"ROCK:PORO 0.{k}\n")
        shutil.copy(f"{source}.SMSPEC", f"real-{k}")
        resfo.write(f"real-{k}/WATERFLOOD.UNSMRY", resfo.read(f"{source}.UNSMRY")[:steps])
    Path("study.toml").write_text(
        f'results = "*.SMSPEC"\n{end}\n[outputs]\noil = {{ vector = "FOPT" }}\n'
        'water = { vector = "FWIT", at = 2001-01-01 }\n'
        'rise = { vector = "FWIT", reduce = "rise", initial = 0 }\n'
    )
    assert main(["collect", "study.toml", "real-*", "--out", "out"]) == 0
    whole, short = pd.read_csv("out/runs.csv").to_dict("records")
    assert (whole["run_id"], whole["ROCK:PORO"], whole["oil_unit"]) == ("real-2", 0.2, "SM3")
    expected = [0.5165 * 819_200, 81.92 * 366, 81.92 * 6000]
    assert [whole[x] for x in ("oil", "water", "rise")] == pytest.approx(expected, rel=1e-3)
    assert pd.isna(short["oil"]) and " early, at day" in short["run_error"]


def test_a_lost_scheduler_is_an_error_and_fails_no_run(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("PAUSE", "0.3")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as local:
        command = subprocess.Popen(
            [*COMMAND, "--scheduler", local.scheduler_address], stderr=subprocess.PIPE, text=True
        )
        wait_until(calls)
    said = command.communicate(timeout=120)[1]
    assert "scheduler was lost" in said and "Traceback" not in said and command.returncode == 1
    assert not Path("out/runs.csv").exists()
    assert run(retry_failed=False).y.notna().all()


def test_collect_gives_what_run_gave():
    ran = run().sort_values("x")
    collected = study.collect("study.toml", "out/runs/*/*", "again").sort_values("x")
    assert (
        collected[["x", "kind", "y"]].to_numpy().tolist()
        == ran[["x", "kind", "y"]].to_numpy().tolist()
    )


@pytest.mark.skipif(not shutil.which("flow"), reason="OPM Flow is not installed")
def test_the_opm_example_runs_and_agrees_with_its_stored_table():
    shutil.copytree(data_dir().parent / "examples" / "opm", ".", dirs_exist_ok=True)
    edit("study.toml", "runs = 40", "runs = 10")
    table, stored = run(), pd.read_csv(data_dir() / "opm_example.csv")
    assert table.oil.tolist() == pytest.approx(stored.oil[:10].tolist(), rel=0.01)
    assert study.analyze("out/runs.csv", "oil", inputs="study.toml").summary["runs_used"] == 10
