"""OCR's word error rate on filings made into poor scans: `python -m benchmarks.ocr [PAGES]`.

A random page of each filing is rendered, skewed, blurred, faded, given noise and saved as a JPEG.
The errors are the word edits that turn its reading into that of the clean page.
"""

import io
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageFilter

from benchmarks.common import data, report
from benchmarks.filings import DEVELOPED_ON, read, words
from passagework.ocr import OcrError, load_ocr, with_pages

# Dots an inch, the most degrees of skew, the blur's radius, the noise's deviation, JPEG quality.
SCANS = {"Office scan": (200, 1.5, 0.6, 8, 60), "Poor scan": (150, 3.0, 0.8, 16, 35)}


def sample(count: int) -> Iterator[tuple[pdfium.PdfDocument, int]]:
    """A random page of 100 words or more from each of `count` filings."""
    rng = random.Random(1)
    paths = sorted((data("financebench") / "files").glob("*.pdf"))
    paths = [path for path in paths if path.name not in DEVELOPED_ON]
    for path in rng.sample(paths, count):
        pdf = pdfium.PdfDocument(path)
        for index in rng.sample(range(len(pdf)), len(pdf)):
            if len(words(pdf[index].get_textpage().get_text_range())) >= 100:
                yield pdf, index
                break


def degrade(page: pdfium.PdfPage, kind: str, seed: int) -> Image.Image:
    dpi, skew, blur, noise, quality = SCANS[kind]
    rng = np.random.default_rng(seed)
    image = page.render(dpi / 72, grayscale=True).to_pil()
    image = image.rotate(rng.uniform(-skew, skew), Image.Resampling.BICUBIC, True, fillcolor=255)
    shades = np.asarray(image.filter(ImageFilter.GaussianBlur(blur))) * 0.85 + 20
    shades = (shades + rng.normal(0, noise, shades.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(shades).save(encoded := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(encoded)


def edits(truth: list[str], found: list[str]) -> int:
    """The fewest words to put in, take out or replace."""
    row = list(range(len(found) + 1))
    for at, word in enumerate(truth, 1):
        above, row = row, [at]
        for n, other in enumerate(found):
            row.append(min(above[n] + (word != other), above[n + 1] + 1, row[n] + 1))
    return row[-1]


def main(count: int) -> None:
    ocr = load_ocr("en")
    for kind in SCANS:
        total = errors = missed = 0
        seconds, rates = 0.0, []
        for seed, (pdf, index) in enumerate(sample(count)):
            with tempfile.TemporaryDirectory() as folder:
                clean, scanned = Path(folder, "clean.pdf"), Path(folder, "scanned.pdf")
                (one := pdfium.PdfDocument.new()).import_pages(pdf, [index])
                one.save(clean)
                degrade(pdf[index], kind, seed).save(scanned, resolution=SCANS[kind][0], quality=95)
                truth, document = words(read(clean).text), read(scanned)
            began = time.process_time()
            try:
                found = words(with_pages(document, {1: ocr.read(document.scans[0].image)}).text)
            except OcrError:
                found = []
            seconds += time.process_time() - began
            total, errors = total + len(truth), errors + edits(truth, found)
            rates.append(edits(truth, found) / len(truth))
            missed += (Counter(truth) - Counter(found)).total()
        rate = errors / total
        report(
            f"{kind}: word error rate in {total:,} words", f"{rate:.2%}", "under 3%", rate < 0.03
        )
        report(f"{kind}: the median page and the worst", f"{median(rates):.1%}, {max(rates):.1%}")
        report(f"{kind}: words missed, in any order", f"{missed / total:.2%}")
        report(f"{kind}: CPU time a page", f"{seconds / count:.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 12)
