"""A phrase from each sample file that has text: (file under samples/, phrase, PDF page)."""

PHRASES: list[tuple[str, str, int | None]] = [
    ("docx/autogen-paper.docx", "common requirement of coordinating multiple agents", None),
    ("docx/docx_lists.docx", "spare clamps were sorted into labeled tins", None),
    ("docx/unit_test_headers.docx", "Paragraph 2.1.1.1", None),
    ("docx/word_sample.docx", "This is a cute duckling", None),
    ("docx/word_tables.docx", "vertical span over a row starting late", None),
    ("html/ietf-1.html", "retrieve the protected resource asynchronously", None),
    ("html/mozilla-2.html", "apply existing CSS stylesheets to any page", None),
    ("html/test_blog.html", "tuning the inference parameters like model", None),
    ("html/v8-blog.html", "Emscripten has always focused first and foremost", None),
    ("html/wikipedia.html", "Netscape Communications Corporation", None),
    ("md/duck.md", "And here my listing in code", None),
    ("md/mixed.md", "Famous ducks", None),
    ("md/wiki.md", "highly successful Selectric typewriter", None),
    ("pdf/2305.03393v1-pg9.pdf", "Optimized Table Tokenization", 1),
    ("pdf/amt_handbook_sample.pdf", "inner race of the bearing is clamped", 1),
    ("pdf/autogen-paper.pdf", "We refer to Appendix A for a detailed discussion", 1),
    ("pdf/crazyones-pdfa.pdf", "The round pegs in the square holes", 1),
    ("pdf/google-doc-document.pdf", "Beautiful is better than ugly", 1),
    ("pdf/multi_page.pdf", "remain at the heart of how we express ideas", 5),
    ("pdf/multicolumn.pdf", "Helsinki | Finnish, Swedish", 3),
    ("pdf/pdflatex-4-pages.pdf", "Hello, here is some text without a meaning", 1),
    ("pdf/pdflatex-outline.pdf", "Contents 1 | Foo | 2 2 | Bar", 1),
    ("warc/example-iana.org-chunked.warc", "important step in the KSK Rollover project", None),
    ("warc/example.warc", "illustrative examples in documents", None),
    ("warc/example.warc.gz", "illustrative examples in documents", None),
    ("warc/whirlwind.warc.gz", "parcialment destruita en a Guerra Civil", None),
    ("warc/whirlwind.warc.wet.gz", "Activar o desactivar el límite de anchura", None),
]

SCANNED = "pdf/grayscale-image.pdf"
