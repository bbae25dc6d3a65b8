"""Run a transformers model on prompts, on this computer. `model` is a name, a folder or the model itself."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from torch.nn.utils.rnn import pad_sequence

from clutrr_lib.errors import ClutrrError, as_list
from clutrr_lib.llm.prompts import STYLES
from clutrr_lib.llm.replies import Failure, Reply, Save
from clutrr_lib.models.hardware import choose_device, choose_precision
from clutrr_lib.models.hub import pretrained
from clutrr_lib.storage import digest, files_in

WEIGHT_FILES = (".safetensors", ".bin")
# A model's own defaults may sample, or penalise the words that the prompt lists.
GREEDY = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0}


def name_of(model: Any) -> str:
    if isinstance(model, str):
        return model
    if not hasattr(model, "generate"):
        raise ClutrrError(
            f"A {type(model).__name__} cannot be asked. Give a name, a folder, or a model with `generate`."
        )
    return model.name_or_path or type(model).__name__


def weights_of(model: Any) -> str:
    """What tells these weights from others of the same name."""
    if not isinstance(model, str):
        content = hashlib.sha256()
        for weight in model.parameters():
            content.update(weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
        return f"weights {content.hexdigest()[:16]}"
    if Path(model).is_dir():
        _, files = files_in(model)
        return f"files {digest([file for file in files if file[0].endswith(WEIGHT_FILES)])}"
    with _loading(model):
        config = hf.utils.cached_file(model, "config.json")
        return f"revision {Path(str(config)).parent.name}"  # the cache has a folder for each


def ask_locally(
    model: Any, tokenizer: Any, prompts: Mapping[str, str], save: Save, batch_size: int, max_tokens: int
) -> None:
    """Pass each prompt's greedy reply, or its failure, to `save`."""
    name = name_of(model)
    with _loading(name):
        model = _load(model) if isinstance(model, str) else model
        if tokenizer is None and not model.name_or_path:
            raise ClutrrError("This model does not name its tokenizer. Give it with `tokenizer=`.")
        tokenizer = tokenizer or pretrained(hf.AutoTokenizer, model.name_or_path)
    causal = not model.config.is_encoder_decoder
    tokens = {id: _encode(tokenizer, prompt) for id, prompt in prompts.items()}

    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 10**9
    room = max(0, min(tokenizer.model_max_length, positions) - (max_tokens if causal else 0))
    for id in prompts:
        if (length := len(tokens[id])) > room:
            reason = f"the prompt for {id} has {length:,} tokens, and {name} has room for {room:,}"
            save(id, Failure(f"{reason}. Use fewer shots, a lower max_tokens or another model."))
            del tokens[id]

    ids = sorted(tokens, key=lambda id: -len(tokens[id]))  # like lengths together: little padding
    for start in range(0, len(ids), batch_size):
        batch = ids[start : start + batch_size]
        outcomes = _generate(model, tokenizer, [tokens[id] for id in batch], max_tokens)
        for id, outcome in zip(batch, outcomes, strict=True):
            if isinstance(outcome, Reply) and causal and not tokenizer.chat_template:
                # A base model runs on into a story of its own.
                is_reasoning = prompts[id].endswith(STYLES["reasoning"].opening)
                text, ran_on, _ = outcome.partition("\n\n" if is_reasoning else "\n")
                outcome = Reply(text, outcome.cut_off and not ran_on)
            save(id, outcome)


def _encode(tokenizer: Any, prompt: str) -> list[int]:
    if is_chat := bool(tokenizer.chat_template):
        messages = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
    return tokenizer(prompt, add_special_tokens=not is_chat, verbose=False)["input_ids"]


def _generate(model: Any, tokenizer: Any, prompts: list[list[int]], max_tokens: int) -> list[Reply | Failure]:
    """It leaves the model and the tokenizer as they were, since they may be the user's."""
    causal = not model.config.is_encoder_decoder
    ends = [tokenizer.pad_token_id, tokenizer.eos_token_id, *as_list(model.generation_config.eos_token_id)]
    pad = next((token for token in ends if token is not None), 0)

    rows, side = [torch.tensor(prompt) for prompt in prompts], "left" if causal else "right"
    inputs = pad_sequence(rows, batch_first=True, padding_value=pad, padding_side=side)
    mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True, padding_side=side)
    modes = {module: module.training for module in model.modules()}
    try:
        output = model.eval().generate(
            input_ids=inputs.to(model.device),
            attention_mask=mask.to(model.device),
            max_new_tokens=max_tokens,
            pad_token_id=pad,
            **GREEDY,
        )
    except torch.OutOfMemoryError:
        reason = "the GPU ran out of memory. Use a lower batch_size or max_tokens, or a smaller model."
        return [Failure(reason)] * len(prompts)
    finally:
        for module, was_training in modes.items():
            module.training = was_training
    new = output[:, inputs.shape[1] :] if causal else output
    return [
        Reply(tokenizer.decode(reply, skip_special_tokens=True).strip(), cut_off=reply[-1] not in ends)
        for reply in new.tolist()
    ]


def _load(name: str) -> Any:
    config = pretrained(hf.AutoConfig, name)
    writes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    if not writes and type(config) in hf.MODEL_FOR_MASKED_LM_MAPPING:
        raise ValueError("it is an encoder, which cannot write a reply")
    kind = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    device = choose_device()
    dtype = choose_precision("auto", device) if device.type == "cuda" else torch.float32
    model, report = pretrained(kind, name, dtype=dtype, output_loading_info=True)
    if report["missing_keys"]:
        raise ValueError("some of its weights are missing")
    return model.to(device)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except ClutrrError:
        raise
    except torch.OutOfMemoryError:
        raise ClutrrError(f"{name} does not fit in the GPU's memory. Use a smaller model.") from None
    except Exception as error:  # transformers, the hub and safetensors each have errors of their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:200]
        raise ClutrrError(
            f"Cannot load the language model {name!r}: {cause}. Give its folder or Hugging Face name, "
            "or else an endpoint."
        ) from error
