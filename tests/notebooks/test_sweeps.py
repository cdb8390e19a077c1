import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from stratauq.cli import main

CHAPTERS = sorted((Path(__file__).parents[2] / "book" / "experiments").glob("*.ipynb"))


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    cells = [
        new_code_cell(
            "n_train = 1\nsizes = [1]\noutput_dir = '.'", metadata={"tags": ["parameters"]}
        ),
        new_code_cell("import stratauq as sq\nsq.notebooks.check_parameters(globals())"),
        new_code_cell(
            "import json, pathlib\nopen('calls', 'a').write('.')\n"
            "results = {'ratio': sum(sizes) / n_train, 'note': '=1+1', 'curve': [1]}\n"
            "pathlib.Path(output_dir, 'results.json').write_text(json.dumps(results))"
        ),
    ]
    kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), "toy.ipynb")
    return "toy.ipynb"


def test_the_kernel_is_encrypted_and_so_has_nothing_to_warn_of(notebook, capfd):
    assert main(["sweep", notebook, "--grid", "n_train=1", "--out", "out"]) == 0
    assert "without encryption" not in capfd.readouterr().err


def test_a_sweep_keeps_the_other_runs_when_one_fails_and_repeats_only_that(notebook, capsys):
    grid = ["--grid", "n_train=0,2", "--grid", "sizes=[1,2],[8]"]
    command = ["sweep", notebook, *grid, "--out", "out", "--workers", "2"]
    assert main(command) == 1 and "ZeroDivisionError" in capsys.readouterr().err
    table = pd.read_csv("out/results.csv")
    assert table.n_train.tolist() == [0, 0, 2, 2] and table.ratio.tolist()[2:] == [1.5, 4]
    assert table.error.notna().tolist() == [True, True, False, False] and table.note[2] == "'=1+1"
    assert main([word.replace("=0,2", "=2") for word in command]) == 0
    assert Path("calls").read_text() == "...."


@pytest.mark.parametrize(
    ("entry", "message"),
    [("n_trian=1", "Did you mean 'n_train'"), ("n_train=1,x", "got 'x'"), ("n_train", "NAME=A,B")],
)
def test_a_bad_grid_fails_before_any_work(notebook, capsys, entry, message):
    assert main(["sweep", notebook, "--grid", entry, "--out", "out"]) == 1
    assert message in capsys.readouterr().err and not Path("out").exists()


def test_bare_papermill_converts_text(notebook):
    papermill.execute_notebook(notebook, None, {"sizes": "[1,2]", "n_train": "1e1"})
    assert '"ratio": 0.3' in Path("results.json").read_text()


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
def test_each_chapter_refuses_a_misspelt_parameter(notebook, chapter):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'n_repeats'"):
        papermill.execute_notebook(chapter, None, {"n_repeat": 2})


def test_help_imports_nothing_scientific():
    script = "import sys, stratauq.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_changed_notebook_is_run_again_and_its_old_runs_are_kept(notebook):
    command = ["sweep", notebook, "--grid", "n_train=2", "--out", "out"]
    assert main(command) == 0 and Path("out/results.png").read_bytes().startswith(b"\x89PNG")
    Path(notebook).write_text(Path(notebook).read_text().replace("/ n_train", "* n_train"))
    assert main(command) == 0 and pd.read_csv("out/results.csv").ratio.tolist() == [2]
    assert len(list(Path("out/runs").glob("*/results.json"))) == 2


@pytest.mark.parametrize("place", ["chapters", "."])
def test_a_notebook_as_people_write_them(notebook, place):
    content = nbformat.read(notebook, 4)
    content.cells[0].source = "%precision 3\n!true\na, b = 3, [0, 0.5]\noutput_dir = '.'"
    content.cells[2].source = (
        "import json\nseen = {'seen': f\"{a} {b} {open('beside.txt').read()}\", 'n': len(b)}\n"
        "json.dump(seen, file := open(f'{output_dir}/results.json', 'w')); file.close()"
    )
    Path("chapters").mkdir()
    nbformat.write(content, "chapters/toy.ipynb")
    Path(place, "beside.txt").write_text("found")
    grid = ["--grid", "a=None,5", "--grid", "b=[1,0.25]"]
    assert main(["sweep", "chapters/toy.ipynb", *grid, "--out", "out", "--workers", "1"]) == 0
    table = pd.read_csv("out/results.csv", dtype=str, keep_default_na=False)
    assert table.seen.tolist() == ["None [1, 0.25] found", "5 [1, 0.25] found"]
    assert table.a.tolist() == ["None", "5"]
    if place == "chapters":
        Path(place, "beside.txt").write_text("edited")
        assert (
            main(["sweep", "chapters/toy.ipynb", "--grid", "a=5", *grid[2:], "--out", "out"]) == 0
        )
        assert pd.read_csv("out/results.csv").seen.tolist() == ["5 [1, 0.25] edited"]


def test_a_parameter_may_be_called_folder_and_a_result_error(notebook):
    text = Path(notebook).read_text().replace("sizes", "folder").replace("'note'", "'error'")
    Path(notebook).write_text(text)
    assert main(["sweep", notebook, "--grid", "folder=[3]", "--out", "out"]) == 0
    table = pd.read_csv("out/results.csv")
    assert table.ratio[0] == 3 and Path("out", table.run_folder[0], notebook).exists()
