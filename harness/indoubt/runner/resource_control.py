"""The control run of a grant or a settlement: one clean use must work before any replay means anything."""

from collections import Counter

from indoubt.errors import Inconclusive
from indoubt.history.events import Controlled, Expected
from indoubt.judge.books import Books
from indoubt.runner.actor import Actor, Performed
from indoubt.runner.control import CONTROL
from indoubt.runner.stage import Stage
from indoubt.scenario import Subject
from indoubt.steps.caller import require_success
from indoubt.vocabulary import Answer, Policy


async def control_resource(stage: Stage, subject: Subject) -> None:
    actor = Actor(stage, subject, CONTROL)
    key = f"{subject.kind}.{subject.name}"

    async def working(name: str) -> Performed:
        done = await actor.perform(name)
        require_success(f"{key}.{name}", subject.table.steps[name], done.asked.request, done.response)
        return done

    async def applied(name: str) -> None:
        done = await actor.perform(name)
        if done.reply.answer is not Answer.APPLIED:
            raise Inconclusive(
                f"A clean `{name}` was not answered `applied`. Change `{key}.answers.applied` or `{key}.{name}`.",
                f"request: {done.asked.request}\nreply:   {done.reply.text}",
            )

    stage.board.sole = actor.number
    if subject.kind == "grants":
        await working("issue")
        await applied("consume")
    else:
        before = Books.read((await working("balance")).reply)
        await working("reserve")
        await applied("settle")
        after = await working("balance")
        if (moved := (Books.read(after.reply) - before).spent) != actor.values["amount"]:
            raise Inconclusive(
                f"A clean settlement of {actor.values['amount']} moved `spent` by {moved}. "
                f"`{key}.balance` must capture minor units, and `{key}.settle` must settle {{amount}}.",
                f"request: {after.asked.request}\nreply:   {after.reply.text}",
            )
    if provider := subject.table.provider:

        def has_acted() -> bool:
            return any(effect.provider == provider for effect in actor.effects)

        await actor.wait_for(has_acted)
        if not has_acted():
            raise Inconclusive(
                f"A clean use was answered `applied`, but nothing happened at {provider} (`{key}.provider`)."
            )
    stage.board.sole = None

    made = Counter((effect.provider, effect.kind) for effect in actor.effects if not effect.provisional)
    subject.effects = [Expected(*sort, None, count, Policy.NO_DUPLICATES) for sort, count in made.items()]
    stage.history.record(
        Controlled(
            operation=subject.name,
            effects=subject.effects,
            summaries=[effect.summary for effect in actor.effects],
            carried=[],
            tied=all(effect.carries.keys() - {"currency", "principal"} for effect in actor.effects),
            latency=0.0,
            needs_recover=False,
            has_answers=True,
            quiet=stage.spec.quiet,
            table=subject.kind,
        )
    )
