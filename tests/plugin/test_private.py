"""The private parts of pytest and xdist that we lean on. If an upgrade breaks one, it shows here first."""

import pytest

from pytest_mmeval.plugin import private


def test_options_are_listed(pytestconfig):
    flags = private.registered_flags(private.parser_of(pytestconfig))
    assert "--maxfail" in flags
    assert "--model" not in flags


def test_our_modules_are_not_rewritten(pytestconfig):
    assert "pytest_mmeval" not in pytestconfig.pluginmanager.rewrite_hook._must_rewrite


def test_marker_expressions_compile():
    evaluate = private.compile_marker_expression("a and not tag(b=1)")
    assert evaluate(lambda name, **arguments: not arguments)
    assert not evaluate(lambda name, **arguments: True)
    assert private.compile_marker_expression("a and") is None


def test_a_node_id_is_its_path():
    assert str(private.node_id("suites/x.py")) == "suites/x.py"


@pytest.mark.parametrize("number", [1])
def test_fixtures_are_described(request, number, tmp_path):
    definitions = private.fixture_definitions(request.node)
    assert list(private.argument_names(request.node)) == ["request", "number", "tmp_path"]
    assert [private.is_parameter(definitions[name][-1]) for name in ("number", "tmp_path")] == [True, False]


def test_skip_marks_are_evaluated(request):
    assert not private.will_be_skipped(request.node)
    request.node.add_marker(pytest.mark.skipif("1 < 2", reason="evaluated, though too late to skip"))
    assert private.will_be_skipped(request.node)


def test_a_worker_sees_its_queue(project):
    project.write(
        "test_queue.py",
        """
        import time, pytest
        from pytest_mmeval.plugin.private import worker_queue

        @pytest.mark.parametrize("n", range(40))
        def test_queue(pytestconfig, n):
            if n == 0:
                time.sleep(0.2)
                assert (worker_queue(pytestconfig)(0, 3), worker_queue(pytestconfig)(2, 3)) == ([1, 2, 3], [3])
        """,
    )
    assert project.pytest("-n", "1").code == 0
