"""`train` trains. It continues or loads only when told to, and never looks into a user's code."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import clutrr_lib as cl
from clutrr_lib.cli import main
from clutrr_lib.experiments import key

SMOKE = {"preset": "smoke", "progress": False}


def define(sign=1):
    """A new definition of one class, as when a notebook's cell is run again."""

    class Mine(nn.Module):
        inputs = "text"
        steps = 0

        def __init__(self, vocabulary, settings):
            super().__init__()
            self.words = nn.EmbeddingBag(len(vocabulary), 22)

        def forward(self, batch):
            Mine.steps += self.training
            favoured = torch.tensor([word == os.environ.get("WORD") for word in cl.WORDS])
            return sign * self.words(batch.tokens) + 9 * favoured

    return Mine


def losses(run):
    return list(run.history.loss)


def test_it_trains_unless_told_to_resume(small):
    model = define()
    first = cl.train(model, small, **SMOKE)
    assert model.steps == 1
    assert losses(cl.train(model, small, **SMOKE)) == losses(first) and model.steps == 2
    assert losses(cl.train(model, small, resume=True, **SMOKE)) == losses(first) and model.steps == 2


def test_a_change_outside_the_code_gives_a_new_result_and_the_old_run_keeps_its_own(small, monkeypatch):
    model = define()
    old = cl.train(model, small, **SMOKE)
    recorded = json.loads((old.folder / "predictions.json").read_text())["prediction"]
    monkeypatch.setenv("WORD", small.test[0].answer)
    new = cl.train(model, small, **SMOKE)
    assert new.folder == old.folder and losses(new) != losses(old)
    monkeypatch.delenv("WORD")
    assert old.predict(small.test) == list(old.predictions.prediction) == recorded
    assert not torch.equal(old.network.words.weight, new.network.words.weight)
    assert old.record["scores"] != new.record["scores"] and cl.compare(old, new).model.nunique() == 2


def test_a_setting_that_is_read_late_is_used_and_recorded(small, tmp_path):
    read = []

    class Late(define()):
        def __init__(self, vocabulary, settings):
            super().__init__(vocabulary, settings)
            self.settings = settings

        def forward(self, batch):
            read.append(self.settings.dropout if len(read) >= 5 else None)
            return super().forward(batch)

    run = cl.train(Late, small, dropout=0.9, batch_size=8, **SMOKE)
    assert read[-1] == run.settings.dropout == 0.9
    report = cl.sweep("sound", models=[Late], data=small, seeds=1, dropout=0.9, out=tmp_path / "out", **SMOKE)
    assert list(report.model) == ["Late (dropout=0.9)"] and read[-1] == 0.9


def test_two_definitions_are_two_curves_unless_they_share_a_version(small):
    def curves(**options):
        models = define(), define()
        runs = [
            cl.train(m, small, seed=2 * i + s, **options, **SMOKE)
            for i, m in enumerate(models)
            for s in (0, 1)
        ]
        joined = cl.plot_generalization(pd.concat(map(cl.compare, runs))).axes[0]
        table = cl.compare(runs)
        assert sum("Mine" in line.get_label() for line in joined.lines) == table.model.nunique()
        return table.groupby("model").seed.nunique().to_dict()

    assert list(curves().values()) == [2, 2]
    assert curves(version="v1") == {"Mine": 4}
    named = [cl.train(define(), small, version=name, **SMOKE) for name in ("attention 1", "attention 2")]
    assert len(cl.plot_history([cl.train(define(), small, **SMOKE) for _ in "AB"]).legends[0].texts) == 2 + 1
    assert set(cl.compare(named).model) == {"Mine (version=attention 1)", "Mine (version=attention 2)"}


def test_seeds_that_are_added_after_a_restart_join_the_resumed_curve(small):
    cl.train(define(), small, **SMOKE)
    again = define()
    runs = [cl.train(again, small, seed=seed, resume=True, **SMOKE) for seed in (0, 1)]
    assert again.steps == 1 and set(cl.compare(runs).model) == {"Mine"}


@pytest.mark.parametrize("epochs_done", [0, 1])
def test_resuming_an_edited_model_never_loads_the_run_before_the_edit(small, interrupt, epochs_done):
    options = SMOKE | {"epochs": 2}
    old = cl.train(define(), small, **options)
    interrupt(define(-1), small, after=epochs_done, **options)
    assert losses(cl.load_run(old.folder)) == losses(old)  # it stays until its replacement is there
    resumed = cl.train(define(-1), small, resume=True, **options)
    assert losses(resumed) == losses(cl.train(define(-1), small, **options)) != losses(old)


def test_an_unfinished_run_is_mentioned_and_not_continued(small, interrupt):
    options = SMOKE | {"epochs": 2, "restarts": 2}
    begun = interrupt("gin", small, after=3, **options)
    with pytest.warns(match="unfinished run.*resume=True"):
        unbroken = cl.train("gin", small, **options)
    assert begun == [0, 1, 0, 1, 0, 1, 0, 1] and len(unbroken.history) == 4


def test_a_fresh_start_that_is_resumed_takes_no_restart_from_the_run_before(small, interrupt):
    options = SMOKE | {"epochs": 2, "restarts": 2}
    interrupt(define(), small, after=3, **options)
    with pytest.warns(match="unfinished"):
        interrupt(define(-1), small, after=1, **options)
    resumed = cl.train(define(-1), small, resume=True, **options)
    assert losses(resumed) == losses(cl.train(define(-1), small, **options))


def test_a_checkpoint_from_before_an_edit_is_never_continued(small, interrupt):
    options = SMOKE | {"epochs": 2}
    interrupt(define(), small, after=1, **options)
    with pytest.warns(match="unfinished"):
        interrupt(define(-1), small, after=0, **options)
    resumed = cl.train(define(-1), small, resume=True, **options)
    assert losses(resumed) == losses(cl.train(define(-1), small, **options))


def test_a_new_version_trains_the_model_that_it_builds_on_again(small):
    def built_on(base):
        return type("Top", (define(),), {"builds_on": base, "start_from": lambda self, trained: None})

    bases = define(), define(-1), define(-1)
    for base, version in zip(bases, ["v1", "v2", "v2"], strict=True):
        cl.train(built_on(base), small, version=version, resume=True, **SMOKE)
    assert [base.steps for base in bases] == [1, 1, 0]


def test_a_dry_run_does_not_join_an_edited_model_to_the_old_curve(small, tmp_path):
    options, edited = SMOKE | {"data": small, "out": tmp_path / "out"}, define(-1)
    cl.sweep("sound", models=[define()], seeds=1, **options)
    cl.sweep("sound", models=[edited], resume=True, dry_run=True, **options)
    with pytest.warns(match="afresh"):
        cl.sweep("sound", models=[edited], seeds=[1], **options)
    assert cl.results(tmp_path / "out", ours=False).model.nunique() == 2


def test_a_finished_run_in_your_folder_is_never_replaced(small, tmp_path):
    first = cl.train(define(), small, out=tmp_path / "run", **SMOKE)
    for options in ({}, {"seed": 1, "resume": True}, {"version": "v2"}):
        with pytest.raises(cl.ClutrrError, match="another folder"):
            cl.train(define(-1), small, out=first.folder, **options, **SMOKE)
    assert cl.train(define(), small, out=first.folder, resume=True, **SMOKE).record == first.record


def test_another_library_or_package_makes_another_run_and_curve(small, monkeypatch):
    runs = [cl.train("gin", small, **SMOKE)]
    monkeypatch.setattr(key, "LIBRARY", "edited")
    runs.append(cl.train("gin", small, resume=True, **SMOKE))
    version = key.metadata.version
    monkeypatch.setattr(key.metadata, "version", lambda name: "9" if "geometric" in name else version(name))
    runs.append(cl.train("gin", small, resume=True, **SMOKE))
    assert len({run.folder for run in runs}) == cl.compare(runs).model.nunique() == 3


def test_a_record_says_what_it_ran_on(small):
    record = cl.train("lstm-mean", small, **SMOKE).record
    python, torchs = sys.version.split()[0], torch.__version__.split("+")[0]
    assert record["versions"] == {"python": python, "library": cl.__version__, "torch": torchs}
    assert record["threads"] == torch.get_num_threads()


def test_students_of_unlike_teachers_are_told_apart(small):
    teachers = [cl.train("gin", small, **SMOKE), cl.train("gin", small, depth=1, seed=1, **SMOKE)]
    teachers += [cl.train(define(), small, seed=seed, **SMOKE) for seed in (2, 3)]
    options = SMOKE | {"mi_weight": 0}
    students = [cl.train("lstm-mean", small, teacher=t, seed=t.record["seed"], **options) for t in teachers]
    assert cl.compare(students).model.nunique() == 4


def test_data_sets_that_share_a_name_are_told_apart(small):
    other = cl.generate(train_k=[2, 3], test_k=[2, 5], train_rows=40, test_rows=10, seed=1, templates="plain")
    results = cl.compare(cl.train("counting", small), cl.train("counting", other, seed=1))
    assert other.name == small.name and results.data.nunique() == 2


@pytest.mark.parametrize("fault", ["lazy", "numpy"])
def test_a_model_that_could_not_be_saved_is_refused_before_training(small, fault):
    parent = define()

    class Lazy(parent):
        def __init__(self, vocabulary, settings):
            super().__init__(vocabulary, settings)
            self.spare = nn.LazyLinear(3)

    class WithState(parent):
        def get_extra_state(self):
            return {"counts": np.ones(3)}

        def set_extra_state(self, state): ...

    with pytest.raises(cl.ClutrrError, match="spare.weight" if fault == "lazy" else "_extra_state"):
        cl.train(Lazy if fault == "lazy" else WithState, small, **SMOKE)
    assert parent.steps == 0


def test_a_dry_run_touches_neither_the_model_nor_the_disk(small, tmp_path):
    layer = nn.BatchNorm1d(22)

    class Shared(define()):
        def forward(self, batch):
            return layer(super().forward(batch))

    report = cl.sweep("sound", models=[Shared], data=small, out=tmp_path / "out", dry_run=True, **SMOKE)
    assert list(report.status) == ["to do"] * 3 and report.minutes.isna().all()
    assert not layer.running_mean.any() and not list(tmp_path.iterdir())


def test_a_sweep_reuses_your_model_only_with_resume(small, tmp_path, interrupt):
    def swept(model, **options):
        report = cl.sweep("sound", models=[model], data=small, out=tmp_path / "out", **options, **SMOKE)
        assert set(report.status) == {"done"}
        return model.steps

    def seeds():
        return sorted(cl.results(tmp_path / "out", ours=False).groupby("model").seed.nunique())

    assert swept(define(), seeds=1) == 1
    assert swept(define(), seeds=[0, 4, 7], resume=True) == 2 and seeds() == [3]
    with pytest.warns(match="starts afresh"):
        assert swept(define(-1), seeds=1) == 1 and seeds() == [1, 3]
    assert swept(define(-1), seeds=2, resume=True) == 1 and seeds() == [2, 3]
    assert swept(define(), seeds=1, version="v1") == swept(define(), seeds=1, version="v1") == 1
    assert swept(define(), seeds=1, version="v1", resume=True) == 0 and seeds() == [1, 2, 3]


MODEL = """
import torch
import layers

class Net(torch.nn.Module):
    inputs = "graph"

    def __init__(self, vocabulary, settings):
        super().__init__()
        self.scores = torch.nn.Parameter(torch.zeros(22))
        self.layer = layers.Layer()

    def forward(self, batch):
        from parts.answer import WORD
        assert WORD == layers.WORD
        return (self.scores + 9 * torch.eye(22)[WORD]).expand(len(batch.query), -1)
"""
LAYERS = """
from torch_geometric.nn import MessagePassing
class Layer(MessagePassing): ...
WORD = {}
"""


def test_each_model_file_gets_its_own_neighbours_as_they_are_now(small, tmp_path, monkeypatch):
    def write(folder, word):
        (tmp_path / folder / "parts").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "model.py").write_text(MODEL)
        (tmp_path / folder / "layers.py").write_text(LAYERS.format(word))
        (tmp_path / folder / "parts" / "answer.py").write_text(f"WORD = {word}")
        return f"{tmp_path / folder}/model.py:Net"

    monkeypatch.setitem(sys.modules, "layers", np)  # the program's own
    path, models = sys.path[:], [write("a", 0), write("b", 1)]
    report = cl.sweep("sound", models=models, data=small, seeds=1, out=tmp_path / "out", **SMOKE)
    assert list(report.error) == ["", ""] and cl.results(tmp_path / "out", ours=False).model.nunique() == 2
    runs = [cl.train(model, small, **SMOKE) for model in models]
    runs.append(cl.train(write("a", 10), small, **SMOKE))
    assert [set(run.predict(small.test)) for run in runs] == [{cl.WORDS[i]} for i in (0, 1, 10)]
    (tmp_path / "a" / "parts" / "answer.py").write_text("WORD = 1 + 1")
    with pytest.raises(AssertionError):  # the model's own, which has seen the edit
        cl.train(models[0], small, **SMOKE)
    assert sys.path == path and sys.modules["layers"] is np


def test_a_file_that_is_edited_during_a_sweep_adds_no_seed_to_its_curve(small, tmp_path):
    edit = (
        "def train(self, mode=True):\n        open(__file__, 'a').write('# an edit\\n')\n        return self"
    )
    (tmp_path / "m.py").write_text(f"from clutrr_lib.models.gnn import GIN\nclass M(GIN):\n    {edit}\n")
    report = cl.sweep(
        "sound", models=[f"{tmp_path}/m.py:M"], data=small, seeds=2, out=tmp_path / "out", **SMOKE
    )
    assert list(report.status) == ["done", "failed"] and "model's file" in report.error[1]


def test_the_commands_resume_and_take_a_version(small, tmp_path, monkeypatch, capsys, interrupt):
    monkeypatch.chdir(tmp_path)
    cl.save(small, "data")
    begun = interrupt("gin", cl.load("data"), after=1, preset="smoke", epochs=2, version="v1", out="run")
    command = [
        "train",
        "gin",
        "data",
        "--preset",
        "smoke",
        "--epochs",
        "2",
        "--out",
        "run",
        "--version_tag",
        "v1",
    ]
    assert main([*command, "--resume"]) == 0 and begun == [0, 1, 1]
    assert main(command) == 2 and "--resume" in capsys.readouterr().err


# As under Homebrew, Python's prefix is a link to the folder that it imports from.
LINKED_PYTHON = """
import os, sys
link = os.path.join(os.path.dirname(__file__), "opt-python")
os.symlink(sys.base_prefix, link)
sys.base_prefix = sys.base_exec_prefix = link
sys.modules.pop("sysconfig", None)
"""


@pytest.mark.slow
def test_it_trains_with_a_linked_python_and_packages_on_the_path(small, tmp_path):
    cl.save(small, tmp_path / "data")
    (tmp_path / "sitecustomize.py").write_text(LINKED_PYTHON)
    for package in ("torch", "numpy", "torch_geometric"):  # as a cluster's modules are
        (tmp_path / package).symlink_to(__import__(package).__path__[0])
    shutil.copytree(
        cl.__path__[0], tmp_path / "clutrr_lib", ignore=shutil.ignore_patterns("llm", "views", "replication")
    )
    program = (
        "import clutrr_lib as cl; print(cl.train('gat', cl.load('data'), preset='smoke').history.loss[0])"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert float(printed) == pytest.approx(cl.train("gat", small, **SMOKE).history.loss[0])
