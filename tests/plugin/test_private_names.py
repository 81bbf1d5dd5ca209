import importlib.metadata
import threading
import types

import aiohttp
import httpcore
import pytest

from indoubt.core.private_names import UnsupportedVersion, require
from indoubt.runtime.patching import SetAttribute, Wrap, applied


def test_a_name_that_only_instances_have_is_found():
    require(httpcore, "ConnectionPool._retries")
    with pytest.raises(UnsupportedVersion, match=rf"httpcore {httpcore.__version__}: it needs httpcore.Conn\w+._tries"):
        require(httpcore, "ConnectionPool._tries")


def test_the_error_names_the_distribution_and_not_the_module():
    import yaml

    with pytest.raises(UnsupportedVersion, match=f"(?i)PyYAML {importlib.metadata.version('pyyaml')}"):
        require(yaml, "gone.Loader._state")


def test_a_patch_of_a_missing_name_names_the_library():
    with pytest.raises(UnsupportedVersion, match=f"aiohttp {aiohttp.__version__}"):
        SetAttribute(aiohttp.TCPConnector, "_gone", None).apply()
    with pytest.raises(UnsupportedVersion, match="Python 3"):
        Wrap(threading, "_gone", lambda original: original).apply()


def test_a_patch_over_ours_survives_and_is_wrapped_anew():
    owner = types.SimpleNamespace(call=lambda: "original")
    patch = Wrap(owner, "call", lambda original: lambda: f"ours {original()}")
    with applied([patch]):
        inner = owner.call
        owner.call = lambda: f"theirs {inner()}"
    assert owner.call().startswith("theirs")
    with applied([patch]):
        assert owner.call().startswith("ours theirs")


def test_a_library_that_has_dropped_a_name_is_one_error_before_the_job(pytester):
    pytester.makepyfile(
        """
        import aiohttp, pytest

        aiohttp.client_proto.ResponseHandler = type("Renamed", (), {})

        @pytest.mark.explore
        def test_job(world):
            world.run(print, "the job ran")
        """
    )
    result = pytester.runpytest_subprocess("-s")
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*does not work with aiohttp {aiohttp.__version__}: it needs*"])
    assert "the job ran" not in result.outlines
