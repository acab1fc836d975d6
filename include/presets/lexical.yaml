# BM25 alone. No neural model is loaded, but for OCR if there are scans.
ocr: {enabled: true}
expand: {enabled: false}
embed: {enabled: false}
rerank: {enabled: false}
