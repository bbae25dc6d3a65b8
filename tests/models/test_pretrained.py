import shutil
from dataclasses import replace

import pytest
import torch
from transformers import logging

import clutrr_lib as cl
from clutrr_lib.models.bert import Bert
from clutrr_lib.models.encoding import encode, tokenize
from clutrr_lib.models.pretrained import Pretrained, from_pretrained
from clutrr_lib.storage import cache_folder


def features(puzzles, **settings):
    network = Bert([], cl.Settings(**settings)).eval()
    batch = encode(network, puzzles, []).batch(torch.arange(len(puzzles)))
    return network.bert(batch)[batch.mask]


def test_frozen_features_are_the_transformers_outputs(small, tiny_bert):
    frozen = features(small.test, encoder=tiny_bert)
    assert len(frozen) == sum(len(tokenize(puzzle.story)) for puzzle in small.test)
    torch.testing.assert_close(
        frozen, features(small.test, encoder=tiny_bert, finetune=True), atol=5e-3, rtol=0
    )


def test_features_are_computed_once_and_again_if_damaged(small, tiny_bert, monkeypatch):
    first = features(small.test, encoder=tiny_bert)
    [file] = cache_folder("features").iterdir()
    file.write_bytes(b"damaged")
    assert torch.equal(features(small.test, encoder=tiny_bert), first)
    monkeypatch.delattr(Pretrained, "_load")
    assert torch.equal(features(small.test, encoder=tiny_bert), first)


def test_a_long_story_is_an_error(small, tiny_bert):
    puzzle = replace(small.test[0], story=small.test[0].story + " la" * 400)
    with pytest.raises(cl.ClutrrError, match="reads at most 800"):
        features([puzzle], encoder=tiny_bert)


def test_a_folder_without_an_encoder_is_an_error(tmp_path):
    with pytest.raises(cl.ClutrrError, match="Cannot load the encoder"):
        Pretrained(cl.Settings(encoder=str(tmp_path)))


def test_an_encoder_without_its_vocabulary_is_an_error(tiny_bert, tmp_path):
    shutil.copytree(tiny_bert, tmp_path / "half", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    with pytest.raises(cl.ClutrrError, match="Cannot load the encoder"):
        Pretrained(cl.Settings(encoder=str(tmp_path / "half")))


def test_loading_is_quiet_and_leaves_the_callers_logging_alone(tiny_bert, capsys):
    before = logging.get_verbosity()
    from_pretrained("Model", tiny_bert)
    assert (
        not capsys.readouterr().err
        and logging.get_verbosity() == before
        and logging.is_progress_bar_enabled()
    )


def test_frozen_features_can_be_made_in_mixed_precision(small, tiny_bert):
    exact = features(small.test, encoder=tiny_bert)
    [file] = cache_folder("features").iterdir()
    file.unlink()
    network = Bert([], cl.Settings(encoder=tiny_bert)).eval()
    with torch.autocast("cpu", torch.bfloat16):
        batch = encode(network, small.test, []).batch(torch.arange(len(small.test)))
        torch.testing.assert_close(network.bert(batch)[batch.mask].float(), exact, atol=0.1, rtol=0)


def test_finetuning_changes_the_transformer_and_is_saved(small, tiny_bert):
    run = cl.train("bert", small, preset="smoke", encoder=tiny_bert, finetune=True)
    before = Pretrained(run.settings).transformer.embeddings.word_embeddings.weight
    after = cl.load_run(run.folder).network.bert.transformer.embeddings.word_embeddings.weight
    assert 0 < (after - before).abs().max() < 2 * run.settings.encoder_learning_rate
