# What `init` lays over a preset when much of the corpus is not English. This is no preset itself.
# No small generator writes queries in many languages, so Doc2query is off.
cpu:
  expand: {enabled: false}
  embed: {model: ibm-granite/granite-embedding-97m-multilingual-r2}
  rerank: {model: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1}
gpu:
  expand: {enabled: false}
  rerank: {model: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1}
