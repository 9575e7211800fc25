"""Two profiles for the property tests: `quick`, and `--hypothesis-profile thorough`."""

from hypothesis import HealthCheck, is_hypothesis_test, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000, print_blob=True
)
settings.load_profile("quick")


def pytest_collection_modifyitems(config, items):
    """Under `thorough`, raise the counts that slow tests set for themselves, which a profile cannot reach."""
    if config.getoption("--hypothesis-profile", None) != "thorough":
        return
    for item in items:
        if is_hypothesis_test(test := getattr(item, "function", None)):
            # Hypothesis has no public way to do this. Should the name change, reading it fails.
            own = test._hypothesis_internal_use_settings
            test._hypothesis_internal_use_settings = settings(own, max_examples=settings().max_examples)
