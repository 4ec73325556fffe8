"""The models. Each has `loss` for training, and `token_losses` for evaluation."""

from __future__ import annotations

from tokenmill._train.models.network import Network
from tokenmill._train.models.resnet_bk import ResNetBK
from tokenmill._train.models.transformer import Transformer
from tokenmill._train.models.unigram import Unigram
from tokenmill._train.settings import Settings

Model = Network | Unigram


def new_model(settings: Settings, vocab_size: int) -> Model:
    if settings.model == "unigram":
        return Unigram(vocab_size)
    body = ResNetBK if settings.model == "resnet-bk" else Transformer
    return Network(settings, vocab_size, body(settings))
