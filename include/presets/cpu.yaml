# Every stage, with small, permissively licensed models that run on a few cores.
mixed_languages: true
fused_graphs: true
ocr: {enabled: true}
chunk: {structure: true}
lexical: {enabled: true}
document: {enabled: true}
exact: {enabled: true}
publish: {early: true}
expand: {model: google/flan-t5-small, queries: 3, weight: 4, prose_only: true}
embed: {model: ibm-granite/granite-embedding-small-english-r2}
rerank: {model: cross-encoder/ms-marco-MiniLM-L6-v2, depth: 10, blend: 0.75}
