import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

collect_ignore = ["gpu"]  # `make test-gpu` names that directory


@pytest.fixture(scope="session", autouse=True)
def bundled_photos_and_course_model(tmp_path_factory):
    """Of all downloads, tests and the kernels that they start ask only for two hub models."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADVLAB_PHOTOS", "bundled")
        patch.setenv("ADVLAB_ROBUST", "course")
        patch.setenv("ADVLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("ADVLAB_DATA", raising=False)
        patch.delenv("ADVLAB_SIZE", raising=False)
        yield
