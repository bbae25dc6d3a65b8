import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLUTRR_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def released():
    """The folder of released CLUTRR files."""
    folder = os.environ.get("CLUTRR_DATA")
    if not folder or not (Path(folder) / "data_089907f8.zip").exists():
        pytest.skip("needs the released CLUTRR data: set CLUTRR_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def small():
    """A data set that any model trains on in a moment."""
    from clutrr_lib import generate

    return generate(train_k=[2, 3], test_k=[2, 5], train_rows=40, test_rows=10, seed=1)


@pytest.fixture
def interrupt(monkeypatch):
    """A `train` that meets Ctrl-C after some epochs. It returns a live list of the epochs begun."""
    from clutrr_lib import train
    from clutrr_lib.experiments.loop import Trainer

    epoch = Trainer.epoch

    def interrupted(*arguments, after, **options):
        begun = []

        def breaking(self, encoded, number, bar):
            begun.append(number)
            if len(begun) == after + 1:
                raise KeyboardInterrupt
            return epoch(self, encoded, number, bar)

        monkeypatch.setattr(Trainer, "epoch", breaking)
        with pytest.raises(KeyboardInterrupt):
            train(*arguments, **options)
        return begun

    return interrupted


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a randomly initialised BERT that spells words letter by letter."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    pieces += ["mother", "father", "son", "daughter", "sister", "brother", "wife", "husband"]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), max_position_embeddings=800, **sizes)).save_pretrained(
        folder
    )
    return str(folder)
