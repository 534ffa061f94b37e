import pytest

from lacunet.core.parallel import get_thread_count, limit_threads, run_chunks


def test_chunks_keep_their_order_and_nested_work_runs_inline():
    with limit_threads(3):
        results = run_chunks(lambda start, stop: (start, stop, get_thread_count()), 25, 4)
    assert results == [(start, min(start + 4, 25), 1) for start in range(0, 25, 4)]


def test_failing_chunk_cancels_later_chunks():
    started = []

    def fail_chunk(start, stop):
        started.append(start)
        raise KeyboardInterrupt

    with limit_threads(2), pytest.raises(KeyboardInterrupt):
        run_chunks(fail_chunk, 1000, 1)
    assert len(started) < 10
