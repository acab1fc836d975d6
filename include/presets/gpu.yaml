# Strong public Apache-2.0 checkpoints, for a GPU with 40 GB or more.
mixed_languages: true
ocr: {enabled: true}
chunk: {structure: true}
lexical: {enabled: true}
document: {enabled: true}
exact: {enabled: true}
publish: {early: true}
expand: {model: castorini/doc2query-t5-base-msmarco, prose_only: true}
embed: {model: Qwen/Qwen3-Embedding-8B}
rerank: {model: castorini/monot5-3b-msmarco, depth: 50}
