# What `init` wrote in release 286a0ba, for `passagework upgrade` to tell a default from a choice.
defaults:
  query_syntax: web
  duplicates: {collapse: none, threshold: 0.8}
  chunk: {unit: passage, max_words: 250, overlap: 0, split_at_headings: false}
  expand:
    enabled: true
    model: google/flan-t5-small
    prompt: null
    queries: 10
    seed: 0
    keep: 1
    filter_model: cross-encoder/ms-marco-MiniLM-L6-v2
    embed: false
  embed: {enabled: true, model: sentence-transformers/all-MiniLM-L6-v2, index: auto}
  splade: {enabled: false, model: null}
  colbert: {enabled: false, model: colbert-ir/colbertv2.0}
  rerank: {enabled: true, model: cross-encoder/ms-marco-MiniLM-L6-v2, depth: 20, blend: 0}
  rewrite: {enabled: false, model: google/flan-t5-base, timeout: 10}
  tune: {enabled: true, latency_ms: null}
presets:
  lexical:
    expand: {enabled: false}
    embed: {enabled: false}
    rerank: {enabled: false}
  cpu:
    embed: {model: [sentence-transformers/all-MiniLM-L6-v2, intfloat/e5-small-v2]}
  gpu:
    expand: {model: castorini/doc2query-t5-base-msmarco}
    embed: {model: Qwen/Qwen3-Embedding-8B}
    rerank: {model: castorini/monot5-3b-msmarco, depth: 50}
