"""SmolLM2 as an 8-bit GGUF file for llama.cpp, with a chat template that can show tools."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from passagework.workspace.files import replacing

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The model's own template has no place for tools, and it was not trained to call them. So a first
# turn follows two examples of a search, and later turns leave the examples out.
_TEMPLATE = r"""
{%- macro turn(role, text) %}{{ '<|im_start|>' + role + '\n' + text + '<|im_end|>\n' }}
{%- endmacro %}
{%- macro written(name, arguments) %}
{{- '<tool_call>{"name": "' + name + '", "arguments": ' + arguments | tojson + '}</tool_call>' }}
{%- endmacro %}
{%- for message in messages %}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\n' }}
{{- message.content or '' }}
{%- for one in message.tool_calls or [] %}
{{- written(one.function.name, one.function.arguments) }}
{%- endfor %}
{{- '<|im_end|>\n' }}
{%- if loop.first and message.role == 'system' and messages | length == 2 %}
{{- turn('user', 'Which metal has the highest melting point?') }}
{{- turn('assistant', written('search', {'query': 'metal with the highest melting point'})) }}
{{- turn('user', 'When was the first bridge over the Rhine built?') }}
{{- turn('assistant', written('search', {'query': 'first bridge over the Rhine built'})) }}
{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}""".strip()


@contextmanager
def gguf_file(path: Path, architecture: str, config: dict[str, Any]) -> Iterator[gguf.GGUFWriter]:
    """Has the sizes that every transformer has. It is written when the block ends."""
    with replacing(path) as temporary:
        writer = gguf.GGUFWriter(temporary, architecture)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(config["num_attention_heads"])
        yield writer
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def converted(work: Path) -> Path:
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"]))
    config = json.loads((folder / "config.json").read_bytes())
    with gguf_file(path := work / "smollm2.gguf", "llama", config) as writer:
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        _add_tokenizer(writer, folder)
        _add_weights(writer, folder, config)
    return path


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if one in special else kinds.NORMAL for one in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(vocabulary["<|im_start|>"])
    writer.add_eos_token_id(vocabulary["<|im_end|>"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_TEMPLATE)


def _add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in load_file(folder / "model.safetensors").items():
        array = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:
            # Transformers rotates a head's two halves; llama.cpp rotates neighbouring pairs.
            array = array.reshape(-1, 2, half, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        target = names.get_name(name, try_suffixes=(".weight",))
        kind = gguf.GGMLQuantizationType["Q8_0" if array.ndim == 2 else "F32"]
        writer.add_tensor(target, gguf.quantize(array, kind), raw_dtype=kind)
