import json
from importlib.util import find_spec

import pytest

from neural_algonometry import InputError, parse_equation, read_examples
from neural_algonometry.expressions.canonical_keys import twin_key
from nn_tree import RunFolder, Settings, export, export_splits, train
from nn_tree.analysis.training_twins import compute_twin_fingerprints, load_twins
from nn_tree.interchange import split_export

SPLITS = ("train", "dev", "test")
LOAD_DATASET_SCRIPT = """
import json, sys
from datasets import load_dataset
print(json.dumps([
    {name: split.to_list() for name, split in load_dataset(directory).items()} for directory in sys.argv[1:]
]))
"""


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", "majority"],
        ["--model", "logisticCounts", "--train-fraction", 0.5, "--seed", 3, "--split-seed", 4],
        ["--model", "logisticCounts", "--split", "authors", "--exclude-func", "tan"],
        ["--model", "majority", "--train-depth", 2, "--test-depth", 3],
    ],
)
def test_the_files_hold_the_splits_of_a_run_with_the_same_flags(call, small_data, tmp_path, flags):
    assert call(train.main, "--data", small_data, *flags, "--out", tmp_path / "run").status == 0
    assert call(export.main, "--data", small_data, *flags, "--out", tmp_path / "out").status == 0
    run = RunFolder(tmp_path / "run")
    splits = {name: read_examples(tmp_path / "out" / f"{name}.jsonl") for name in SPLITS}
    assert splits["test"] == read_examples(run.predictions_file)
    assert {name: len(rows) for name, rows in splits.items()}.items() <= run.results()["equations"].items()
    training_equations = [row.equation for row in splits["train"] + splits["dev"]]
    assert set(compute_twin_fingerprints(training_equations)) == set(load_twins(run))


def test_each_row_describes_its_equation(small_data, tmp_path):
    exported = export_splits(Settings.of(data=small_data, dev_fraction=0.3), tmp_path)
    rows = {name: read_rows(split.path) for name, split in exported.items()}
    keys = {name: {twin_key(row["equation"]) for row in rows[name]} for name in SPLITS}
    training_keys = {"train": keys["train"], "dev": keys["train"], "test": keys["train"] | keys["dev"]}
    for name in SPLITS:
        for row in rows[name]:
            tree = parse_equation(row["equation"])
            assert (parse_equation(row["latex"]), row["depth"], len(row["tokens"])) == (tree, tree.depth, tree.size)
            assert row["twin_in_training"] == (twin_key(tree) in training_keys[name])
    assert {row["twin_in_training"] for row in rows["test"]} == {False, True}
    (row,) = (row for split in rows.values() for row in split if row["equation"] == "tan(x)*3 = 7*tan(x)")
    assert row["tokens"] == ["Equality", "Mul", "tan", "x", "3", "Mul", "7", "tan", "x"]
    assert (row["label"], row["kind"]) == (0, "symbolic")
    assert sum(split.numeric_count for split in exported.values()) == 24


def test_ids_are_unique_and_do_not_depend_on_the_row_order(tmp_path):
    lines = ["x = x,1", "x + 1 = x,0", "x = x,1"]
    ids = []
    for name, rows in (("first", lines), ("second", [lines[1], lines[0], lines[2]])):
        (data := tmp_path / f"{name}.csv").write_text("\n".join(["equation,label", *rows]))
        exported = export_splits(Settings.of(data=data, test_data=data, dev_fraction=0), tmp_path / name)
        ids.append({row["id"]: row["equation"] for split in exported.values() for row in read_rows(split.path)})
    assert ids[0] == ids[1]
    assert len(ids[0]) == 6


@pytest.mark.parametrize(
    ("model", "test_count", "numeric_count"), [("lstmTreeInpOut", 3927, 392), ("lstmTree", 3526, 0)]
)
def test_iclr2018_has_a_test_set_for_each_kind_of_model(upstream, tmp_path, model, test_count, numeric_count):
    test = export_splits(Settings.of("iclr2018", model=model, train_fraction=0.01), tmp_path)["test"]
    assert (test.row_count, test.numeric_count) == (test_count, numeric_count)
    assert "decimal_expansion" not in {row["kind"] for row in read_rows(test.path)}


def test_existing_files_need_force_which_deletes_a_stale_split(call, small_data, tmp_path):
    flags = "--data", small_data, "--out", tmp_path
    assert call(export.main, *flags).status == 0
    original_files = read_files(tmp_path)
    call(export.main, *flags, "--dev-fraction", 0).assert_error("train.jsonl", "--force")
    call(export.main, "--data", tmp_path / "test.jsonl", "--out", tmp_path, "--force").assert_error("an input")
    assert read_files(tmp_path) == original_files
    assert "The dev split is empty" in call(export.main, *flags, "--dev-fraction", 0, "--force").out
    assert set(read_files(tmp_path)) == {"train.jsonl", "test.jsonl"}


def test_a_failure_in_the_last_split_changes_no_file(small_data, tmp_path, monkeypatch):
    export_splits(Settings.of(data=small_data), tmp_path)
    original_files, generate_ids = read_files(tmp_path), split_export.generate_ids

    def fail_on_test_split(split, texts):
        if split == "test":
            raise KeyboardInterrupt
        return generate_ids(split, texts)

    monkeypatch.setattr(split_export, "generate_ids", fail_on_test_split)
    with pytest.raises(KeyboardInterrupt):
        export_splits(Settings.of(data=small_data, split_seed=1), tmp_path, force=True)
    assert read_files(tmp_path) == original_files


def test_invalid_arguments_are_rejected(call, small_data, tmp_path):
    call(export.main, "--data", small_data).assert_error("--out")
    call(export.main, "--out", tmp_path, "--derived", 5).assert_error("unrecognized", "--derived")
    call(export.main, "--out", small_data).assert_error("is not a directory")
    with pytest.raises(InputError, match="out"):
        export_splits(Settings.of(data=small_data), "")


@pytest.mark.skipif(not find_spec("datasets"), reason="Hugging Face's datasets is not installed")
def test_hugging_face_reads_the_directory(small_data, tmp_path, run_python):
    directories = tmp_path / "three", tmp_path / "two"
    exports = [
        export_splits(Settings.of(data=small_data, dev_fraction=fraction), directory)
        for fraction, directory in zip((0.1, 0), directories, strict=True)
    ]
    environment = {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    result = run_python("-c", LOAD_DATASET_SCRIPT, *directories, env=environment)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [
        {name.replace("dev", "validation"): read_rows(split.path) for name, split in exported.items()}
        for exported in exports
    ]
