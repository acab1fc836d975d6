"""The OCR engine as the build sees it. Importing this loads no model."""

from importlib.metadata import version

from passagework.errors import first_line

# Raise this when the same image would give another result.
_VERSION = 1
# The model reads the Latin and Greek alphabets, Chinese and Japanese.
_OTHER_SCRIPTS = frozenset(("ar", "bn", "fa", "hi", "ko", "ru", "te", "th", "uk"))


class OcrError(Exception):
    """This page cannot be recognised. Other pages may be."""


class Ocr:
    def __init__(self, language: str) -> None:
        self._language = language
        if language not in _OTHER_SCRIPTS:
            from passagework.ocr.recognizer import Recognizer

            self._recognizer = Recognizer()

    def read(self, image: bytes) -> str:
        """The page's lines and their places, as JSON for `with_pages`. Uses one core."""
        if self._language in _OTHER_SCRIPTS:
            raise OcrError(
                f"OCR cannot read the script of language {self._language!r}: "
                "add a text layer first, with a tool such as OCRmyPDF"
            )
        try:
            return self._recognizer.read(image)
        except OcrError:
            raise
        except Exception as error:
            raise OcrError(f"OCR failed: {first_line(error)}") from error


def engine_id(language: str) -> str:
    """Names the cache. Languages that share a model share their results."""
    model = "none" if language in _OTHER_SCRIPTS else "ppocr6"
    return f"rapidocr{version('rapidocr')}-{model}-v{_VERSION}"


def load_ocr(language: str) -> Ocr:
    return Ocr(language)
