"""Damage that shows in how many documents each source gave."""

from collections.abc import Iterator

from passagework.gating.verdicts import GRACE
from passagework.recipe import Gate
from passagework.sources.remote import without_secrets
from passagework.workspace.manifest import SourceCounts


def source_damage(
    gate: Gate, before: dict[str, SourceCounts], after: dict[str, SourceCounts], feeds: bool
) -> Iterator[str]:
    both = (name for name in after if name in before)
    pairs = [(f"source {without_secrets(name)}", before[name], after[name]) for name in both]
    if feeds:  # An update moves a document from its first source to the feed.
        pairs.clear()
    if feeds or before.keys() - after.keys():  # A source was renamed or removed: judge the whole.
        pairs.append(("the corpus", _total(before), _total(after)))
    for name, old, new in pairs:
        lost = old.documents - new.documents
        if lost > gate.max_shrink * old.documents and (lost > GRACE or not new.documents):
            yield (
                f"{name} shrank from {old.documents:,} to {new.documents:,} documents, "
                f"past gate.max_shrink ({gate.max_shrink:.0%})"
            )
        rise = _reject_share(new) - _reject_share(old)
        if rise > gate.max_reject_rise and new.rejected - old.rejected > GRACE:
            yield (
                f"rejects in {name} rose from {_reject_share(old):.0%} to {_reject_share(new):.0%} "
                f"of its records, past gate.max_reject_rise ({gate.max_reject_rise:.0%})"
            )


def _total(sources: dict[str, SourceCounts]) -> SourceCounts:
    return SourceCounts(
        documents=sum(counts.documents for counts in sources.values()),
        rejected=sum(counts.rejected for counts in sources.values()),
    )


def _reject_share(counts: SourceCounts) -> float:
    return counts.rejected / max(1, counts.documents + counts.rejected)
