"""`kvit emulate --driver shtrih`, and a configuration for its registers."""

import re

from harness import HOST, INN, Emulator, config

LINKS = (1, 2)
URLS = re.compile(r"tcp://[\d.]+:(\d+)\nhttp://[\d.]+:(\d+)\n")


class Tills(Emulator):
    """Register N is on `first_port` + N - 1. `port` and `api` are the control API's."""

    def __init__(self, lab, *flags, slots=1, delay_ms=0, late_ms=50):
        super().__init__(lab, [], slots, delay_ms, INN)
        self.arguments = ["emulate", "--driver", "shtrih", "--listen", f"{HOST}:0",
                          "--control", f"{HOST}:{self.port}", "--slots", slots,
                          "--delay-ms", delay_ms, "--late-ms", late_ms,
                          "--journal", self.journal_path, *flags]
        self.start()
        self.first_port = int(URLS.search(self.log())[1])

    def is_ready(self):
        return URLS.search(self.log()) is not None

    def devices(self, **settings):
        usual = {"driver": "shtrih", "timeout_ms": 5000, "quiet_ms": 100}
        return {f"till{n + 1}": usual | {"url": f"tcp://{HOST}:{self.first_port + n}"} | settings
                for n in range(self.slots)}


def config_with(tills, *racks, pool=None, device=None, **top):
    """As `config`, with the tills in the pool too. `device` has the settings of each."""
    settings = config(*racks, pool=pool, **{"backoff_max_ms": 20} | top)
    for name, section in tills.devices(**device or {}).items():
        settings[f'device "{name}"'] = section
        settings['pool "main"']["slots"].append(name)
    return settings
