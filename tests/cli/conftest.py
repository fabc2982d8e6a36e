import pytest

from crosslu.cli import advice, main


@pytest.fixture(autouse=True)
def without_encoders(monkeypatch):
    """The commands choose as they do where the encoder extra is missing, which is quicker."""
    monkeypatch.setattr(advice, "has_encoders", lambda: False)


@pytest.fixture(autouse=True)
def without_plots(monkeypatch, request):
    """Reports are written as they are where matplotlib is missing, which is quicker."""
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setattr("crosslu.evaluation.report.is_installed", lambda package: False)


@pytest.fixture
def run(capsys):
    """Run a command in this process, check its exit code, and return what it printed."""

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert exit.value.code == code, printed.err
        return printed

    return run
