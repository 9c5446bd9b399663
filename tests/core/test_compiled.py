import numba.core.caching

from acdfrepro.core.compiled import announcing_compilation, compiled


def test_a_loop_compiles_where_no_cache_can_be_written(monkeypatch):
    def unwritable(self):
        raise PermissionError

    for locator in vars(numba.core.caching).values():
        if hasattr(locator, "ensure_cache_path"):
            monkeypatch.setattr(locator, "ensure_cache_path", unwritable)
    double = compiled(lambda x: 2 * x)
    assert double(21) == 42 and double.stats.cache_path is None


def test_compilation_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for notices in (1, 0):
        with announcing_compilation():
            assert (double(1), double(0.5)) == (2, 1.0)
        assert capsys.readouterr().err.count("Compiling") == notices
