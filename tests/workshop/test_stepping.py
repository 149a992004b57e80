import asyncio

import pytest

import indoubt
from indoubt.runner.stepping import time_passes
from indoubt_workshop.course.lesson import lessons, write_files


def test_a_mistyped_name_is_refused_with_the_choices_and_leaves_no_fault(tmp_path):
    async def mistype():
        async with indoubt.live(indoubt.load_config(tmp_path)) as service:
            with pytest.raises(indoubt.ConfigError, match=r"settlement `chrage`; valid here: `charge`$"):
                service.action("chrage")
            order = service.action("charge")
            for move in (order.perform, order.hold, lambda step: order.lose(step, indoubt.World.NEVER_ARRIVED)):
                with pytest.raises(indoubt.ConfigError, match=r"no step `sumbit`; .*`submit`, `status`, `retry`$"):
                    await move("sumbit")
            await order.perform("retry")
            assert len(order.effects) == 1

    write_files(lessons()["random-key"].broken, tmp_path)
    asyncio.run(mistype())


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (25 * 3600, "25 hours"),
        (31 * 86400.0, "31 days"),
        (30 * 86400 + 3600, "30 days 1 hour"),
        (61.1, "1 minute 1.1 seconds"),
        (0, "0 seconds"),
    ],
)
def test_time_passes_in_plain_words(seconds, words):
    assert time_passes(seconds) == f"time passes: {words}"
