import csv
import io
import json
import os
import subprocess
import sys

import pytest

import clutrr_lib as cl
from clutrr_lib.cli import main


@pytest.fixture
def clutrr(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        assert main(line.split()) == 0
        return capsys.readouterr().out

    run(
        "generate --train_tasks 1.2,1.3 --test_tasks 1.2,2.3 "
        "--train_rows 30 --test_rows 8 --seed 5 --output_dir data"
    )
    return run


def test_generate_and_audit(clutrr, tmp_path):
    names = sorted(path.name for path in (tmp_path / "data").iterdir())
    assert names == ["1.2,1.3_train.csv", "1.2_test.csv", "2.3_test.csv", "config.json"]
    splits = json.loads(clutrr("audit data --json"))["splits"]
    counts = {name: (row["rows"], row["entailed"], row["wrong"]) for name, row in splits.items()}
    assert counts == {"1.2,1.3_train": (60, 60, 0), "1.2_test": (8, 8, 0), "2.3_test": (8, 8, 0)}


def test_train_distil_predict_and_score(clutrr, tmp_path):
    clutrr("train gin data --preset smoke --out teacher")
    report = json.loads(clutrr("train mac data --preset smoke --epochs 2 --teacher teacher --out run --json"))
    assert (report["label"], report["train_examples"]) == ("mac+KD+CL", 2 * 48) and report[
        "train_seconds"
    ] > 0
    (tmp_path / "answers.csv").write_text(answers := clutrr("predict run data"))
    scored = json.loads(clutrr("score data answers.csv --json"))
    assert (scored["accuracy"], scored["overall"]) == (report["accuracy"], report["overall"])

    with (tmp_path / "bare.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "story", "query"), *((p.id, p.story, p.query) for p in cl.load("data").test)]
        )
    assert clutrr("predict run bare.csv") == answers
    assert len(list(csv.DictReader(io.StringIO(answers)))) == 16


MINE = """
import torch
from neighbour import WIDTH

class Mine(torch.nn.Module):
    inputs = "text"

    def __init__(self, vocabulary, settings, heads=1, tag="a"):
        super().__init__()
        print("A line that must stay out of the JSON.")
        self.words = torch.nn.EmbeddingBag(len(vocabulary), heads * WIDTH)

    def forward(self, batch):
        return self.words(batch.tokens)[:, :22]
"""


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_model_in_a_file_is_trained_asked_and_swept(clutrr, tmp_path, monkeypatch, capsys, jobs):
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "mine.py").write_text(MINE)
    (tmp_path / "code" / "neighbour.py").write_text("WIDTH = 22")
    model = "code/mine.py:Mine"
    report = json.loads(
        clutrr(f"train {model} data --preset smoke --set heads=2 --set tag=7 --out run --json")
    )
    assert (report["label"], report["own_settings"]) == ("Mine (heads=2, tag=7)", {"heads": 2, "tag": "7"})
    answers = csv.DictReader(io.StringIO(clutrr(f"predict run data --model {model}")))
    assert [row["prediction"] for row in answers] == list(cl.load_run("run").predictions.prediction)
    assert main(["predict", "run", "data"]) == 2 and "--model FILE.py:Mine" in capsys.readouterr().err

    options = f"--data data --seeds 1 --preset smoke --set heads=1,3 --jobs {jobs} --json"
    runs = json.loads(clutrr(f"sweep sound --models {model} counting {options}"))["runs"]
    assert {run["model"]: run["status"] for run in runs} == dict.fromkeys(
        ["Mine", "Mine (heads=3)", "counting"], "done"
    )


def test_prompts_and_perfect_replies(clutrr, tmp_path):
    ids = [json.loads(line)["id"] for line in clutrr("prompts data --shots 2").splitlines()]
    replies = [
        {"id": id, "prediction": f"The {p.answer}."} for id, p in zip(ids, cl.load("data").test, strict=True)
    ]
    (tmp_path / "replies.jsonl").write_text("\n".join(map(json.dumps, replies)))
    assert json.loads(clutrr("score data replies.jsonl --json"))["overall"] == 1
    assert json.loads(clutrr("train solver data --json"))["overall"] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required"),
        ("train lstm data", "Unknown model"),
        ("train gin nowhere", "neither a file"),
        ("train gin data --epochs 0", "epochs"),
        ("train gin data --set deph=2", "Did you mean 'depth'"),
        ("train gin data/1.2_test.csv", "no training rows"),
        ("train mac data --teacher data", "not a saved run"),
        ("predict data data", "not a saved run"),
        ("generate --test_tasks 1.101 --output_dir new", "100"),
        ("generate --train_rows 5 --output_dir data", "data"),
        ("generate --train_rows 5 --output_dir data/config.json/inside", "config.json"),
        ("score data", "--model"),
        ("sweep everything", "Unknown sweep"),
        ("sweep sound --data nowhere", "has data of its own too: sound"),
        ("sweep sound --models gat --set heads=2", "Unknown setting"),
        ("train gin data --set seed=2", "not a setting"),
        ("train gin data --set depth", "NAME=VALUE"),
        ("train mine.py data", "mine.py:MyModel"),
        ("train mine.py:Mine data", "no file mine.py"),
        ("cache clear --kind run", "Did you mean 'runs'"),
        ("cache clear --older-than -1", "0 or more"),
    ],
)
def test_bad_input_exits_2_with_one_line(clutrr, capsys, line, message):
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert not out and len(err.splitlines()) == 1 and message in err


def test_the_library_and_the_data_commands_load_no_torch():
    code = (
        "import sys, clutrr_lib as cl, clutrr_lib.cli as c; c.parser(); cl.audit(cl.generate(train_rows=5))"
    )
    subprocess.run([sys.executable, "-c", code + "; assert 'torch' not in sys.modules"], check=True)


def test_output_is_utf8_in_any_locale(tmp_path):
    (tmp_path / "Zoë.csv").write_text('story,query\n[Al] has a son [Bo].,"Al, Bo"\n', encoding="utf-8")
    command = [sys.executable, "-m", "clutrr_lib.cli", "audit", str(tmp_path)]
    assert "Zoë".encode() in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
