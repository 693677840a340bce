"""pytest reads options from here even when it is given no path."""


def pytest_addoption(parser):
    parser.addoption("--store", choices=["sqlite", "postgresql"], default="sqlite",
                     help="where servers keep their stores")
