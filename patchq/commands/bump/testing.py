"""Tests what a bump is about to write."""

from patchq.checkout.testing import run_tests
from patchq.context import Context
from patchq.job.attempt import Attempt
from patchq.job.plans import JobPlan
from patchq.model.testing import TestResult
from patchq.upstream.session import Session


def run_tests_on(context: Context, plan: JobPlan) -> TestResult:
    """Replays once more, which costs less than keeping every project's objects until its turn."""
    job = plan.pending.job

    def run(session: Session) -> TestResult:
        attempt = Attempt(context, session, job, writing=True)
        attempt.replay_with(plan.pending.decisions)
        return run_tests(context, attempt.replay.stack, job.version)

    return context.run(run)
