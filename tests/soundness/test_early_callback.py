from catalogue.test_callbacks import CALLBACKS, run_kiosk
from verdicts.reading import explain, result_of


def test_an_early_callback_that_is_discarded_before_a_lost_reply_earns_advice(tmp_path):
    run = run_kiosk(tmp_path, CALLBACKS, "by_intent discards_early", "before a reply that is lost")
    result = result_of(run, CALLBACKS)
    assert result.verdict == "pass", explain(run)
    assert any("after an early success callback and a lost reply" in note for note in result.notes), result.notes
