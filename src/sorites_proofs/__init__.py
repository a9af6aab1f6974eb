"""The taskset `sorites-proofs` for verifiers, which finds one only as a package of its own."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import aiohttp
import verifiers.v1 as vf

from sorites.export.grader import strict_reward
from sorites.export.tasks import worded
from sorites.families.family import Split, batch_maker, family_of
from sorites.text.prompts import Style

__all__ = ["LocalEnv", "OneReplyHarness", "ProofsTaskset"]


class ProofData(vf.TaskData):
    problem: str
    valid: bool
    length: int
    answer: str
    """One right reply, for validation alone."""


class ProofTask(vf.Task[ProofData]):
    @vf.reward
    async def strict_reward(self, trace: vf.Trace) -> float:
        return 0.0 if trace.is_truncated else self._earned(trace.last_reply)

    async def validate(self, runtime: vf.Runtime) -> bool:
        return self._earned(self.data.answer) == 1

    def _earned(self, reply: str) -> float:
        return strict_reward([reply], [self.data.problem])[0]


class ProofsConfig(vf.TasksetConfig):
    length: int | str = "1-5"
    """The steps in a proof: a number, or several, such as 1-5."""
    logic: str | None = None
    """implication, horn or datalog."""
    family: str | None = None
    """The family of questions, with any dials in brackets, such as twins(forks=3)."""
    form: str | None = None
    """How premises are written, such as english."""
    invalid: float = 0.5
    """The share of invalid questions."""
    converses: float | None = None
    """The share of the invalid questions that ask a valid one backwards."""
    split: Split = "train"
    """Evaluate on test, which shares no KB with train."""
    seed: int = 0


class ProofsTaskset(vf.Taskset[ProofTask, ProofsConfig]):
    """Endless questions, each on a KB of its own."""

    INFINITE = True

    def load(self) -> Iterator[ProofTask]:
        config, style = self.config, Style(self.config.form)
        family = family_of(config.family, {"length": config.length, "logic": config.logic})
        make = batch_maker(family, config.seed, config.split, config.invalid, config.converses)
        for number in count():
            (item,) = worded(make(1, number, for_rewards=True), style)
            data = ProofData(
                id=item.id, prompt=item.prompt.turns[0], answer=item.answer, **item.about
            )
            yield ProofTask(data, config.task)


class OneReplyHarness(vf.Harness[vf.HarnessConfig]):
    """The usual harness gives the model a shell, in which a short program earns the reward."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        turns = zip(("system", "user"), self.resolve_text_prompt(data), strict=True)
        messages = [{"role": role, "content": text} for role, text in turns if text]
        async with aiohttp.request(
            "POST",
            f"{endpoint}/chat/completions",
            json={"model": ctx.model, "messages": messages},
            headers={"Authorization": f"Bearer {secret}"},
            timeout=aiohttp.ClientTimeout(total=None),  # verifiers has its own
        ) as response:
            return vf.ProgramResult(int(not response.ok), await response.text(), "")


class LocalConfig(vf.SingleAgentEnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())


class LocalEnv(vf.Env[LocalConfig]):
    """No code runs, so a rollout needs none of the hosted sandboxes that are the default."""

    async def run(self, task: vf.Task, agents: vf.Agents) -> None:
        await agents.agent.run(task)
