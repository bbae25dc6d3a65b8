import json
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

from clutrr_lib.data.audit import verdict
from clutrr_lib.data.generate import generate
from clutrr_lib.data.puzzle import Dataset
from clutrr_lib.errors import ClutrrError
from clutrr_lib.kinship.relations import WORDS
from clutrr_lib.llm import local
from clutrr_lib.llm.asking import ask
from clutrr_lib.llm.conclusions import parse_answer
from clutrr_lib.llm.prompts import ASSUMPTIONS, prompts
from clutrr_lib.llm.score import score

DATA = generate([2], [2], train_rows=6, test_rows=4, templates="plain")
VOCABULARY = ["<end>", "<unknown>", *WORDS]
TEXTS = ["son", "aunt wife niece uncle father", "mother husband"]
RECORDS = [{"id": str(i), "prompt": text} for i, text in enumerate(TEXTS)]


def test_a_prompt_fixes_the_direction_and_hides_the_answer():
    for record, puzzle in zip(prompts(DATA), DATA.test, strict=True):
        a, b = puzzle.query
        assert list(record) == ["id", "prompt"] and record["id"] == puzzle.id
        assert record["prompt"].endswith(
            f"{puzzle.story}\nQuestion: {b} is {a}'s what?\nAnswer: {b} is {a}'s"
        )
    assert list(prompts(Dataset({"test": [replace(p, answer=None) for p in DATA.test]}))) == list(
        prompts(DATA)
    )


def test_shots_are_seeded_training_rows():
    prompt = next(prompts(DATA, shots=3))["prompt"]
    shown = [p for p in DATA.train if p.story in prompt]
    assert len(shown) == 3 and all(f"{p.query[0]}'s {p.answer}\n" in prompt for p in shown)
    assert prompt == next(prompts(DATA, 3))["prompt"] != next(prompts(DATA, 3, seed=1))["prompt"]


def test_a_test_story_is_never_a_shot():
    with pytest.raises(ClutrrError, match="from 0 to 6"):
        prompts(Dataset({"train": DATA.train + DATA.test, "test": DATA.test}), shots=7)


def test_worked_examples_are_sound_proofs_that_our_parser_reads():
    data = generate([3], [2], train_rows=60, test_rows=1, rules="original")
    start, *examples, asked = next(prompts(data, 15, style="reasoning"))["prompt"].split("\n\n")
    assert ASSUMPTIONS in start and asked.endswith("Reasoning:") and len(examples) == 15
    for example in examples:
        [puzzle] = [p for p in data.train if p.story in example]
        reply = example.partition("Reasoning:")[2]
        assert str(puzzle.proof[0]) in reply and parse_answer(reply, puzzle.query) == puzzle.answer
        assert verdict(puzzle) == "entailed"
    with pytest.raises(ClutrrError, match="needs a sound proof"):
        prompts(data, 60, style="reasoning")


def test_a_template_of_your_own():
    puzzle = replace(DATA.test[0], story="[Al] said {first}.", query=("Al", "Bo"))
    template = r'{story} {second}/{first}? \boxed{answer} {"a": 1}'
    [record] = prompts(Dataset({"test": [puzzle]}), template=template)
    assert record["prompt"] == r'[Al] said {first}. Bo/Al? \boxed{answer} {"a": 1}'
    for template, shots, message in [
        ("{story}", 0, "with {question}"),
        ("{story} {question} {asumptions}", 0, "Did you mean {assumptions}"),
        ("{story} {question}", 1, "needs {examples}"),
    ]:
        with pytest.raises(ClutrrError, match=message):
            prompts(DATA, shots, template=template)


def test_repeated_ids_can_be_scored():
    data = Dataset({"one": DATA.test, "two": DATA.test})
    assert (
        score(data, {r["id"]: p.answer for r, p in zip(prompts(data), data.test, strict=True)}).overall == 1
    )


def test_prompts_and_endpoints_need_no_torch():
    code = "import sys, clutrr_lib.llm.prompts, clutrr_lib.llm.asking; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def tiny(folder, kind, chat_template=None, seed=0):
    """Save a random model and a word-level tokenizer without a padding token."""
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(VOCABULARY)}, "<unknown>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", unk_token="<unknown>", model_max_length=32
    )
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    torch.manual_seed(seed)
    shared = {
        "vocab_size": len(VOCABULARY),
        "eos_token_id": 0,
        "bos_token_id": 0,
        "tie_word_embeddings": False,
    }
    if kind == "causal":
        model = hf.GPT2LMHeadModel(
            hf.GPT2Config(n_embd=16, n_layer=1, n_head=2, initializer_range=1.0, **shared)
        )
    else:
        sizes = {
            "d_model": 16,
            "d_kv": 8,
            "d_ff": 16,
            "num_layers": 1,
            "num_heads": 2,
            "initializer_factor": 5.0,
        }
        model = hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=1, **sizes, **shared))
    model.generation_config.do_sample = True
    model.save_pretrained(folder)
    return model.eval()


def greedy(model, text, steps):
    prompt, new = [VOCABULARY.index(word) for word in text.split()], []
    while len(new) < steps and 0 not in new:
        if model.config.is_encoder_decoder:
            output = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([[1, *new]]))
        else:
            output = model(torch.tensor([prompt + new]))
        new.append(int(output.logits[0, -1].argmax()))
    return " ".join(VOCABULARY[token] for token in new if token > 1)


@pytest.mark.parametrize("kind", ["causal", "seq2seq"])
def test_batched_replies_are_the_greedy_ones(tmp_path, kind):
    model = tiny(tmp_path, kind)
    expected = {record["id"]: greedy(model, record["prompt"], 4) for record in RECORDS}
    assert len(set(expected.values())) > 1
    replies = ask(tmp_path, RECORDS, batch_size=2, max_tokens=4, out=tmp_path / "replies.jsonl")
    assert replies == expected and all(r.cut_off for r in replies.values() if len(r.split()) == 4)
    assert ask(tmp_path, RECORDS, max_tokens=4, out=tmp_path / "replies.jsonl") == expected
    tiny(tmp_path, kind, seed=1)
    with pytest.raises(ClutrrError, match="other weights"):
        ask(tmp_path, RECORDS, max_tokens=4, out=tmp_path / "replies.jsonl")


def test_a_model_in_memory_is_asked_as_it_is_now(tmp_path):
    unnamed, out = tiny(tmp_path, "causal"), tmp_path / "replies.jsonl"
    model = hf.AutoModelForCausalLM.from_pretrained(tmp_path)
    saved = ask(model, RECORDS, max_tokens=4, out=out)
    assert saved == ask(model, RECORDS, max_tokens=4, out=out)
    model.lm_head.weight.data.neg_()
    expected = [greedy(model, text, 4) for text in TEXTS]
    assert list(ask(model.train(), RECORDS, max_tokens=4).values()) == expected != list(saved.values())
    assert model.training
    with pytest.raises(ClutrrError, match="other weights"):
        ask(model, RECORDS, max_tokens=4, out=out)

    with pytest.raises(ClutrrError, match="tokenizer="):
        ask(unnamed, RECORDS)
    assert ask(unnamed, RECORDS, max_tokens=4, tokenizer=hf.AutoTokenizer.from_pretrained(tmp_path)) == saved
    with pytest.raises(ClutrrError, match="A Linear cannot be asked"):
        ask(torch.nn.Linear(1, 1), RECORDS)


def test_a_new_revision_on_the_hub_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    cached, out = tmp_path / "models--some--model", tmp_path / "replies.jsonl"
    (cached / "refs").mkdir(parents=True)

    def publish(revision):
        tiny(cached / "snapshots" / revision, "causal")
        (cached / "refs" / "main").write_text(revision)

    publish("a" * 40)
    ask("some/model", RECORDS, out=out)
    assert json.loads(out.read_text().splitlines()[0])["source"].endswith("a" * 40)
    publish("b" * 40)
    with pytest.raises(ClutrrError, match="other weights"):
        ask("some/model", RECORDS, out=out)


@pytest.mark.parametrize(("has_bfloat16", "dtype"), [(False, torch.float16), (True, torch.bfloat16)])
def test_a_simulated_gpu_gets_the_16_bits_that_it_has(tmp_path, monkeypatch, has_bfloat16, dtype):
    tiny(tmp_path, "causal").bfloat16().save_pretrained(tmp_path)
    moved = []
    monkeypatch.setattr(local, "choose_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: has_bfloat16)
    monkeypatch.setattr(hf.GPT2LMHeadModel, "to", lambda model, _: moved.append(model.dtype) or model)
    assert len(ask(tmp_path, RECORDS, max_tokens=1)) == 3 and moved == [dtype]


@pytest.mark.parametrize("step", ["to", "generate"])
def test_running_out_of_memory_is_one_line(tmp_path, monkeypatch, step):
    def run_out(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate")

    tiny(tmp_path, "causal")
    monkeypatch.setattr(hf.GPT2LMHeadModel, step, run_out)
    with pytest.raises(ClutrrError, match=r"^.*memory.*smaller model\.$"):
        ask(tmp_path, RECORDS)


def test_the_chat_template_is_used(tmp_path):
    model = tiny(
        tmp_path, "causal", "{{ messages[0].content }}{% if add_generation_prompt %} sister{% endif %}"
    )
    expected = [greedy(model, f"{text} sister", 4) for text in TEXTS]
    assert list(ask(tmp_path, RECORDS, max_tokens=4).values()) == expected
    assert expected != [greedy(model, text, 4) for text in TEXTS]


@pytest.mark.parametrize(("kind", "room"), [("causal", 16), ("seq2seq", 32)])
def test_a_long_prompt_does_not_stop_the_others(tmp_path, kind, room):
    tiny(tmp_path, kind)
    with pytest.warns(UserWarning, match=f"long has {room + 1} tokens.*room for {room}"):
        assert len(ask(tmp_path, [*RECORDS, {"id": "long", "prompt": "son " * (room + 1)}])) == 3


@pytest.mark.parametrize("lost", ["*", "model.safetensors", "tokenizer*"])
def test_an_incomplete_model_is_refused(tmp_path, lost):
    tiny(tmp_path, "causal")
    for file in tmp_path.glob(lost):
        file.unlink()
    with pytest.raises(ClutrrError, match="Cannot load the language model"):
        ask(tmp_path, RECORDS)


def test_an_encoder_is_refused(tmp_path):
    hf.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ClutrrError, match="an encoder"):
        ask(tmp_path, RECORDS)


@pytest.mark.slow
def test_flan_t5():
    name = "google/flan-t5-small"
    try:
        hf.AutoModelForSeq2SeqLM.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} is not cached and cannot be downloaded")
    result = score(DATA, ask(name, prompts(DATA)))
    assert not result.missing and len(result.unparsed) < len(DATA.test)
