"""Where the learner is in the course, and the one service that is running for them."""

import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import indoubt
from indoubt_workshop.course.lesson import SERVICE, Lesson, write_files
from indoubt_workshop.course.moves import MOVES, Move, Scene
from indoubt_workshop.course.outcome import Account, Outcome, account_of, outcome_of
from indoubt_workshop.environment import bare_environment


@dataclass
class Take:
    """One run of a lesson's moves, on a fresh service."""

    scene: Scene
    is_fixed: bool
    choices: list[str] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)
    outcome: Outcome | None = None


class Classroom:
    lesson: Lesson
    take: Take

    def __init__(self, lessons: Mapping[str, Lesson], scratch: Path) -> None:
        self.lessons = lessons
        self.finished: set[str] = set()
        self.guess = ""
        self.shows_fix = False
        self.before_fix: Outcome | None = None
        self.trouble: indoubt.Inconclusive | None = None
        self._scratch = scratch
        self._running = AsyncExitStack()
        for lesson in lessons.values():
            write_files(lesson.broken, self._folder(lesson, fixed=False))
            write_files(lesson.fixed, self._folder(lesson, fixed=True))

    def source(self, *, fixed: bool) -> str:
        """Read from the file that the process runs."""
        return (self._folder(self.lesson, fixed=fixed) / SERVICE).read_text()

    @property
    def moves(self) -> list[Move]:
        return [MOVES[name] for name in self.lesson.moves]

    @property
    def world(self) -> str:
        """The one that was chosen, if any."""
        return dict(zip(self.lesson.moves, self.take.choices, strict=False)).get("world", "")

    @property
    def following(self) -> Lesson | None:
        return next((one for one in self.lessons.values() if one.number > self.lesson.number), None)

    @property
    def phase(self) -> str:
        if self.trouble:
            return "trouble"
        if not self.guess:
            return "predict"
        if not self.take.outcome:
            return "step"
        if self.take.is_fixed:
            return "fixed"
        return "fix" if self.shows_fix else "result"

    def commands(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """All that may be done now."""
        commands = {f"open:{name}": partial(self.open, lesson) for name, lesson in self.lessons.items()}
        match self.phase:
            case "predict":
                commands |= {f"guess:{kind}": partial(self._predict, kind) for kind in self.lesson.guesses}
            case "step":
                options = self.moves[len(self.take.choices)].options
                commands |= {f"move:{choice}": partial(self._move, choice) for choice in options}
            case "result":
                commands["show-fix"] = partial(self._show_fix)
            case "fix":
                commands["apply-fix"] = partial(self._apply_fix)
            case "fixed":
                commands["step-again"] = partial(self._begin, fixed=True)
        if self.phase in ("result", "fixed") and self.world:
            commands["other-world"] = partial(self._other_world)
        return dict(commands)

    async def obey(self, command: str) -> None:
        try:
            await self.commands()[command]()
        except indoubt.Inconclusive as trouble:
            self.trouble = trouble
        except Exception:  # a room that is watching needs a way on
            reason = "This is a bug in indoubt, and says nothing of the service."
            self.trouble = indoubt.Inconclusive(reason, traceback.format_exc())

    async def open(self, lesson: Lesson) -> None:
        self.lesson, self.guess, self.shows_fix, self.trouble = lesson, "", False, None
        await self._begin(fixed=False)

    async def close(self) -> None:
        await self._running.aclose()

    async def _begin(self, choices: Sequence[str] = (), *, fixed: bool) -> None:
        await self.close()
        config = indoubt.load_config(self._folder(self.lesson, fixed=fixed), bare_environment())
        live = await self._running.enter_async_context(indoubt.live(config))
        self.take, self.before_fix = Take(Scene(live, next(iter(config.subjects))), fixed), None
        for choice in choices:
            await self._move(choice)

    async def _predict(self, kind: str) -> None:
        self.guess = kind

    async def _move(self, choice: str) -> None:
        take, live = self.take, self.take.scene.live
        await self.moves[len(take.choices)].play(take.scene, choice)
        take.choices.append(choice)
        take.accounts = [
            await account_of(one, self.lesson.service, take.accounts, is_running=live.is_running)
            for one in live.actions
        ]
        if len(take.choices) == len(self.moves):
            take.outcome = outcome_of(take.accounts)
            if take.is_fixed:
                self.finished.add(self.lesson.name)

    async def _show_fix(self) -> None:
        self.shows_fix = True

    async def _apply_fix(self) -> None:
        broken = self.take
        await self._begin(broken.choices, fixed=True)
        self.before_fix = broken.outcome

    async def _other_world(self) -> None:
        chosen = self.world
        (other,) = MOVES["world"].options.keys() - {chosen}
        await self._begin([other if one == chosen else one for one in self.take.choices], fixed=self.take.is_fixed)

    def _folder(self, lesson: Lesson, *, fixed: bool) -> Path:
        return self._scratch / lesson.name / ("fixed" if fixed else "broken")
