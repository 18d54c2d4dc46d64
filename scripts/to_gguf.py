"""Convert a SmolLM2 model from safetensors to GGUF, for llama.cpp's server.

    python scripts/to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct build/smollm2-135m.gguf

The model is a name on the Hugging Face Hub, or a folder. Matrices are quantised to 8 bits.
With --full they stay in 32, which a build that leans on BLAS runs faster in large batches.
"""

import argparse
import json
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors import safe_open

from crowdwise.core.storage import written_whole

QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def convert(model: str, target: Path, *, full: bool = False) -> None:
    folder = Path(model)
    if not folder.is_dir():
        wanted = ["config.json", "tokenizer*.json", "model*.safetensors"]
        folder = Path(snapshot_download(model, allow_patterns=wanted))
    config = read_json(folder / "config.json")
    if config["model_type"] != "llama" or config.get("rope_scaling"):
        raise SystemExit(f"{model} doesn't have the plain Llama architecture that SmolLM2 has.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(target) as draft:
        writer = gguf.GGUFWriter(draft, "llama")
        writer.add_name(Path(model).name)
        writer.add_file_type(gguf.LlamaFileType.ALL_F32 if full else gguf.LlamaFileType.MOSTLY_Q8_0)
        add_architecture(writer, config)
        add_tokenizer(writer, folder, config)
        add_weights(writer, folder, config, full)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def read_json(path: Path) -> dict:
    return json.loads(path.read_text(encoding="utf-8"))


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    texts |= {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    numbers = range(config["vocab_size"])
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts.get(number, f"[unused {number}]") for number in numbers])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in numbers]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := read_json(folder / "tokenizer_config.json").get("chat_template"):
        writer.add_chat_template(template)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict, full: bool) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for file in sorted(folder.glob("model*.safetensors")):
        with safe_open(file, framework="pt") as tensors:
            for name in tensors.offset_keys():
                weights = tensors.get_tensor(name).float().numpy()
                if (projection := name.split(".")[-2]) in heads:
                    weights = interleaved(weights, heads[projection])
                new_name = names.get_name(name, try_suffixes=(".weight",))
                if full or weights.ndim == 1:
                    writer.add_tensor(new_name, weights)
                else:
                    packed = gguf.quantize(weights, QUANTISATION)
                    writer.add_tensor(new_name, packed, raw_dtype=QUANTISATION)


def interleaved(weights, heads: int):
    """Rotary pairs are a head's two halves in transformers, and neighbouring rows in llama.cpp."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name on the Hugging Face Hub, or a folder")
    parser.add_argument("target", type=Path, help="the GGUF file to write")
    parser.add_argument("--full", action="store_true", help="don't quantise")
    arguments = parser.parse_args()
    convert(arguments.model, arguments.target, full=arguments.full)
