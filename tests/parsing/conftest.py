from dataclasses import dataclass
from pathlib import Path

import pytest

from passagework.parsing.files import FileReader
from passagework.parsing.records import Document, Reject
from passagework.recipe import Ingest, Source
from passagework.sources.listing import fetch, list_files


@dataclass
class Result:
    documents: list[Document]
    rejects: list[Reject]

    @property
    def texts(self):
        return {document.docid: document.text for document in self.documents}

    @property
    def reasons(self):
        return {reject.path: reject.reason for reject in self.rejects}


@pytest.fixture
def drive(tmp_path):
    folder = tmp_path / "drive"
    folder.mkdir()
    return folder


@pytest.fixture
def save(drive):
    def save(name: str, content: str | bytes) -> Path:
        path = drive / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(tmp_path):
    """Lists, fetches and reads a whole source."""

    def read(path, connection=None, **settings) -> Result:
        source, options = Source(path=str(path), connection=connection), Ingest(**settings)
        scratch = tmp_path / "scratch"
        records = []
        with FileReader(options, scratch) as reader:
            for file in list_files(source, options, tmp_path / "workspace"):
                if isinstance(file, Reject):
                    records.append(file)
                    continue
                with fetch(file, source, scratch) as local:
                    records += reader.read(local, file)
        assert not list(scratch.iterdir())
        return Result(
            [record for record in records if isinstance(record, Document)],
            [record for record in records if isinstance(record, Reject)],
        )

    return read
