"""From raw text to LLM training tokens."""

from tokenmill._native import Error, UsageError
from tokenmill._prepare import prepare
from tokenmill.dataset import Dataset
from tokenmill.tokenizer import Tokenizer

__all__ = ["Dataset", "Error", "Tokenizer", "UsageError", "prepare"]
