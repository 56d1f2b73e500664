from hypothesis import given
from hypothesis import strategies as st

from auditor.repair.fix_trials import smallest

CHANGES = list(range(24))
some_changes = st.sets(st.sampled_from(CHANGES), min_size=1, max_size=4)


@given(some_changes)
def test_only_the_changes_that_matter_are_left_in_their_order(needed):
    assert smallest([], CHANGES, needed.issubset) == sorted(needed)


@given(some_changes, some_changes)
def test_of_two_cures_what_is_left_passes_and_has_nothing_to_spare(one, other):
    def passes(changes):
        return one.issubset(changes) or other.issubset(changes)

    left = smallest([], CHANGES, passes)
    assert passes(left)
    assert not any(passes(set(left) - {change}) for change in left)


@given(st.sampled_from(CHANGES))
def test_one_change_among_many_takes_two_trials_for_each_halving(needed):
    trials = []
    smallest([], CHANGES, lambda changes: trials.append(changes) or needed in changes)
    assert len(trials) <= 10
