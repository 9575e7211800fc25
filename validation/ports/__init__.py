"""`python -m validation ports`: the oracle must catch every wrong port and pass every correct one."""

MODULES = [
    "hinted",
]
