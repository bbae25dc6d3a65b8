import json
import random
import re
from dataclasses import replace

import pytest
import torch

import clutrr_lib as cl
from clutrr_lib.experiments.loop import _stalled, training_batches
from clutrr_lib.experiments.train import hold_out
from clutrr_lib.models import hardware
from clutrr_lib.models.contract import is_trained
from clutrr_lib.models.layers import BiLSTM
from clutrr_lib.models.registry import MODELS

SMOKE = {"preset": "smoke", "progress": False}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def same_weights(first, second):
    return all(map(torch.equal, first.network.state_dict().values(), second.network.state_dict().values()))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_scores_and_reloads(small, tiny_bert, model):
    run = cl.train(model, small, encoder=tiny_bert if "bert" in model else "", **SMOKE)
    answers = cl.load_run(run.folder).predict(small.test)
    assert answers == list(run.predictions.prediction)
    assert run.overall == sum(a == p.answer for a, p in zip(answers, small.test, strict=True)) / 20
    assert list(run.accuracy) == ["1.2_test", "1.5_test"]
    assert sorted(path.name for path in run.folder.glob("[!.]*")) == [
        "predictions.json",
        "run.json",
        "weights.pt",
    ]


def test_accuracy_counts_examples_not_splits(small):
    right = [replace(puzzle, answer="son") for puzzle in small.train]
    splits = {
        "train": right,
        "a": right[:3],
        "b": [replace(right[0], answer="aunt"), replace(right[1], answer=None)],
    }
    run = cl.train("majority", cl.Dataset(splits))
    assert (run.accuracy, run.overall) == ({"a": 1, "b": 0}, 0.75)


def test_validation_comes_from_training_lengths(small):
    rows, held_out = hold_out(small, 0.2)
    assert (len(rows), len(held_out)) == (64, 16)
    assert sorted(p.id for p in rows + held_out) == sorted(p.id for p in small.train)
    given = cl.Dataset({"train": small.train, "validation": small.test})
    assert hold_out(given, 0.2) == (small.train, small.splits["1.2_test"])


def test_test_rows_reach_neither_weights_nor_vocabulary(small):
    other = cl.Dataset(
        small.splits | {"1.2_test": [replace(p, story=p.story + " Zyzzyva.") for p in small.test]}
    )
    first, second = (cl.train("lstm-attn", data, epochs=2, **SMOKE) for data in (small, other))
    assert same_weights(first, second) and "zyzzyva" not in second.vocabulary


def test_the_best_epoch_of_the_best_restart_is_kept():
    data = cl.generate(train_rows=150, test_rows=0)
    run = cl.train("gin", data, preset="class", epochs=40, patience=3, restarts=2, learning_rate=0.02)
    held_out = hold_out(data, 0.2)[1]
    right = sum(a == p.answer for a, p in zip(run.predict(held_out), held_out, strict=True))
    assert right / 60 == run.history.validation_accuracy.max() > run.history.validation_accuracy.iloc[-1]
    for _, epochs in run.history.groupby("restart"):
        assert len(epochs) == epochs.validation_accuracy.argmax() + 1 + 3


@pytest.mark.parametrize(
    ("accuracies", "stop"),
    [
        ([0.5, 0.5], False),
        ([0.5, 0.4, 0.504], True),
        ([0.5, 0.504, 0.508], False),
        ([0.9, 0.1, 0.2, 0.8], True),
    ],
)
def test_training_stops_when_the_gains_are_negligible(accuracies, stop):
    history = [{"validation_accuracy": accuracy} for accuracy in accuracies]
    assert _stalled(history, cl.Settings(patience=2, min_gain=0.005)) == stop


def test_a_seed_repeats_a_run_and_leaves_the_callers_random_numbers(small, tmp_path):
    state = torch.get_rng_state()
    runs = [cl.train("mac", small, seed=s, out=tmp_path / str(i), **SMOKE) for i, s in enumerate([3, 3, 4])]
    assert same_weights(runs[0], runs[1]) and not same_weights(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())


@pytest.fixture
def interrupted(small, tmp_path, interrupt):
    """The arguments of a distilled run that was stopped in its third epoch, and the epochs begun so far."""
    options = SMOKE | {
        "teacher": cl.train("gin", small, **SMOKE),
        "epochs": 4,
        "dropout": 0.2,
        "batch_size": 16,
    }
    return options, interrupt("mac", small, after=2, out=tmp_path / "run", **options)


def test_an_interrupted_run_resumes_to_the_same_result(small, tmp_path, interrupted):
    options, begun = interrupted
    with pytest.raises(cl.ClutrrError, match="unfinished"):
        cl.load_run(tmp_path / "run")
    resumed = cl.train("mac", small, out=tmp_path / "run", resume=True, **options)
    cl.train("mac", small, out=tmp_path / "run", resume=True, **options)  # finished: only loaded
    assert begun == [0, 1, 2, 2, 3]
    unbroken = cl.train("mac", small, **options)
    assert same_weights(resumed, unbroken) and list(resumed.history.loss) == list(unbroken.history.loss)


def test_a_damaged_checkpoint_is_a_clear_error(small, tmp_path, interrupted):
    path = tmp_path / "run" / "checkpoint-0.pt"
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(cl.ClutrrError, match="checkpoint-0.pt is missing or damaged. Delete it"):
        cl.train("mac", small, out=path.parent, resume=True, **interrupted[0])


def test_damaged_or_newer_runs_are_clear_errors(small):
    run = cl.train("lstm-mean", small, **SMOKE)
    weights, record = run.folder / "weights.pt", run.folder / "run.json"
    content = bytearray(weights.read_bytes())
    content[content.index(run.network.classify[0].weight.detach().numpy().tobytes())] ^= 1
    weights.write_bytes(content)
    with pytest.raises(cl.ClutrrError, match="damaged"):
        cl.load_run(run.folder).predict(small.test)
    for text, message in [
        (json.dumps({"format": 99}), "format 99"),
        ("{", "damaged"),
        ('{"format": 1}', "damaged"),
    ]:
        record.write_text(text)
        with pytest.raises(cl.ClutrrError, match=message):
            cl.load_run(run.folder)


def test_nothing_is_overwritten(small, tmp_path):
    cl.train("gin", small, out=tmp_path / "run", **SMOKE)
    with pytest.raises(cl.ClutrrError, match="other data, settings or code"):
        cl.train("gin", small, out=tmp_path / "run", seed=1, **SMOKE)
    with pytest.raises(cl.ClutrrError, match="other files"):
        cl.train("gin", small, out=tmp_path, **SMOKE)


def test_a_refused_run_leaves_its_folder_free(small, tmp_path):
    bare = cl.Dataset({"train": [replace(puzzle, chain=()) for puzzle in small.train]})
    with pytest.raises(cl.ClutrrError, match="no facts"):
        cl.train("gin", bare, out=tmp_path / "run", **SMOKE)
    assert cl.train("gin", small, out=tmp_path / "run", **SMOKE).folder == tmp_path / "run"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"preset": "smoke"}, "smoke preset"),
        ({"learning_rate": 1e-7}, "its learning_rate"),
        ({"epochs": 1}, r"too little training \(3 updates\)"),
        ({"epochs": 60, "patience": 60}, "by heart"),
        ({"epochs": 40, "patience": 40, "dropout": 0.999}, "found no way in"),
    ],
)
def test_a_run_near_the_floor_says_so_each_time_with_a_cause(changes, cause):
    data = cl.generate(test_k=[2], train_rows=100, test_rows=5)
    answers = [puzzle.answer for puzzle in data.train]
    random.Random(0).shuffle(answers)  # so that there is nothing to learn
    data = cl.Dataset({"train": [replace(p, answer=a) for p, a in zip(data.train, answers, strict=True)]})
    for _ in range(2):
        with pytest.warns(match=f"gin ended near the majority floor.*{cause}"):
            cl.train("gin", data, **{"preset": "class", "progress": False, "resume": True} | changes)


def test_a_run_that_learns_has_no_warning():
    run = cl.train("gin", cl.generate(train_rows=300, test_rows=0), preset="class", progress=False)
    assert run.record["validation_accuracy"] > 0.3 and run.record["warning"] == ""


def test_buckets_use_every_row_once_with_little_padding():
    torch.manual_seed(0)
    sizes = torch.randint(10, 100, (1005,))
    batches = training_batches(sizes, 20, bucket=True)
    assert sorted(torch.cat(batches).tolist()) == list(range(1005))
    assert sum(len(rows) * sizes[rows].max() for rows in batches) < 1.1 * sizes.sum()


def test_bfloat16_on_a_cpu_without_it_is_an_error(small, monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: False)
    with pytest.raises(cl.ClutrrError, match="this CPU lacks it"):
        cl.train("lstm-attn", small, precision="bfloat16", **SMOKE | {"device": "cpu"})


@pytest.mark.skipif(not hardware.has_bfloat16(), reason="needs a CPU with bfloat16")
@pytest.mark.parametrize("model", ["lstm-attn", "rn", "mac", "gat", "gin", "reader", "latent-reader"])
def test_bfloat16_follows_float32(small, model):
    half, full = (
        cl.train(model, small, precision=p, **SMOKE).history.loss[0] for p in ("bfloat16", "float32")
    )
    assert half != full and half == pytest.approx(full, rel=0.05)


@needs_gpu
@pytest.mark.parametrize("model", [*filter(is_trained, MODELS)])
def test_cuda_with_mixed_precision_follows_the_cpu(small, tiny_bert, model):
    options = SMOKE | {
        "encoder": tiny_bert if "bert" in model else "",
        "entities": "fixed",
    }
    options |= {"word_dropout": 0} if "reader" in model else {}
    if model == "mac":
        options["teacher"] = cl.train("gin", small, device="cuda", **SMOKE)
    gpu, cpu = (cl.train(model, small, device=device, **options) for device in ("cuda", "cpu"))
    assert gpu.history.loss[0] == pytest.approx(cpu.history.loss[0], rel=0.1)
    assert cl.load_run(gpu.folder).predict(small.test) == list(gpu.predictions.prediction)
    assert (gpu.record["device"], cpu.record["device"]) == (torch.cuda.get_device_name(), "cpu")


@needs_gpu
def test_small_gradients_pass_through_an_lstm_on_cuda():
    settings = cl.Settings(device="cuda", precision="bfloat16")
    x = torch.randn(2, 5, 8, device="cuda", requires_grad=True)
    with hardware.mixed_precision(settings, hardware.GPU):
        states = BiLSTM(8, settings).cuda()(x, torch.ones(2, 5, dtype=torch.bool, device="cuda"))
    (1e-9 * states.float().sum()).backward()  # too small for float16
    assert x.grad.all()


def test_the_progress_bar_is_not_redrawn_for_every_epoch(small, capsys):
    run = cl.train("gin", small, preset="smoke", epochs=20, patience=20)
    drawn = re.findall(r"gin: +\d+%.*?\[(\d+:\d+)<", capsys.readouterr().err)
    assert len(run.history) == 20 and drawn
    assert len(drawn) <= len(set(drawn)) + 1  # once for each second on its clock, and once at the end
