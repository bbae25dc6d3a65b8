"""Devices, with no GPU needed: a simulated second one, and CUDA set-ups that do not work."""

import os

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

import clutrr_lib as cl
from clutrr_lib.experiments import loop
from clutrr_lib.models import hardware
from clutrr_lib.models.contract import is_trained
from clutrr_lib.models.registry import MODELS

SMOKE = {"preset": "smoke", "progress": False, "precision": "float32"}
OTHER = torch.device("cpu", 1)  # torch takes this for the CPU


class SecondDevice(TorchFunctionMode):
    """Keeps track of which tensors are on OTHER, and refuses what a GPU would refuse."""

    def __init__(self):
        super().__init__()
        self.there, self.steps = WeakIdKeyDictionary(), 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        attribute = getattr(getattr(function, "__self__", None), "__name__", "")
        leaves = tree_leaves([args, kwargs])
        tensors = [leaf for leaf in leaves if torch.is_tensor(leaf)]
        is_there = any(tensor in self.there for tensor in tensors)
        if attribute == "device" and is_there:
            return OTHER
        if attribute == "data" and name == "__set__":  # how a module moves its weights
            self.there.pop(args[0], None)
            self.there.update({args[0]: True} if args[1] in self.there else {})
            return function(*args)
        if name in ("numpy", "__array__") and is_there:
            raise TypeError("This tensor is not on the CPU.")

        asked = [
            leaf for leaf in leaves if isinstance(leaf, torch.device | str) and str(leaf).startswith("cpu")
        ]
        asked += ["cpu"] if name == "cpu" else []
        if asked:
            is_there = asked[0] == OTHER
        elif name in ("__getitem__", "__setitem__") and args[0] in self.there:  # an index may be on the CPU
            self.check(name, [args[0], *args[2:]])
        elif name not in ("copy_", "_has_compatible_shallow_copy_type"):
            self.check(name, tensors)
        self.steps += is_there and name == "backward"

        result = function(*args, **kwargs)
        if name in ("to", "cpu") and (args[0] in self.there) != is_there:
            result = result.clone()
        if is_there and name != "copy_":
            self.there.update({leaf: True for leaf in tree_leaves(result) if torch.is_tensor(leaf)})
        return result

    def check(self, name, tensors):
        places = {t in self.there for t in tensors if torch.is_tensor(t) and (t.ndim or t in self.there)}
        if len(places) > 1:
            raise RuntimeError(f"{name} found tensors on two devices.")


@pytest.fixture
def second_device(monkeypatch):
    monkeypatch.setattr(hardware, "GPU", OTHER)
    monkeypatch.setattr(hardware, "has_gpu", lambda: True)
    with SecondDevice() as mode:
        yield mode


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        *((model, {}) for model in MODELS if is_trained(model)),
        ("bert", {"finetune": True}),
        ("reader", {"readers": 2, "encoder": True}),
        ("latent-reader", {"readers": 2, "encoder": True}),
        ("mac", {"teacher": True, "nonlinear_read": False}),
    ],
)
def test_every_model_trains_and_predicts_on_a_second_device(small, tiny_bert, second_device, model, changes):
    if "bert" in model or "encoder" in changes:
        changes = changes | {"encoder": tiny_bert}
    if "teacher" in changes:
        changes = changes | {"teacher": cl.train("gin", small, **SMOKE)}
    run = cl.train(model, small, device="cuda", **SMOKE, **changes)
    assert second_device.steps
    assert cl.load_run(run.folder).predict(small.test) == list(run.predictions.prediction)
    assert not any(weight in second_device.there for weight in run.network.parameters())
    run.explain(small.test[0]) if run.explains else run.attention(small.test[0])


def test_check_model_passes_a_correct_model_there_and_finds_a_mix_up(second_device):
    class Careless(cl.Model):
        inputs = "text"

        def __init__(self, vocabulary, settings):
            super().__init__()
            self.words = torch.nn.EmbeddingBag(len(vocabulary), 22, padding_idx=0)

        def forward(self, batch):
            return self.words(batch.tokens) + torch.zeros(22)

    assert cl.check_model("gin", device="cuda").passed.all() and second_device.steps
    assert cl.check_model(Careless, device="cpu").passed["shapes"]
    assert "two devices" in cl.check_model(Careless).detail["shapes"]  # it uses the device that `train` will


def test_prepare_may_use_the_models_layers_with_plain_tensors(small, second_device):
    class Prepared(cl.Model):
        inputs = "text"

        def __init__(self, vocabulary, settings):
            super().__init__()
            self.lengths, self.classify = torch.nn.Embedding(1000, 4), torch.nn.Linear(4, 22)

        def prepare(self, puzzles):
            return {"size": self.lengths(torch.tensor([len(p.story) for p in puzzles])).detach()}

        def forward(self, batch):
            return self.classify(batch.extra["size"])

    run = cl.train(Prepared, small, restarts=2, **SMOKE)
    assert second_device.steps and run.predict(small.test) == list(run.predictions.prediction)


def test_predictions_switch_tf32_off_and_back(small):
    run, seen = cl.train("lstm-mean", small, **SMOKE), []
    run.network.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.allow_tf32))
    run.predict(small.test)
    assert seen == [False] and torch.backends.cudnn.allow_tf32


def test_float16_is_for_a_gpu(small):
    assert (
        hardware.choose_precision(cl.Settings(precision="float16").precision, hardware.GPU) == torch.float16
    )
    with pytest.raises(cl.ClutrrError, match="for a GPU"):
        cl.train("gin", small, **SMOKE | {"precision": "float16", "device": "cpu"})


@pytest.mark.parametrize("when", ["training", "predicting"])
def test_a_full_gpu_is_one_line(small, monkeypatch, when):
    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate 2 GiB")

    run = cl.train("gin", small, **SMOKE)
    monkeypatch.setattr(type(run.network), "forward", full)
    with pytest.raises(cl.ClutrrError, match="out of memory"):
        cl.train("gin", small, **SMOKE) if when == "training" else run.predict(small.test)


def test_the_cpu_never_starts_cuda(small, monkeypatch):
    def too_old(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "_lazy_init", too_old)
    monkeypatch.setattr(torch.cuda, "get_rng_state", too_old)
    run = cl.train("lstm-attn", small, device="cpu", **SMOKE)
    assert cl.load_run(run.folder).predict(small.test) == list(run.predictions.prediction)
    assert cl.check_model("gin").passed.all()


def test_a_card_with_no_kernels_gives_the_cpu_and_a_note(small, monkeypatch):
    class NoKernels(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if (kwargs or {}).get("device") == hardware.GPU:
                raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
            return function(*args, **kwargs or {})

    monkeypatch.setattr(hardware, "has_gpu", lambda: True)
    with NoKernels():
        with pytest.warns(match="no kernel image.*the CPU is used"):
            assert cl.train("gin", small, **SMOKE).record["device"] == "cpu"
        with pytest.raises(cl.ClutrrError, match="no kernel image.*device='cpu'"):
            cl.train("gin", small, device="cuda", **SMOKE)


def test_a_run_begun_on_a_cpu_resumes_with_float16s_scaler(small, tmp_path, interrupt, monkeypatch):
    options = SMOKE | {"epochs": 3, "out": tmp_path / "run"}
    begun, scaler = interrupt("gin", small, after=1, **options), torch.amp.GradScaler
    monkeypatch.setattr(loop.torch.amp, "GradScaler", lambda device, enabled: scaler(device, enabled=True))
    assert len(cl.train("gin", small, resume=True, **options).history) == 3 and begun == [0, 1, 1, 2]


def test_the_kernel_caches_are_small_during_training_unless_the_user_sized_them(small, monkeypatch):
    names, seen, epoch = hardware.KERNEL_CACHES, [], loop.Trainer.epoch
    monkeypatch.delenv(names[0], raising=False)
    monkeypatch.setenv(names[1], "7")
    monkeypatch.setattr(loop.Trainer, "epoch", lambda *all: seen.extend(map(os.getenv, names)) or epoch(*all))
    cl.train("gin", small, **SMOKE)
    assert seen == ["128", "7"] and list(map(os.getenv, names)) == [None, "7"]
