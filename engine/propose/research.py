"""The research role: one model states the hypothesis, so that another need only write the code."""

import re
from collections.abc import Callable

from autosci.engine.llm import Gateway, ModelUnavailable, Prompt, Reply
from autosci.engine.llm.replying import OfRun, reply_to
from autosci.engine.propose.edits import hypothesis_of
from autosci.engine.propose.seam import Brief, Idea, ProposalFailed
from autosci.engine.propose.sections import file_sections, project_sections, target_sections
from autosci.engine.skills import load_skill
from autosci.engine.text import one_line

_PLAN = re.compile(r"\bplan[*_ ]*(?::[*_]*|$)", re.IGNORECASE | re.MULTILINE)
_LONGEST_PLAN = 2000


async def research(gateway: Gateway, brief: Brief, dead_end_like: Callable[[str], str | None]) -> Idea:
    """An idea that resembles a dead end is questioned once. Only its code can show whether it is the same."""
    skill = load_skill("research")
    may_warn = "dead_ends" not in skill.left_out
    sections = [*project_sections(brief), *file_sections(brief), *target_sections(brief)]
    prompt = Prompt.of(skill, sections)
    for _ in range(skill.attempts):
        try:
            reply = await reply_to(OfRun(gateway, brief.node), "research", prompt, states_one)
        except ModelUnavailable as error:
            raise ProposalFailed(str(error)) from error
        if reply.cut_off or not (hypothesis := hypothesis_of(reply.text)):
            again = skill.phrases["again"]
        elif may_warn and (earlier := dead_end_like(hypothesis)):
            again, may_warn = skill.phrases["dead_end"].format(earlier=earlier), False
        else:
            rest = reply.text.rpartition(hypothesis)[2]
            return Idea(hypothesis, one_line(_PLAN.split(rest, maxsplit=1)[-1], _LONGEST_PLAN))
        prompt = prompt.asking_again(reply.text, again)
    raise ProposalFailed(f"the research model stated no new hypothesis in {skill.attempts} replies")


async def states_one(reply: Reply) -> str | None:
    return None if hypothesis_of(reply.text) and not reply.cut_off else "it states no whole hypothesis"
