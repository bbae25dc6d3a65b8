"""Files that other projects and other tools wrote, and files written for them."""

import ast
import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.cli.original_flags import REFUSED
from clutrr_lib.errors import ClutrrError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
CASES = Path(__file__).parent / "cases"
NAMESAKES = CASES / "namesakes_test.jsonl"
DATA = cl.generate([2, 3], [4], noise="all", train_rows=4, test_rows=6)
ROW = '[Al] has a son [Bo].,"Al, Bo",son'


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, header, *ends):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(header + "\n" + "".join(f"{ROW}{end}\n" for end in ends or [""]))
    return name


@pytest.mark.parametrize("path", sorted(set(CASES.iterdir()) - {NAMESAKES}), ids=lambda path: path.name)
def test_other_projects_layouts_load_with_their_answers(path):
    first, *others = cl.load(path).test
    story = "[Ines] has a brother, [Tovi]. [Tovi] has a daughter, [Wren]."
    assert (first.story, first.query, first.answer) == (story, ("Ines", "Wren"), "niece")
    assert [(p.query, p.answer) for p in others] in ([], [(("Odo", "Yara"), "daughter")])
    if not others:
        assert first.chain == (("Ines", "brother", "Tovi"), ("Tovi", "daughter", "Wren"))
    if "proof" in path.name:
        assert first.proof == ((*first.chain, ("Ines", "niece", "Wren")),)


def test_any_other_layout_is_named_by_the_user(capsys):
    Path("a.csv").write_text("Text,head,tail,gold,target\n[Al] has a son [Bo].,Al,Bo,son,7\n")
    with pytest.raises(ClutrrError, match="found are: 'Text', 'head', 'tail', 'gold', 'target'. .*--field"):
        cl.load("a.csv")
    fields = {"story": "text", "first": "head", "second": "tail", "target": "gold"}
    [puzzle] = cl.load("a.csv", fields=fields).test
    assert (puzzle.query, puzzle.answer, puzzle.extra) == (("Al", "Bo"), "son", {"other_target": "7"})
    assert main(["prompts", "a.csv", *(f"--field={ours}={theirs}" for ours, theirs in fields.items())]) == 0
    assert "Bo is Al's what?" in capsys.readouterr().out
    for wrong, message in [({"target": "glod"}, "no column"), ({"stroy": "text"}, "Did you mean 'story'")]:
        with pytest.raises(ClutrrError, match=message):
            cl.load("a.csv", fields=fields | wrong)


def test_our_own_columns_come_first_and_answers_are_not_guessed():
    [puzzle] = cl.load(write("a.csv", "story,query,target,label,context,question", ",wife,b,c")).test
    assert (puzzle.answer, puzzle.extra) == ("son", {"label": "wife", "context": "b", "question": "c"})
    assert cl.load(write("b.csv", "story,query,gold")).test[0].answer is None


@pytest.mark.parametrize("layout", ["named edges", "ours"])
def test_a_row_with_two_people_of_one_name_is_left_out_and_named(layout):
    path = NAMESAKES
    if layout == "ours":
        path = write("a.csv", "story,query,target,genders", ",Al:m;Bo:m", ",Al:m;Bo:m;Al:f", ",Al:m;Bo:m")
    line, name, ids = (3, "Al", ["0", "2"]) if layout == "ours" else (2, "Una", ["0"])
    with pytest.warns(UserWarning, match=f"line {line} of .*{name}"):
        assert [puzzle.id for puzzle in cl.load(path).test] == ids


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv", "t.csv.gz", "t.jsonl.xz", "t.json"])
def test_our_rows_come_back_through_pandas(name):
    cl.save(DATA, "ours", "jsonl")
    pd.read_json("ours/5.4_test.jsonl", lines=True).to_parquet("t.parquet")
    table = pd.read_parquet("t.parquet")  # its lists are now NumPy arrays, which print without commas
    if ".json" in name:
        table.to_json(name, orient="records", lines="jsonl" in name)
    elif name != "t.parquet":
        (table.to_excel if name == "t.xlsx" else table.to_csv)(name)
    assert cl.load(name).splits == {"t": DATA.test}


def test_solve_takes_the_spellings_of_files():
    assert cl.solve([("Bo", "Neice", "Cy")], {}, ("Bo", "Cy"), "neice").verdict == "entailed"


@pytest.mark.parametrize("format", ["csv", "original"])
def test_people_are_numbered_along_the_chain(format):
    cl.save(DATA, "d", format)
    for row, puzzle in zip(pd.read_csv("d/5.4_test.csv").itertuples(), DATA.test, strict=True):
        assert ast.literal_eval(row.story_edges)[:4] == [(0, 1), (1, 2), (2, 3), (3, 4)]
        assert row.query_edge == "(0, 4)" and row.genders.startswith(f"{puzzle.query[0]}:")
    assert cl.load("d").fingerprint == DATA.fingerprint


def test_the_original_format_has_what_its_users_loaders_read():
    line = "generate --train_rows 3 --test_tasks 2.3 --test_rows 3 --format original"
    assert main(line.split()) == 0
    with open("data/2.3_test.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert ",".join(header) == (
        ",id,story,query,text_query,target,text_target,clean_story,proof_state,f_comb,task_name,"
        "story_edges,edge_types,query_edge,genders,syn_story,node_mapping,task_split"
    )
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        [sentence], (first, second) = ast.literal_eval(row["text_target"]), ast.literal_eval(row["query"])
        assert sentence == f"[{second}] is [{first}]'s {row['target']}."
        assert list(ast.literal_eval(row["node_mapping"]).values()) == list(range(row["genders"].count(":")))
    config = json.loads(Path("data/config.json").read_text())
    assert config["train_task"] == {"1.2,1.3": "1.2,1.3_train.csv"} and "2.3_test.csv" in config["args"]


@pytest.mark.slow
def test_a_release_is_written_back_in_its_own_cells(released, release):
    shutil.unpack_archive(released / "data_089907f8.zip", "theirs")
    cl.save(cl.Dataset({"1.10_test": release("089907f8").splits["1.10_test"]}), "ours", "original")
    theirs, ours = (
        pd.read_csv(next(Path(side).rglob("1.10_test.csv")), index_col=0) for side in ("theirs", "ours")
    )
    same = ["id", "query", "target", "text_target", "proof_state", "story_edges", "genders", "node_mapping"]
    assert list(ours) == list(theirs) and ours[same].to_numpy().tolist() == theirs[same].to_numpy().tolist()


def test_the_command_in_the_originals_readme_works(released):
    tasks = "--train_tasks 1.2 --test_tasks 1.2 --train_rows 500 --test_rows 10 --equal --holdout"
    flags = ["--use_mturk_template", "--data_name", "Robust - clean", "--unique_test_pattern"]
    assert main(["generate", *tasks.split(), *flags]) == 0
    data = cl.load("data")
    assert (len(data.train), len(data.test), data.config["data_name"]) == (500, 10, "Robust - clean")
    assert data.test[0].templates[0].startswith("crowd:")


def test_each_of_the_originals_flags_is_honoured_or_refused_with_our_way(capsys):
    line = ["generate", "--train_rows", "1", "--test_rows", "0", "--output", "new"]
    for flag, advice in REFUSED.items():
        assert main([*line, flag, "2"]) == 2 and advice in capsys.readouterr().err
    assert (
        main([*line, "--nonsense"]) == main(["audit", "new", "--boundary"]) == 2 and not Path("new").exists()
    )
    assert main([*line, "-v", "--analyze", "--boundary", "--question", "0", "--combination_length", "3"]) == 0
    shown = capsys.readouterr().out
    assert cl.load("new").train[0].pattern in shown and "entailed" in shown
