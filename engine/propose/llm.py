"""The `llm` proposer: asks a model for edits, and asks again, with the reason, when they cannot be used."""

import asyncio
import difflib

from autosci.engine.llm import Gateway, ModelUnavailable, Prompt, Reply, Section
from autosci.engine.llm.replying import OfRun, Tested, reply_to
from autosci.engine.propose.edits import EditError, apply_reply, hypothesis_of
from autosci.engine.propose.research import states_one
from autosci.engine.propose.seam import Brief, Proposal, ProposalFailed
from autosci.engine.propose.sections import (
    file_sections,
    file_title,
    project_sections,
    target_sections,
)
from autosci.engine.skills import load_skill


class LlmProposer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._skill = load_skill("propose")

    async def propose(self, brief: Brief) -> Proposal:
        sections = [*project_sections(brief), *file_sections(brief), *target_sections(brief)]
        prompt = Prompt.of(self._skill, sections)

        async def check(reply: Reply) -> str | None:
            try:
                await self._changes(reply, brief)
            except EditError as error:
                return str(error)
            return None

        async def test(reply: Reply) -> Tested:
            if brief.test is None:
                return Tested(result="not_run", finding="there is no project to run it in")
            try:
                return await brief.test(await self._changes(reply, brief))
            except EditError as error:  # another worker has made the same change meanwhile
                return Tested(result="not_run", finding=str(error))

        for _ in range(self._skill.attempts):
            try:
                reply = await reply_to(OfRun(self._gateway, brief.node), "propose", prompt, check, test)
                changes = await self._changes(reply, brief)
            except ModelUnavailable as error:
                raise ProposalFailed(str(error)) from error
            except EditError as error:
                problem = str(error)
                prompt = prompt.asking_again(reply.text, self._skill.phrases["again"].format(problem=problem))
            else:
                stated = brief.idea.hypothesis if brief.idea else hypothesis_of(reply.text)
                hypothesis = stated or await self._describe(changes, brief)
                return Proposal(hypothesis, changes, model=reply.model, skill_version=self._skill.version)
        raise ProposalFailed(f"no usable edit in {self._skill.attempts} replies; the last: {problem}")

    async def _changes(self, reply: Reply, brief: Brief) -> dict[str, str]:
        # The blocks before a cut may be whole, and still be only half of the change.
        if reply.cut_off or not reply.text.strip():
            raise EditError(self._skill.phrases["cut_off" if reply.cut_off else "empty"])
        seen_in_part = [path for path in brief.files if file_title(path) in reply.shortened]
        changes = await asyncio.to_thread(apply_reply, reply.text, brief.files, seen_in_part)
        if objection := await brief.objection(changes):
            raise EditError(objection)
        return changes

    async def _describe(self, changes: dict[str, str], brief: Brief) -> str:
        """A hypothesis for a reply that gave none."""
        if "describe" in self._skill.left_out:
            return ""
        skill, diff = load_skill("describe"), list[str]()
        for path, text in changes.items():
            before = brief.files.get(path, "").splitlines()
            diff += difflib.unified_diff(before, text.splitlines(), path, path, lineterm="")
        section = Section("The diff", "\n".join(diff), priority=1, fenced=True)
        try:
            prompt = Prompt.of(skill, [section])
            return hypothesis_of(
                (await reply_to(OfRun(self._gateway, brief.node), "summarise", prompt, states_one)).text
            )
        except ModelUnavailable:
            return ""
