import pytest

from refal import InputError
from validation.authors_solver import AuthorsSolver


def test_a_folder_without_the_solver_is_named(tmp_path):
    with pytest.raises(InputError, match=rf"{tmp_path.name} lacks svm\.cpp"):
        AuthorsSolver(tmp_path)
