"""Comparing nested JSON data, with a tolerance on its numbers."""

from pytest import approx


def leaves(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, each in items for k, v in leaves(each, f"{path}/{key}").items()}
    return {path: value}


def assert_alike(found, expected, tolerance):
    found, expected = leaves(found), leaves(expected)
    assert found.keys() == expected.keys()
    for path, value in expected.items():
        if found[path] != value:
            assert isinstance(value, int | float), (path, found[path], value)
            assert found[path] == approx(value, rel=tolerance, abs=tolerance), path
