"""From a dossier to a manuscript: the evidence map, then the text, each sent back for as long as the skill allows."""

import asyncio
from collections.abc import Callable, Sequence

from autosci.engine.errors import AutosciError
from autosci.engine.llm import Prompt, Reply, ReplyError, Section
from autosci.engine.llm.models import Models, ask_for
from autosci.engine.manuscript.briefing import evidence_sections, filled_sections, map_section, revision_sections
from autosci.engine.manuscript.checks import check_claims, check_draft
from autosci.engine.manuscript.plain import plain_draft
from autosci.engine.manuscript.publishing import blocks_in_words
from autosci.engine.manuscript.references import keyed
from autosci.engine.text import one_line
from autosci.store.records import Record, Role
from autosci.store.records.evidence import Dossier
from autosci.store.records.manuscript import Blocker, Claim, Manuscript, PaperDraft, WritingBrief


class _Map(Record):
    claims: list[Claim]


class _Ruling(Record):
    id: str
    follows: bool
    reason: str = ""


class _Stray(Record):
    quote: str
    reason: str


class _Audit(Record):
    claims: list[_Ruling]
    unsupported: list[_Stray] = []


async def write_manuscript(
    brief: WritingBrief, dossier: Dossier, models: Models | None, tell: Callable[[str], object] = lambda _: None
) -> Manuscript:
    """Without a model for the role `research`, the plain report. One that stays blocked comes back with its blocks."""
    if models is None or not models.has("research"):
        return Manuscript(draft=plain_draft(brief, dossier), dossier=dossier, papers=keyed(brief.papers))
    return await _Writing(brief, dossier, models, tell).manuscript()


class _Writing:
    """It is also a `Models`, to note which model answered for each role."""

    def __init__(self, brief: WritingBrief, dossier: Dossier, models: Models, tell: Callable[[str], object]) -> None:
        self._brief, self._dossier, self._models, self._tell = brief, dossier, models, tell
        self._evidence = evidence_sections(dossier)
        self._answered: dict[Role, str] = {}
        self._draft, self._drafts = PaperDraft(title="", abstract="", sections=[]), 0
        self._blocks: list[Blocker] = []

    def has(self, role: Role) -> bool:
        return self._models.has(role)

    async def ask(self, role: Role, prompt: Prompt) -> Reply:
        reply = await self._models.ask(role, prompt)
        self._answered[role] = reply.model
        return reply

    async def manuscript(self) -> Manuscript:
        sections = [*self._evidence, *revision_sections(self._brief, with_claims=True)]
        try:
            self._tell("mapping claims to evidence")
            await ask_for(self, "research", "evidence_map", sections, _Map, self._against_map)
            self._tell("writing the text")
            revision = revision_sections(self._brief, with_claims=False)
            sections = [*self._evidence, *revision, map_section(self._draft.claims)]
            await ask_for(self, "research", "manuscript", sections, PaperDraft, self._against_draft)
        except ReplyError as error:
            self._blocks = self._blocks or [Blocker(kind="form", where="the reply", reason=str(error))]
        return Manuscript(
            draft=self._draft,
            dossier=self._dossier,
            papers=keyed(self._brief.papers),
            blocks=self._blocks,
            writer=self._answered["research"],
            judge=self._answered.get("judge"),
            drafts=self._drafts,
        )

    async def _against_map(self, answer: _Map) -> str | None:
        self._draft = self._draft.but(claims=answer.claims)
        return self._sent_back(await asyncio.to_thread(check_claims, answer.claims, self._dossier))

    async def _against_draft(self, draft: PaperDraft) -> str | None:
        self._draft, self._drafts = draft.but(claims=draft.claims or self._draft.claims), self._drafts + 1
        blocks = await asyncio.to_thread(check_draft, self._draft, self._dossier)
        if not blocks and self.has("judge"):
            self._tell(f"the judge reads draft {self._drafts}")
            filled = await asyncio.to_thread(filled_sections, self._draft, self._dossier)
            blocks = await _audit(self, [*self._evidence, *filled], self._draft.claims)
        return self._sent_back(blocks)

    def _sent_back(self, blocks: list[Blocker]) -> str | None:
        self._blocks = blocks
        if blocks:
            what = f"draft {self._drafts}" if self._drafts else "the evidence map"
            self._tell(f"{what} is blocked: {one_line(str(blocks[0]), 160)}")
        return f"\n{blocks_in_words(blocks)}" if blocks else None


async def _audit(models: Models, sections: Sequence[Section], claims: Sequence[Claim]) -> list[Blocker]:
    texts = {claim.id: claim.text for claim in claims}

    def incomplete(audit: _Audit) -> str | None:
        missing = texts.keys() - {ruling.id for ruling in audit.claims}
        return f"it has no ruling on {', '.join(sorted(missing))}" if missing else None

    try:
        audit = await ask_for(models, "judge", "claim_check", sections, _Audit, incomplete)
    except ReplyError as error:
        raise AutosciError(f"No paper was written, because its claims could not be checked. {error}") from error
    found = [(f"claim {one.id}", texts.get(one.id, ""), one.reason) for one in audit.claims if not one.follows]
    found += [("the text", one.quote, one.reason) for one in audit.unsupported]
    finding = "the judge finds that it does not follow from the evidence."
    return [
        Blocker(kind="unsupported", where=where, quote=one_line(quote, 200), reason=one_line(f"{finding} {why}", 450))
        for where, quote, why in found
    ]
