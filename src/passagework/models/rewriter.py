"""Query to question (Q2Q): a language model turns keywords into one natural question."""

import threading
import time
from collections.abc import Callable
from importlib.resources import files

from passagework.errors import UnreachableError
from passagework.models import checkpoints, server
from passagework.models.replies import query_in
from passagework.models.runtime import Runtime
from passagework.workspace.manifest import RewriterSpec

_QUERY_CHARS = 1000
_REASONING_CHARS = 2000
_ANSWER_TOKENS = 64


def rewriting_prompt(query: str, reasoning: str | None) -> str:
    name = "q2q_with_reasoning.txt" if reasoning else "q2q.txt"
    template = (files("passagework") / "include" / "prompts" / name).read_text("utf-8")
    # An agent's latest thoughts come last.
    latest = (reasoning or "")[-_REASONING_CHARS:].encode(errors="replace").decode()
    return template.format(query=query[:_QUERY_CHARS], reasoning=latest).strip()


class Rewriter:
    def __init__(self, answer: Callable[[str], str]) -> None:
        self._answer = answer

    def __call__(self, prompt: str) -> str:
        if question := query_in(self._answer(prompt)):
            return question
        raise UnreachableError("the model gave no question")


def load_rewriter(spec: RewriterSpec, runtime: Runtime) -> Rewriter:
    if spec.model.endpoint:
        return Rewriter(
            lambda prompt: server.chat(spec.model, prompt, deadline=spec.timeout, temperature=0)[0]
        )
    import torch

    seq2seq = checkpoints.config(spec.model, runtime).get("is_encoder_decoder")
    auto_class = "AutoModelForSeq2SeqLM" if seq2seq else "AutoModelForCausalLM"
    model, tokenizer = checkpoints.load(auto_class, spec.model, runtime, runtime.torch_device())
    one_at_a_time = threading.Lock()

    def answer(prompt: str) -> str:
        began = time.monotonic()
        if tokenizer.chat_template:
            prompt = tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        with one_at_a_time, torch.inference_mode():
            special = not tokenizer.chat_template
            inputs = tokenizer(prompt, add_special_tokens=special, return_tensors="pt")
            (output,) = model.generate(
                **inputs.to(model.device),
                do_sample=False,
                max_new_tokens=_ANSWER_TOKENS,
                max_time=spec.timeout - (time.monotonic() - began),
            )
        if time.monotonic() - began > spec.timeout:
            raise UnreachableError(f"the model took over {spec.timeout:g} s (rewrite.timeout)")
        start = 0 if seq2seq else inputs["input_ids"].shape[1]
        return str(tokenizer.decode(output[start:], skip_special_tokens=True))

    return Rewriter(answer)
