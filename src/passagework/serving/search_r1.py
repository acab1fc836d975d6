"""`POST /retrieve`, in the two forms that Search-R1 agents send."""

from typing import Any

from pydantic import BaseModel, Field

from passagework.errors import InputError
from passagework.explore.arguments import unknown
from passagework.serving.service import Service
from passagework.serving.tools import MAX_HITS
from passagework.workspace.tokens import Access

MAX_BATCH_HITS = 25_000


class Retrieval(BaseModel, extra="allow"):
    query: str | None = Field(None, description="One query, as BrowseComp-Plus sends it.")
    queries: list[str] | None = Field(None, description="A batch, as Search-R1 sends it.")
    topk: int | None = Field(
        None, ge=0, le=MAX_HITS, description="Passages for each: by default 5, or 3 in a batch."
    )
    return_scores: bool = Field(False, description="Wrap a batch's passages with their scores.")


def retrieve(service: Service, asked: Retrieval, access: Access) -> dict[str, Any]:
    if (asked.query is None) == (asked.queries is None):
        raise InputError("Give either query or queries.")
    queries, k = asked.queries or [], asked.topk or (3 if asked.query is None else 5)
    if len(queries) * k > MAX_BATCH_HITS:
        raise InputError(f"A batch may ask for {MAX_BATCH_HITS:,} passages, queries times topk.")
    served = service.served(access)

    def results(query: str) -> list[dict[str, Any]]:
        return [_entry(hit) for hit in service.find(query, served, k=k).listed()]

    result: list[Any]
    notes: list[str] = []
    if asked.query is not None:
        found = service.find(asked.query, served, k=k)
        result, notes = list(map(_entry, found.listed())), [] if found.hits else found.notes
    elif asked.return_scores:
        result = [results(query) for query in queries]
    else:
        result = [[entry["document"] for entry in results(query)] for query in queries]
    if ignored := unknown("retrieve", asked.model_extra or (), Retrieval.model_fields):
        notes = [*notes, f"Ignored: {ignored}"]
    return {"result": result, "snapshot_id": served.id} | ({"notes": notes} if notes else {})


def _entry(hit: dict[str, Any]) -> dict[str, Any]:
    title = " ".join(hit.get("title", "").split())
    text = "\n".join(filter(None, [hit.get("table_header"), hit["snippet"]]))
    # Search-R1 reads the first line of `contents` as the title.
    document = {"id": hit["docid"], "title": title, "text": text, "contents": f'"{title}"\n{text}'}
    if "notes" in hit:
        document["notes"] = hit["notes"]
    return {"docid": hit["docid"], "score": hit["score"], "document": document}
