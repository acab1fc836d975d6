"""Each stage done with stock tools, and two scripts that chain them: the plain one and the fastest.

python -m benchmarks.stock plain|fastest JOB.json
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib.resources import files
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import peer_environment
from benchmarks.common import WORK, read_jsonl, write_jsonl
from benchmarks.model_peers import OPENVINO_INT8
from passagework.indexes.java import java_home
from passagework.machine import cores
from passagework.models.doc2query import INPUT_TOKENS, QUERY_TOKENS, TOP_K
from passagework.schemas import titled

_SPACY = WORK / "spacy"
# The fastest batch sizes and back end in `benchmarks.expansion` and `benchmarks.model_speed`.
_TRANSFORMERS_BATCH, _CTRANSLATE2_BATCH, _EMBEDDING = 4, 1, {"names": [OPENVINO_INT8], "size": 4}

type Run = dict[str, dict[str, float]]


class Job(NamedTuple):
    """For a chain. The models are folders, and are already converted for the fastest one."""

    corpus: str
    folder: str
    generator: str
    prompt: str
    samples: int
    embedder: str


def sentencizer() -> Any:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def spacy_pipeline() -> Any:
    import spacy

    if not _SPACY.exists():  # It is not on PyPI.
        options = ["--quiet", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix", _SPACY]
        subprocess.run(["micromamba", "create", *options, "spacy-model-en_core_web_sm"], check=True)
    return spacy.load(next(_SPACY.glob("**/en_core_web_sm/en_core_web_sm-*")))


def chunk(nlp: Any, documents: list[dict[str, str]]) -> dict[str, str]:
    def pack(parsed: Any) -> Iterator[str]:
        words: list[str] = []
        for sentence in parsed.sents:
            if words and len(words) + len(sentence.text.split()) > 250:
                yield " ".join(words)
                words = []
            words += sentence.text.split()
        if words:
            yield " ".join(words)

    texts = (document["text"] for document in documents)
    return {
        f"{document['_id']}#{number}": titled(document["title"], text)
        for document, parsed in zip(documents, nlp.pipe(texts, batch_size=4), strict=True)
        for number, text in enumerate(pack(parsed))
    }


def _anserini(tool: str, *arguments: object) -> None:
    (jar,) = Path(str(files("pyserini"))).glob("resources/jars/anserini-*.jar")
    line = [java_home() / "bin" / "java", "--add-modules", "jdk.incubator.vector", "-cp", jar]
    line += [f"io.anserini.{tool}", *arguments, "-threads", cores()]
    subprocess.run(list(map(str, line)), check=True, capture_output=True)


def write_collection(folder: Path, passages: Mapping[str, str], *copies: str) -> None:
    """A file for each core, since Anserini's threads take a file each. `copies` are more fields."""
    items = list(passages.items())
    for core in range(cores()):
        rows = (
            {"id": key} | dict.fromkeys(("contents", *copies), text)
            for key, text in items[core :: cores()]
        )
        write_jsonl(folder / "collection" / f"{core}.jsonl", rows)


def index(folder: Path, *options: str, stored: bool = True) -> None:
    places = ["-input", folder / "collection", "-index", folder / "index"]
    kind = ["-collection", "JsonCollection", "-storePositions", *["-storeContents"] * stored]
    _anserini("index.IndexCollection", *places, *kind, *options)


def search(folder: Path, queries: Mapping[str, str], depth: int) -> Run:
    return read_run(write_run(folder, queries, depth), queries)


def write_run(folder: Path, queries: Mapping[str, str], depth: int) -> Path:
    topics, output = folder / "topics.tsv", folder / "run.trec"
    topics.write_text("".join(f"{key}\t{' '.join(q.split())}\n" for key, q in queries.items()))
    places = ["-index", folder / "index", "-topics", topics, "-output", output]
    _anserini(
        "search.SearchCollection", *places, "-topicReader", "TsvString", "-bm25", "-hits", depth
    )
    return output


def read_run(path: Path, queries: Mapping[str, str]) -> Run:
    run: Run = {key: {} for key in queries}
    for line in path.read_text().splitlines():
        key, _, passage, _, score, _ = line.split()
        run[key][passage] = float(score)
    return run


def _with_transformers(job: Job, prompts: list[str]) -> Iterator[list[str]]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, set_seed

    tokenizer = AutoTokenizer.from_pretrained(job.generator)
    model = AutoModelForSeq2SeqLM.from_pretrained(job.generator)
    sampling = {"do_sample": True, "top_k": TOP_K, "num_return_sequences": job.samples}
    set_seed(0)
    for batch in batched(prompts, _TRANSFORMERS_BATCH):
        inputs = tokenizer(list(batch), padding=True, truncation=True, return_tensors="pt")
        sampled = model.generate(**inputs, **sampling, max_new_tokens=QUERY_TOKENS)
        queries = tokenizer.batch_decode(sampled, skip_special_tokens=True)
        yield from map(list, batched(queries, job.samples))


def convert_generator(checkpoint: Path, folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    TransformersConverter(str(checkpoint)).convert(str(folder), quantization="int8", force=True)
    AutoTokenizer.from_pretrained(checkpoint).backend_tokenizer.save(str(folder / "tokenizer.json"))


def _with_ctranslate2(job: Job, prompts: list[str]) -> Iterator[list[str]]:
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{job.generator}/tokenizer.json")
    tokenizer.enable_truncation(INPUT_TOKENS)
    threads = {"inter_threads": cores(), "intra_threads": 1}
    results = ctranslate2.Translator(job.generator, compute_type="int8", **threads).translate_batch(
        [encoding.tokens for encoding in tokenizer.encode_batch(prompts)],
        max_batch_size=_CTRANSLATE2_BATCH,
        beam_size=1,
        sampling_topk=TOP_K,
        num_hypotheses=job.samples,
        max_decoding_length=QUERY_TOKENS,
        disable_unk=True,
    )
    return (list(map(tokenizer.decoder.decode, one.hypotheses)) for one in results)


def _embed(job: Job, texts: list[str], fastest: bool) -> np.ndarray:
    if fastest:
        found = peer_environment.call("outputs", folder=job.embedder, inputs=texts, **_EMBEDDING)
        return np.array(*found.values(), dtype=np.float32)
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(job.embedder, device="cpu").encode(texts, normalize_embeddings=True)


def build(job: Job, fastest: bool) -> None:
    import faiss

    folder, nlp = Path(job.folder), sentencizer() if fastest else spacy_pipeline()
    passages = chunk(nlp, read_jsonl(Path(job.corpus)))
    passages = dict(sorted(passages.items(), key=lambda item: len(item[1])))
    texts, generate = list(passages.values()), _with_ctranslate2 if fastest else _with_transformers
    queries = generate(job, [job.prompt + text for text in texts])
    pairs = zip(passages.items(), queries, strict=True)
    write_collection(folder, {key: " ".join([text, *some]) for (key, text), some in pairs})
    index(folder)
    vectors = _embed(job, texts, fastest)
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    faiss.write_index(flat, str(folder / "vectors"))


if __name__ == "__main__":
    build(Job(*json.loads(Path(sys.argv[2]).read_text())), sys.argv[1] == "fastest")
