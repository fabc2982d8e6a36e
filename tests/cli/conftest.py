import pytest

from crosslu.cli import main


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
