"""Fetch OpenAI's own Whisper weights and convert them for CTranslate2, with no torch."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from earwitness.core.digest import digest
from earwitness.core.errors import ProviderError

_SIDE_FILES = ["tokenizer.json", "preprocessor_config.json"]
_FILES = ["model.safetensors", "config.json", "generation_config.json", *_SIDE_FILES]
_READY = "model.bin"


def cache_folder() -> Path:
    if chosen := os.environ.get("EARWITNESS_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "earwitness")


def repository(model: str) -> str:
    return model if "/" in model else f"openai/whisper-{model}"


def converted_folder(model: str) -> Path:
    """Where a model's converted files are, or will be."""
    if (weights := Path(model, "model.safetensors")).is_file():
        return (
            cache_folder() / f"local-{digest(str(weights.resolve()), weights.stat().st_mtime_ns)}"
        )
    return (
        Path(model)
        if Path(model, _READY).is_file()
        else cache_folder() / repository(model).replace("/", "--")
    )


def is_ready(model: str) -> bool:
    return (converted_folder(model) / _READY).is_file()


def prepare(model: str) -> Path:
    """The folder of a size, a name on the Hugging Face hub, or a local folder, ready to load."""
    target = converted_folder(model)
    if not is_ready(model):
        source = Path(model) if Path(model, "model.safetensors").is_file() else _download(model)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            _convert(source, staged := Path(scratch, "model"))
            try:
                staged.rename(target)
            except OSError:
                if not is_ready(model):  # or else another process got there first
                    raise
    return target


def _download(model: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository(model), allow_patterns=_FILES))
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise ProviderError(
            f"cannot download {repository(model)} from huggingface.co ({cause}); check the name "
            "and the connection, or set transcriber.model to a folder that holds the model"
        ) from error


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    config, generation, tokenizer = (
        json.loads((source / name).read_bytes())
        for name in ("config.json", "generation_config.json", "tokenizer.json")
    )
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _Weights(load_file(source / "model.safetensors")).fill(spec)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())

    tokens = {id_: token for token, id_ in tokenizer["model"]["vocab"].items()}
    tokens |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    # Older tokenizers leave out the timestamps that end the vocabulary.
    timestamps = (f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(tokens)))
    spec.register_vocabulary([*(tokens[id_] for id_ in sorted(tokens)), *timestamps])
    spec.validate()
    spec.optimize("int8")
    target.mkdir()
    spec.save(str(target))
    for name in _SIDE_FILES:
        shutil.copyfile(source / name, target / name)


class _Weights:
    """Hugging Face's names for Whisper's tensors, set on CTranslate2's description of it."""

    def __init__(self, tensors: dict[str, Any]) -> None:
        self.tensors = {name.removeprefix("model."): value for name, value in tensors.items()}

    def get(self, name: str) -> Any:
        return self.tensors[name].astype(np.float32)

    def linear(self, spec: Any, *names: str) -> None:
        """Several projections become one. That of the keys has no bias."""
        weights = [self.get(f"{name}.weight") for name in names]
        spec.weight = np.concatenate(weights)
        biases = [
            self.get(f"{name}.bias")
            if f"{name}.bias" in self.tensors
            else np.zeros(len(weight), np.float32)
            for name, weight in zip(names, weights, strict=True)
        ]
        spec.bias = np.concatenate(biases)

    def norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self.get(f"{name}.weight"), self.get(f"{name}.bias")

    def attention(self, spec: Any, name: str, *groups: str) -> None:
        self.norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(spec.linear, [*groups, "out"], strict=True):
            self.linear(linear, *(f"{name}.{part}_proj" for part in group.split()))

    def fill(self, spec: Any) -> None:
        self.linear(spec.encoder.conv1, "encoder.conv1")
        self.linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = self.get("decoder.embed_tokens.weight")
        spec.decoder.projection.weight = spec.decoder.embeddings.weight
        for half, stack in [("encoder", spec.encoder), ("decoder", spec.decoder)]:
            stack.position_encodings.encodings = self.get(f"{half}.embed_positions.weight")
            self.norm(stack.layer_norm, f"{half}.layer_norm")
            for number, layer in enumerate(stack.layer):
                name = f"{half}.layers.{number}"
                self.attention(layer.self_attention, f"{name}.self_attn", "q k v")
                if half == "decoder":
                    self.attention(layer.attention, f"{name}.encoder_attn", "q", "k v")
                self.norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self.linear(layer.ffn.linear_0, f"{name}.fc1")
                self.linear(layer.ffn.linear_1, f"{name}.fc2")
