"""Counts tokens as GPT-2 does, which gives more than any assistant's own tokenizer."""

from functools import cache

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from mailfathom.rendering.detailed import to_text


@cache
def _tokenizer():
    return Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))


def count_tokens(value):
    return len(_tokenizer().encode(value if isinstance(value, str) else to_text(value)))
