"""Reasons to think that the stored vectors are not what their model was meant to give."""

import re
from collections.abc import Iterator
from pathlib import Path

from passagework.build.context import Build
from passagework.build.job import Job
from passagework.models import hub, prefixes
from passagework.models.embedder import EmbedderSpec
from passagework.workspace.files import write_text


def doubts(build: Build, job: Job, spec: EmbedderSpec) -> Iterator[str]:
    name, (query, passage) = job.model.name, prefixes.known(job.model)
    if (passage and spec.passage_prefix is None) or (query and spec.query_prefix is None):
        both = f" and passage_prefix: {passage!r}" * bool(passage)
        yield (
            f"The corpus was embedded without a prefix that {name} wants. To embed it again, give "
            f"it query_prefix: {query!r}{both} in embed.model."
        )
    if job.model.endpoint or not (folder := hub.on_disk(job.model, build.workspace.root)):
        return
    if spec.query_prefix is None and (quoted := prefixes.on_card(folder)):
        yield (
            f"The card of {name} quotes the prefix {quoted!r}, but none is used. Set its "
            'query_prefix and passage_prefix in embed.model as the card says, or to "".'
        )
    mark = job.cache(build).folder / "from-format-1"
    if build.plan.parent and build.plan.parent.format_version == 1 and was_misread(folder):
        write_text(mark, "")
    if mark.exists():
        yield (
            f"An earlier release may have given wrong vectors for {name}. To embed the passages "
            f"again, delete {mark.parent} and build with --full."
        )


def was_misread(checkpoint: Path) -> bool:
    """Format 1 ignored towers, a prefix that is left out of the pooling, and a shortened vector."""
    files = *checkpoint.glob("*Pooling/config.json"), *checkpoint.glob("config_sentence*.json")
    settings = b" ".join(path.read_bytes() for path in files)
    ignored = re.search(rb'"include_prompt": *false|"truncate_dim": *\d', settings)
    return bool(ignored) or any(checkpoint.glob("**/*_0_*/"))
