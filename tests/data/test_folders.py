"""Which files and rows of a folder load, in which role; and what writing into a folder may touch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.data.formats import write
from clutrr_lib.errors import ClutrrError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
DATA, OTHER = (cl.generate([2, 3], [4], train_rows=4, test_rows=6, seed=seed) for seed in (0, 1))
TRAIN, TEST = Path("d/1.2,1.3_train.csv"), Path("d/1.4_test.csv")
CONFIG = Path("d/config.json")
ORIGINAL_CONFIGS = [  # the original generator has listed its tests in both ways
    {"train_task": {"1.2,1.3": TRAIN.name}, "test_tasks": {}, "args": {TRAIN.name: {}, TEST.name: {}}},
    {"train_task": {"1.2,1.3": TRAIN.name}, "test_tasks": {"1.4": TEST.name}, "args": {TRAIN.name: {}}},
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[None, *ORIGINAL_CONFIGS])
def listed(request):
    """The folder `d`, with our config.json or the original's."""
    cl.save(DATA, "d")
    if request.param:
        CONFIG.write_text(json.dumps(request.param))


@pytest.fixture
def unlisted():
    cl.save(DATA, "d")
    CONFIG.unlink()


def table(name, *said):
    """A file with a row for each word of its split column."""
    Path(name).parent.mkdir(exist_ok=True)
    rows = [f'{name}{i},[Al] has a son [Bo].,"Al, Bo",son,{word}\n' for i, word in enumerate(said or [""])]
    Path(name).write_text("id,story,query,target,task_split\n" + "".join(rows))
    return name


def sizes(data):
    return len(data.train), len(data.validation), len(data.test)


def contents():
    return {file.name: file.read_bytes() for file in Path("d").iterdir()}


@pytest.mark.parametrize(
    ("name", "said", "expected"),
    [
        ("trainset", [""], (1, 0, 0)),
        ("my_train", ["Train", ""], (2, 0, 0)),
        ("mine", [""], (0, 0, 1)),
        ("everything", ["train", "train", "dev", "test"], (2, 1, 1)),
        ("validation", ["train"], (0, 1, 0)),
        ("gen_train23_test2to10_validation", ["train"], (0, 1, 0)),
        ("gen_train23_test2to10_train", ["train"], (1, 0, 0)),
    ],
)
def test_the_name_or_the_column_gives_the_role(name, said, expected):
    data = cl.load(table(f"{name}.csv", *said))
    assert sizes(data) == expected
    cl.save(data, "copy")
    assert cl.load("copy").splits == data.splits


@pytest.mark.parametrize(
    ("name", "said"),
    [("my_train", "test"), ("test", "train"), ("dev", "test"), ("test_unseen_in_train", "test")],
)
def test_a_name_and_a_column_that_disagree_are_refused(name, said):
    with pytest.raises(ClutrrError, match=f"line 3: .*column says {said}"):
        cl.load(table(f"{name}.csv", "", said))


def test_a_name_with_two_roles_and_no_column_is_announced():
    with pytest.warns(UserWarning, match="read as train"):
        assert sizes(cl.load(table("test_unseen_in_train.csv"))) == (1, 0, 0)


def test_saved_splits_keep_their_roles_whatever_their_rows_once_were():
    once_trained_on = cl.load(table("validation.csv", "train")).validation
    data = cl.Dataset({"train": once_trained_on, "dev": once_trained_on, "mine": once_trained_on})
    cl.save(data, "d")
    assert sizes(cl.load("d")) == (1, 1, 1) and cl.load("d").fingerprint == data.fingerprint


def test_only_listed_files_load(listed):
    shutil.copy(TRAIN, "d/1.2,1.3_train - Copy.csv")
    with pytest.warns(UserWarning, match="Left out .*Copy.csv"):
        assert cl.load("d").splits == DATA.splits


def test_a_listed_file_that_is_missing_is_refused(listed):
    TEST.unlink()
    with pytest.raises(ClutrrError, match=f"lacks {TEST.name}"):
        cl.load("d")
    CONFIG.unlink()  # as the message advises
    assert cl.load("d").train == DATA.train


def test_a_listed_file_that_is_cut_short_is_refused():
    cl.save(DATA, "d")
    TEST.write_text("".join(TEST.read_text().splitlines(True)[:-2]))
    with pytest.raises(ClutrrError, match="has 4 rows, not the 6"):
        cl.load("d")
    cl.save(DATA.filter(lambda puzzle: puzzle.k > 2), "fewer")
    assert len(cl.load("fewer").train) == 4


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"split_files": "a.csv"}, "split_files"),
        ({"split_files": [TEST.name], "split_rows": 6}, "split_rows"),
        ({"split_files": ["../outside_test.csv"]}, "lacks"),
        ([], "JSON object"),
    ],
)
def test_a_config_that_cannot_be_followed_is_refused(unlisted, config, message):
    table("outside_test.csv")
    CONFIG.write_text(json.dumps(config))
    with pytest.raises(ClutrrError, match=message):
        cl.load("d")


def test_another_programs_config_lists_nothing(unlisted):
    CONFIG.write_text(json.dumps({"args": {"learning_rate": 0.1}}))
    assert cl.load("d").splits == DATA.splits


@pytest.mark.parametrize(
    ("source", "rows", "name"),
    [
        (TRAIN, 8, "1.2,1.3_train - Copy"),
        (TRAIN, 8, "backup"),
        (TRAIN, 3, "small_train"),
        (TRAIN, 3, "validation"),
        (TEST, 6, "1.4_test (1)"),
    ],
)
def test_without_a_list_copied_rows_are_refused(unlisted, source, rows, name):
    pd.read_csv(source, index_col=0).tail(rows).to_csv(f"d/{name}.csv")
    with pytest.raises(ClutrrError, match=f"share {rows} of their rows"):
        cl.load("d")


def test_one_file_cannot_train_and_validate_on_a_row():
    rows = pd.read_csv(table("all.csv", "train", "train"))
    pd.concat([rows, rows.tail(1).assign(task_split="dev")]).to_csv("all.csv")
    with pytest.raises(ClutrrError, match="share 1 of their rows"):
        cl.load("all.csv")


def test_a_test_may_be_part_of_another(unlisted):
    pd.read_csv(TEST, index_col=0).tail(2).to_csv("d/hard_test.csv")
    assert sizes(cl.load("d")) == (8, 0, 8)


def test_nothing_in_a_folder_is_dropped_without_a_word():
    rows = pd.read_csv(table("d/train.csv"))
    rows.assign(id="a").to_json("d/test.json", orient="records", indent=1)
    with pd.ExcelWriter("d/dev.xlsx") as book:
        rows.assign(id="b").to_excel(book, sheet_name="rows", startrow=2)
        rows.to_excel(book, sheet_name="more")
    rows.to_pickle("d/hard_test.pkl")
    rows.assign(id="c").to_csv("d/other.tsv", sep="\t")
    Path("d/results_test.json").write_text(json.dumps({"accuracy": 1}, indent=1))
    with pytest.warns(UserWarning) as caught:
        assert list(cl.load("d").splits) == ["train", "dev", "other", "test"]
    said = " ".join(str(warning.message) for warning in caught)
    assert all(name in said for name in ("more", "hard_test.pkl", "other.tsv", "results_test"))


def test_two_files_for_one_split_are_refused(unlisted):
    pd.read_csv(TEST).head(2).to_parquet(TEST.with_suffix(".parquet"))
    with pytest.raises(ClutrrError, match="two files for the split '1.4_test'"):
        cl.load("d")


def test_a_folder_of_data_sets_names_them():
    cl.save(DATA, "all/one")
    cl.save(DATA, "all/two")
    shutil.make_archive("all/three", "zip", "all/one")
    with pytest.raises(ClutrrError, match="one, two, three.zip"):
        cl.load("all")


def test_a_second_writer_is_refused_while_the_first_is_at_work():
    second = []

    def rows():
        yield from DATA.test
        line = "generate --train_rows 4 --test_tasks 1.4 --test_rows 6 --seed 1 --output_dir d"
        command = [sys.executable, "-m", "clutrr_lib.cli", *line.split()]
        second.append(subprocess.run(command, capture_output=True))

    write(DATA.splits | {"1.4_test": rows()}, DATA.config, "d")
    assert second[0].returncode == 2 and b"being written" in second[0].stderr
    assert cl.load("d").splits == DATA.splits and set(contents()) == {TRAIN.name, TEST.name, CONFIG.name}


@pytest.mark.parametrize("renames", [1, 2])
def test_a_writer_that_stops_between_two_files_leaves_nothing_that_loads(monkeypatch, renames):
    done, rename = [], Path.replace

    def stopping(draft, path):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(rename(draft, path))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        cl.save(DATA, "d")
    with pytest.raises(ClutrrError, match="lacks"):
        cl.load("d")
    with pytest.raises(ClutrrError, match="another data set"):
        cl.save(OTHER, "d")
    cl.save(DATA, "d")
    assert cl.load("d").splits == DATA.splits


def test_a_file_with_the_same_puzzles_and_the_users_notes_is_kept(unlisted):
    TEST.write_text("Row 3 looks wrong to me\n" + TEST.read_text())
    before = contents()
    with pytest.raises(ClutrrError, match=TEST.name):
        cl.save(DATA, "d")
    assert contents() == before


@pytest.mark.parametrize("name", ["config.json", TEST.name])
def test_generate_keeps_a_users_file_that_has_one_of_our_names(name):
    Path("d").mkdir()
    Path("d", name).write_text('{"mine": 1}')
    line = "generate --train_rows 1 --test_tasks 1.4 --test_rows 1 --output_dir d"
    assert main(line.split()) == 2
    assert contents() == {name: b'{"mine": 1}'}


def test_splits_that_would_share_a_file_on_windows_are_refused():
    with pytest.raises(ClutrrError, match="differ only in case"):
        cl.save(cl.Dataset({"test": DATA.test, "Test": OTHER.test}), "d")
