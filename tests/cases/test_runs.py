import pandas as pd

from stratauq.cases import runs


def test_only_rows_that_the_table_lacks_are_simulated_and_the_table_is_left_alone(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(runs, "data_dir", lambda: tmp_path)
    monkeypatch.setenv("STRATAUQ_CACHE", str(tmp_path / "cache"))
    design = pd.DataFrame({"x": [1 / 3, 2.0, 5.0], "rock": ["None", "b", "b"]})
    runs.remake("toy", lambda row: {"y": 1.0}, design[:2])
    before = (tmp_path / "toy.csv").read_bytes()
    table = runs.simulated("toy", lambda row: {"y": 2.0}, design[::-1])
    assert table.x.tolist() == [5, 2, 0.333333] and table.y.tolist() == [2, 1, 1]
    assert (tmp_path / "toy.csv").read_bytes() == before
