"""Open a transformers model, by its name on the Hugging Face hub or by its folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from transformers import logging


def pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    """`auto_class.from_pretrained(name)`, which never runs code that comes with a model."""
    with _quietly():
        loaded = auto_class.from_pretrained(name, trust_remote_code=False, **options)
    # Without its vocabulary file a tokenizer still loads, and turns every word into [UNK].
    is_tokenizer = hasattr(loaded, "tokenize")
    if is_tokenizer and not loaded.decode(loaded.encode("son"), skip_special_tokens=True).strip():
        raise ValueError("it has no tokenizer files")
    return loaded


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the report and the bar that each loading prints. A download's bar still shows."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
