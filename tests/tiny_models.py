"""Small checkpoints with random weights, of the architectures whose trained ones are too large."""

import json

import torch
import transformers as hf
from harness import ANIMALS
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
}
QWEN_PROMPT = "Instruct: find the passage\nQuery:"
QWEN_RERANKING = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and "
    'the Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n'
    "<|im_start|>user\n<Instruct>: Given a web search query, retrieve relevant passages that "
    "answer the query\n<Query>: {query}\n<Document>: {passage}<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>\n\n"
)


def word_tokenizer(single, pair, more=()):
    text = " ".join(
        [*ANIMALS.values(), *more, "true false query passage document : . instruct find think"]
    )
    words = sorted({word for word, _ in pre_tokenizers.Whitespace().pre_tokenize_str(text.lower())})
    vocabulary = {word: n for n, word in enumerate(["<unk>", "<s>", "</s>", "<pad>", *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single, pair, [("<s>", 1), ("</s>", 2)]
    )
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=128, **special)


def _save(folder, model_class, config_class, single, **options):
    tokenizer = word_tokenizer(single, "<s> $A <s> $B")
    torch.manual_seed(0)
    model = model_class(config_class(vocab_size=len(tokenizer), **SIZES, **options))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def llama(folder):
    return _save(folder, hf.LlamaForCausalLM, hf.LlamaConfig, "<s> $A")


def lora(folder, base, auto_class, task, **options):
    torch.manual_seed(1)
    config = LoraConfig(
        task_type=task, target_modules=["q_proj", "v_proj"], init_lora_weights=False
    )
    get_peft_model(auto_class.from_pretrained(base, **options), config).save_pretrained(folder)
    return folder


def qwen3_embedding(folder):
    """Laid out as Qwen3-Embedding is: last-token pooling, and a prompt for queries only."""
    _save(folder, hf.Qwen3Model, hf.Qwen3Config, "$A </s>", num_key_value_heads=2, head_dim=8)
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(modules)
        ],
        "1_Pooling/config.json": {
            "word_embedding_dimension": 32,
            "pooling_mode_mean_tokens": False,
            "pooling_mode_lasttoken": True,
        },
        "config_sentence_transformers.json": {"prompts": {"query": QWEN_PROMPT, "document": ""}},
    }
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def untrained(folder, model_class, config, words, single, seed=0):
    tokenizer = word_tokenizer(single, "<s> $A </s> $B </s>", words)
    torch.manual_seed(seed)
    config.vocab_size = len(tokenizer)
    model_class(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def qwen3_reranker(folder):
    config = hf.Qwen3Config(**SIZES, num_key_value_heads=2, head_dim=8)
    return untrained(folder, hf.Qwen3ForCausalLM, config, [QWEN_RERANKING, "yes no"], "$A")


def bert(folder, seed):
    return untrained(folder, hf.BertModel, hf.BertConfig(**SIZES), [], "<s> $A </s>", seed)


def t5(folder, words):
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 1, "num_heads": 4}
    config = hf.T5Config(**sizes, pad_token_id=3, decoder_start_token_id=3, eos_token_id=2)
    return untrained(folder, hf.T5ForConditionalGeneration, config, words, "$A </s>")


def bart(folder):
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
    config = hf.BartConfig(**sizes, bos_token_id=1, pad_token_id=3, normalize_before=False)
    return untrained(folder, hf.BartForConditionalGeneration, config, [], "<s> $A </s>")


def cross_encoder(folder, words, seed):
    config = hf.BertConfig(**SIZES | {"initializer_range": 0.1}, num_labels=1, pad_token_id=3)
    return untrained(folder, hf.BertForSequenceClassification, config, words, "<s> $A </s>", seed)


def splade(folder):
    return _save(folder, hf.BertForMaskedLM, hf.BertConfig, "<s> $A </s>", pad_token_id=3)
