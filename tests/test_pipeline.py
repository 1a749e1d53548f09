"""Top-down level 1. Each model's shares are worked out here, in the form in which its vendor
publishes them. No two counts are equal, so a formula that mixes up its events fails."""

import re

import pytest
from harness import ROOT, report, rows
from made_counters import ZEN, Counting, hybrid, with_events, with_pipeline
from made_results import alter, dwell, pick

PARTS = ("retiring", "front_end", "bad_speculation", "back_end")
TOPDOWN = [f"topdown-{part}" for part in "retiring fe-bound bad-spec be-bound".split()]


def intel_uops(smt):
    cycles, alone, reference = 1000, 11, 40
    undelivered, issued, retired, recovery = 410, 1370, 1150, 23
    counts = {
        "cpu_clk_unhalted.thread": cycles,
        "cpu_clk_unhalted.one_thread_active": alone,
        "cpu_clk_unhalted.ref_xclk": reference,
        "idq_uops_not_delivered.core": undelivered,
        "uops_issued.any": issued,
        "uops_retired.retire_slots": retired,
        "int_misc.recovery_cycles": recovery,
    }
    slots = 4 * ((cycles / 2) * (1 + alone / reference) if smt else cycles)
    front = undelivered / slots
    bad = (issued - retired + 4 * recovery) / slots
    return counts, (retired / slots, front, bad, 1 - front - (issued + 4 * recovery) / slots)


def intel_metrics(has_drops, has_clears):
    slots, parts, drops, clears = 5100, (1900, 900, 700, 1500), 61, 17
    counts = {"slots": slots, "int_misc.uop_dropping": drops, "int_misc.clears_count": clears}
    retiring = parts[0] / sum(parts)
    front = parts[1] / sum(parts) - has_drops * drops / slots
    back = parts[3] / sum(parts) + has_clears * (5 * clears) / slots
    bad = max(1 - (front + back + retiring), 0)
    return counts | dict(zip(TOPDOWN, parts)), (retiring, front, bad, back)


def atom(width=None, bad_is_rest=False):
    cycles, parts = 1000, [1700, 800, 300, 1900]
    counts = {"cpu_clk_unhalted.core": cycles} | dict(zip(TOPDOWN, parts))
    slots = width * cycles if width else sum(parts)
    if bad_is_rest:
        parts[2] = slots - (parts[1] + parts[3] + parts[0])
    return counts, [part / slots for part in parts]


def zen(width):
    cycles, retired, front, back, dispatched = counts = (1000, 1700, 800, 1900, 2050)
    parts = (retired, front, dispatched - retired, back)
    return dict(zip(ZEN, counts)), [part / (width * cycles) for part in parts]


def neoverse(core, width):
    cycles, front, back, issued, retired, wrong, flush = 1000, 1700, 2100, 1250, 1100, 13, 57
    stalled = front + back
    counts = dict(cpu_cycles=cycles, stall_slot=stalled, op_spec=issued, op_retired=retired)
    counts |= dict(stall_slot_frontend=front, stall_slot_backend=back)
    counts |= dict(br_mis_pred=wrong, stall_frontend_flush=flush)
    if core == "early n2":
        stalled, front = stalled - cycles, front - cycles
    from_front, to_bad, from_back = {"v1": (4 * wrong, 4 * wrong, 0), "n3": (flush, flush, 0)}.get(
        core, (wrong, 4 * wrong, 3 * wrong)
    )
    busy = 1 - stalled / (cycles * width)
    return counts, (
        retired / issued * busy,
        front / (cycles * width) - from_front / cycles,
        (1 - retired / issued) * busy + to_bad / cycles,
        back / (cycles * width) - from_back / cycles,
    )


PUBLISHED = {
    "sandybridge": intel_uops(False),
    "sandybridge-smt": intel_uops(True),
    "skylake": intel_uops(False),
    "skylake-smt": intel_uops(True),
    "icelake": intel_metrics(True, True),
    "goldencove": intel_metrics(True, False),
    "lioncove": intel_metrics(False, False),
    "tremont": atom(),
    "gracemont": atom(5, bad_is_rest=True),
    "crestmont": atom(6),
    "skymont": atom(8),
    "darkmont": atom(),
    "zen4": zen(6),
    "zen5": zen(8),
    "neoverse-v1": neoverse("v1", 8),
    "neoverse-n2-r0p2": neoverse("early n2", 5),
    "neoverse-n2": neoverse("n2", 5),
    "neoverse-v2": neoverse("n2", 8),
    "neoverse-n3": neoverse("n3", 5),
    "neoverse-v3": neoverse("n3", 10),
}


def shares(row):
    return pytest.approx([row[part] for part in PARTS], abs=1e-8)


def test_every_model_agrees_with_its_published_formula(tmp_path):
    made = Counting(pipeline_models=",".join(f"{name}={name}" for name in PUBLISHED))
    for model, (counts, _) in PUBLISHED.items():
        for event, count in counts.items():
            made.counter(event, count, model, sampled=False)
    found = {row["model"]: row for row in rows(made.write(tmp_path / "all.dwell"), "pipeline")}
    for model, (_, expected) in PUBLISHED.items():
        assert list(expected) == shares(found[model]), model


def test_no_model_lacks_a_test_or_its_row_in_the_docs():
    table = (ROOT / "src/pmu/pipeline.c").read_text()
    assert set(re.findall(r'\{"([\w-]+)", "(?:Intel|AMD|Arm) ', table)) == set(PUBLISHED)
    docs = (ROOT / "docs/counters.md").read_text()
    assert [name for name in PUBLISHED if f"`{name}`" not in docs] == []


def test_functions_with_enough_samples_have_shares(tmp_path):
    result = with_pipeline().write(tmp_path / "zen.dwell")
    whole, chase, add = rows(result, "pipeline")
    assert pick([chase, add], "function", "self_ns") == [("chase", 500), ("add", 295)]
    assert [0.1, 0.05, 0.05, 0.8] == shares(chase) and [0.8, 0.1, 0, 0.1] == shares(add)
    assert whole["retiring"] == pytest.approx(1_755_000 / (6 * 805_000))
    ranged = report(result, "pipeline", "--from", "250ms")
    assert pick(ranged["rows"], "function") == [("[whole run]",), ("chase",)]
    assert "Filters do not apply" in ranged["warnings"][-1]

    counts = {row["event"]: row for row in rows(result, "counters")}
    assert [counts[f"pipeline:{part}"]["share"] for part in PARTS] == shares(whole)
    text = dwell("report", result, "--view", "counters").stdout
    assert "53.7%  back end" in text and "ex_ret_ops" in counts and "ex_ret_ops" not in text
    assert "ex_ret_ops" not in rows(result, "hardware")[0]


def test_each_kind_of_core_has_its_own(tmp_path):
    found = rows(hybrid().write(tmp_path / "hybrid.dwell"), "pipeline")
    assert pick(found, "function", "pmu", "back_end") == [
        ("[whole run]", "cpu_core", 0.3),
        ("[whole run]", "cpu_atom", 0.6),
        ("main", "cpu_atom", 0.6),
    ]


@pytest.mark.parametrize(
    "change, cause",
    [
        ("UPDATE counters SET count = NULL WHERE name = 'ex_ret_ops'", "counts are missing"),
        ("UPDATE counters SET count = count * 9 WHERE name = 'ex_ret_ops'", "contradict"),
        ("UPDATE run SET value = 'cpu=zen99,,=' WHERE key = 'pipeline_models'", "no such formula"),
        ("DELETE FROM run WHERE key = 'pipeline_models'", "were not recorded"),
    ],
)
def test_no_shares_without_sound_counts(tmp_path, change, cause):
    found = report(alter(with_pipeline().write(tmp_path / "zen.dwell"), change), "pipeline")
    assert found["rows"] == [] and cause in found["warnings"][-1]


def test_the_summary_has_them_only_if_they_were_recorded(tmp_path):
    line = "slots: 36% retiring, 7% front end, 3% bad speculation, 54% back end"
    assert line in dwell("report", with_pipeline().write(tmp_path / "zen.dwell")).stdout
    assert "retiring" not in dwell("report", with_events().write(tmp_path / "plain.dwell")).stdout
