"""From words at places on pages to headings, paragraphs and tables. OCR uses it too."""
