# Words alone. No neural model is loaded, but for OCR if there are scans.
mixed_languages: true
ocr: {enabled: true}
chunk: {structure: true}
lexical: {enabled: true}
document: {enabled: true}
exact: {enabled: true}
publish: {early: true}
expand: {enabled: false}
embed: {enabled: false}
rerank: {enabled: false}
