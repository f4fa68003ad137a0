"""The private parts of pytest and xdist that we lean on. If an upgrade breaks one, it shows here first."""

import pytest

from pytest_mmeval.plugin import private


def test_taken_flags_are_known(pytestconfig):
    parser = private.parser_of(pytestconfig)
    assert private.is_flag_taken(parser, "--maxfail")
    assert not private.is_flag_taken(parser, "--model")


def test_nothing_that_we_need_is_missing():
    assert private.missing_part() is None


def test_an_exempt_package_is_not_rewritten(project):
    for name in ("exempt", "usual"):
        project.write(f"{name}/__init__.py", "assert True")
    project.write(
        "test_rewriting.py",
        """
        import pytest
        from pytest_mmeval.plugin.private import exempt_from_assertion_rewriting

        def test_rewriting(pytestconfig):
            pytest.register_assert_rewrite("exempt", "usual")
            exempt_from_assertion_rewriting(pytestconfig, "exempt")
            import exempt, usual
            assert "@pytest_ar" in vars(usual)
            assert "@pytest_ar" not in vars(exempt)
        """,
    )
    run = project.pytest()
    assert run.cases == {"test_rewriting": "passed"}, run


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
