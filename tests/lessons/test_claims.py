"""What each lesson says is so, whatever the seed."""

import pytest

from dust_app.lessons.reading import own_lessons


@pytest.mark.parametrize("lesson", own_lessons(), ids=lambda lesson: lesson.name)
def test_solutions_and_claims_hold_on_other_seeds(lesson):
    assert lesson.notes.claims
    assert not all(mark.met for mark in lesson.marks({}, lesson.goals)), "it passes as it opens"
    assert list(lesson.faults(seeds=(11, 12, 13))) == []
