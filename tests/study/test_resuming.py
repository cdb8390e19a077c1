"""What is run again and what is not: after an upgrade, and after an edit to a named file."""

import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from stratauq import study

STORED = Path(__file__).with_name("stored")  # made by earlier releases, and never to be remade


def run(name="study.toml", **options):
    return study.run(name, "out", progress=False, **options)


def calls():
    return len(Path("calls").read_text().split()) if Path("calls").exists() else 0


@pytest.fixture
def stored(tmp_path, monkeypatch):
    def stored(name):
        shutil.copytree(STORED / name, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        return pd.read_csv("out/runs.csv")

    return stored


@pytest.mark.parametrize("lost", [None, "runs.sqlite", "runs"])
def test_the_first_releases_runs_resume(stored, lost):
    old = stored("plain").drop(columns="run_error").iloc[[2, 0, 1, 3]].reset_index(drop=True)
    if lost:
        Path("out", lost).rename("elsewhere")
    pd.testing.assert_frame_equal(run()[old.columns], old[:3], check_dtype=False)
    table = run("next.toml")
    pd.testing.assert_frame_equal(table[old.columns], old, check_dtype=False)
    assert table.run_design.tolist() == ["sample"] * 3 + ["suggested"] and calls() == 0


def test_the_second_releases_runs_resume_from_their_stores_alone(stored, monkeypatch):
    old = stored("proxy")
    monkeypatch.setenv("CALLS", str(Path("calls").absolute()))
    run()
    pd.testing.assert_frame_equal(pd.read_csv("out/runs.csv"), old)
    assert calls() == 0


def test_their_named_files_are_watched_from_then_on(stored):
    stored("plain")
    assert run().z.tolist() == [7] * 3
    Path("z.txt").write_text("8")
    assert run().z.tolist() == [8] * 3 and calls() == 3


def test_a_log_that_they_share_with_new_runs_is_no_reason_to_repeat_them(stored):
    stored("plain")
    Path("calls").touch()
    Path("more.toml").write_text(Path("study.toml").read_text().replace("runs = 3", "runs = 4"))
    for name in ("study.toml", "more.toml", "study.toml"):
        run(name)
    assert calls() == 1


def test_an_edit_reaches_those_that_were_out_of_the_design_when_it_was_made(stored):
    stored("plain")
    run()
    time.sleep(0.02)  # a file's time is coarser than the clock
    Path("z.txt").write_text("8")
    run()
    assert run("next.toml").z.tolist() == [8] * 4


def test_an_edit_since_their_last_run_is_noticed(stored):
    stored("plain")
    for status in Path("out").glob("runs/*/*.status"):
        status.touch()  # as if they had been made here, just now
    Path("z.txt").write_text("8")
    os.utime("z.txt", (time.time() + 5,) * 2)
    assert run().z.tolist() == [8] * 3


def test_their_summaries_are_read_again_by_todays_rules(stored, capsys):
    old = stored("summary")
    shutil.rmtree(Path("out", old.run_folder[1]))
    Path("study.toml").write_text(Path("study.toml").read_text().replace('"max"', '"max", min = 0'))
    table = run()
    assert table.rate.tolist() == [20, old.rate[1]] and calls() == 0
    assert (
        table["water@730"].equals(old["water@730"]) and "1 runs are no" in capsys.readouterr().err
    )


@pytest.fixture
def script(tmp_path, monkeypatch):
    def script(text, settings=""):
        Path("model.sh").write_text(f"echo {{{{ x }}}} >> {tmp_path}/calls\n{text} > y.txt\n")
        Path("study.toml").write_text(
            f'runs = 3\ncommand = ["sh", "model.sh"]\ntemplates = ["model.sh"]\n{settings}\n'
            'results = "y.txt"\n[inputs]\nx = { law = "uniform", min = 0, max = 1 }'
        )

    monkeypatch.chdir(tmp_path)
    Path("calls").touch()
    Path("my data").mkdir()
    Path("my data/k.inc").write_text("1")
    Path("my data/list.inc").write_text("k.inc")
    return script


@pytest.mark.parametrize(
    "line",
    [
        "cat 'ROOT/my data/k.inc'",
        'cat "../../../../my data/k.inc"',
        "cat ROOT/my*/k.i*",
        "D='ROOT/my data'\ncat \"$D/k.inc\"",
        'L=\'ROOT/my data/list.inc\'\ncat "${L%/*}/$(cat "$L")"',
        "CASE='ROOT/my data/k'\ncat \"$CASE\".i*",
    ],
)
def test_an_edit_to_a_named_file_makes_the_runs_again(script, tmp_path, capsys, line):
    script(line.replace("ROOT", str(tmp_path)))
    first = run()
    Path("my data/k.inc").write_text("1")
    assert run().equals(first) and first.y.tolist() == [1] * 3 and calls() == 3
    Path("my data/k.inc").write_text("12")
    assert run().y.tolist() == [12] * 3 and "k.inc' changed" in capsys.readouterr().err
    Path("my data/k.inc").write_text("1")
    assert run().equals(first) and calls() == 6


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("# see 'ROOT/my data/k.inc'\necho 1", ""),
        ("cat 'ROOT/my data/k.inc'", 'unwatched = ["my data/*.inc"]'),
        ("echo {{ x }} > 'ROOT/my data/k.inc'\necho 1", ""),
    ],
)
def test_comments_unwatched_files_and_those_that_runs_write_do_not(
    script, tmp_path, line, settings
):
    script(line.replace("ROOT", str(tmp_path)), settings)
    run(workers=1)
    Path("my data/k.inc").write_text("2")
    assert run().y.tolist() == [1] * 3 and calls() == 3


def test_an_edit_while_the_study_runs_is_noticed(script, tmp_path):
    script(f"K=$(cat '{tmp_path}/my data/k.inc')\nsh -c \"$EDIT\"\necho $K")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDIT", f"echo 5 > '{tmp_path}/my data/k.inc'")
        assert run(workers=1).y.tolist() == [1, 5, 5]
    assert run().y.tolist() == [5] * 3 and calls() == 4
