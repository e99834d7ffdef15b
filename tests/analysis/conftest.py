import pytest

from tests.analysis.planted import long_ratings, plant, population


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="package")
def study(tmp_path_factory):
    """A folder of 300 planted photos, their attributes, and 6 simulated ratings of each."""
    folder = tmp_path_factory.mktemp("photos")
    faces, true_score = population(300)
    for name, present in faces.iterrows():
        plant(folder / name, (100, present))
    return folder, faces, long_ratings(true_score, 6)
