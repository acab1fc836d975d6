"""Optical character recognition for the pages that reading left as `Document.scans`."""

from passagework.ocr.engine import Ocr, OcrError, engine_id, load_ocr
from passagework.ocr.splice import with_pages

__all__ = ["Ocr", "OcrError", "engine_id", "load_ocr", "with_pages"]
