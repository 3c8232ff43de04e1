import json


def test_a_part_prints_a_markdown_table_and_saves_the_same_rows(run_python, tmp_path):
    result = run_python("-m", "benchmarks", "--only", "reading", "--quick", "--out", tmp_path / "figures.json")
    assert result.returncode == 0, result.stderr
    header, rule, *rows = [line.strip("| ").split(" | ") for line in result.stdout.splitlines() if line[:1] == "|"]
    assert header == ["Case", "Equations", "Seconds", "Equations a second", "Peak MB"]
    assert {len(row) for row in (rule, *rows)} == {len(header)}
    saved = json.loads((tmp_path / "figures.json").read_text())["reading"]
    assert [[row["Case"], f"{row['Equations']:,}"] for row in saved] == [row[:2] for row in rows]
    assert len(saved) == 5


def test_a_missing_directory_is_rejected_before_anything_runs(run_python, tmp_path):
    result = run_python("-m", "benchmarks", "--upstream", tmp_path / "absent")
    assert (result.returncode, result.stdout) == (2, "")
    assert "absent is not a directory" in result.stderr
