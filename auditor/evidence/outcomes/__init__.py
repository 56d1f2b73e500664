"""What came of each step, and the verdict that follows. Neither needs anyone to be blamed."""

from auditor.evidence.outcomes.judgement import Judgement, judge_steps

__all__ = ["Judgement", "judge_steps"]
