import pickle

from refal._base.messages import for_command, setting
from refal.errors import InputError


def test_an_error_spells_its_settings_both_ways_also_from_another_process():
    error = InputError("max_pool {x}: give " + setting("ignore", ["a b"]) + " or " + setting("max_pool", 5))
    for each in error, pickle.loads(pickle.dumps(error)):
        assert str(each) == "max_pool {x}: give ignore=['a b'] or max_pool=5"
        assert for_command(each) == "max_pool {x}: give --ignore 'a b' or --max-pool 5"
