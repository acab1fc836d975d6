"""Pages and images that wait for OCR."""

import io

import numpy as np
import pytest
from pdf_pages import Sheet, encoded
from PIL import Image, ImageOps

from passagework.parsing.failures import FileError
from passagework.parsing.pdf import scans


@pytest.fixture(scope="module")
def letter():
    return Sheet().text("Moorings are free in May", size=30).image(40)


def picture(scan):
    return np.asarray(Image.open(io.BytesIO(scan.image)), dtype=float)


def test_which_pages_of_a_pdf_are_scans(read, save, drive, letter):
    sheet = Sheet().text("Typed first.").turn().scan(letter).turn().turn()
    sheet.scan(letter).text("Received by the clerk", y=820).turn()
    sheet.scan(letter).text(
        "A long notice of the terms of use, set small. " * 12, y=830, size=2
    ).turn()
    sheet.scan(Image.new("L", (9, 9), 230)).text("A slide on a plain ground.").turn().scan(letter)
    hidden = sheet.canvas.beginText(72, 600)
    hidden.setTextRenderMode(3)
    hidden.textOut("Moorings are free in May")
    sheet.canvas.drawText(hidden)
    save("a.pdf", sheet.pdf())
    save("blank.pdf", Sheet().turn().pdf())
    result = read(drive)
    (document,) = result.documents
    assert [(scan.page, scan.start) for scan in document.scans][:2] == [(2, 12), (4, 12)]
    assert [scan.page for scan in document.scans] == [2, 4, 5]
    assert "Received by the clerk" in document.text
    # The stamp has been read, so it is not in the picture.
    assert document.scans[0].image == document.scans[1].image
    assert picture(document.scans[0]).size <= scans.PIXELS
    assert result.reasons == {"blank.pdf": "empty: every page is blank"}


def test_text_that_maps_to_no_letters_is_garbled():
    assert scans.is_garbled("\ue001\ue002\ue003 \x03\x04\x05\x06 \ufffd\ufffd a")
    assert not scans.is_garbled("\uf0b7 A list with private bullets\n" * 20)


def test_images_are_seen_as_a_viewer_shows_them(read, save, drive, letter):
    black, white = Image.new("L", letter.size, 0), Image.new("L", letter.size, 255)
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        "plain.png": encoded(letter),
        "cmyk.jpg": encoded(letter.convert("CMYK"), "JPEG", quality=95),
        "phone.jpg": encoded(letter.rotate(90, expand=True), "JPEG", exif=turned, quality=95),
        "clear.png": encoded(Image.merge("LA", (black, ImageOps.invert(letter)))),
        "deep.tif": encoded(Image.fromarray(np.asarray(letter).astype(np.uint16) * 257), "TIFF"),
        "misnamed.png": encoded(letter, "WEBP", lossless=True),
    }
    for name, content in files.items():
        save(name, content)
    save("fax.tif", encoded(letter.convert("1"), "TIFF", dpi=(204, 98), compression="group4"))
    save("pages.tif", encoded(letter, "TIFF", save_all=True, append_images=[white, letter]))
    save("blank.png", encoded(white))
    save("text.png", "not a picture")
    save("cut.png", files["plain.png"][:300])
    result = read(drive)
    found = {document.docid: document.scans for document in result.documents}
    for name in files:
        assert np.abs(picture(found[name][0]) - np.asarray(letter)).mean() < 0.5, name
    assert len(picture(found["fax.tif"][0])) == round(letter.height * 204 / 98)
    assert [scan.page for scan in found["pages.tif"]] == [1, 3]
    assert {name: reason.split(":")[0] for name, reason in result.reasons.items()} == {
        "blank.png": "empty",
        "cut.png": "corrupt or truncated",
        "text.png": "corrupt or truncated",
    }


def test_limits(read, save, letter, monkeypatch):
    huge = save("huge.png", encoded(Image.new("1", (13_000, 12_000))))
    assert read(huge).reasons["huge.png"].startswith("too large")
    monkeypatch.setattr(scans, "TOTAL_SIZE", 10_000)
    pictures = scans.Pictures()
    with pytest.raises(FileError, match="split the file"):
        for number in range(10):
            pictures.add(number, letter)
