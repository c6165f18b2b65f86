import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from samples import CLASSIC_MACHINES as MACHINES

import capacitas as cp

FIXTURE = Path(__file__).parents[1] / "fixtures" / "network-v1.npz"


def test_format_version_1_opens_whole():
    network = cp.load(FIXTURE)
    assert network.machine == cp.Committee(3, bias=True)
    assert network.weights.tolist() == [[1, -2, 0, 0, 0], [0, 0, 0.5, 0.25, 0], [0, 0, 0, 0, 3]]
    assert network.biases.tolist() == [0.5, -1, 0]
    assert network.forward([[0, 0, 0, 0, 1], [0, 0, 0, 0, -1]]).tolist() == [1, -1]


def test_format_version_2_opens_whole():
    network = cp.load(FIXTURE.with_name("network-v2.npz"))
    assert network.machine == cp.Committee(2, bias=True, activation="relu", weights="binary")
    assert network.weights.tolist() == [[1, -1, 0, 0], [0, 0, -1, 1]]
    assert network.biases.tolist() == [0.5, -1]
    assert network.forward([[1, 0, 0, 0], [0, 1, 0, 3], [0, 1, 0, 0]]).tolist() == [1, -1, 0]


@pytest.mark.parametrize("options", [{}, {"margin": -0.1}, {"activation": "erf"}, {"weights": "binary"}], ids=str)
def test_every_machine_is_saved_in_the_newest_format(options, tmp_path):
    machine = cp.Committee(3, **options)
    cp.Network(machine, machine.mask(7) * 1.0).save(tmp_path / "a.npz")
    assert cp.load(tmp_path / "a.npz").machine == machine
    with np.load(tmp_path / "a.npz") as saved:
        assert saved["version"] == 3


def test_a_function_is_not_saved(tmp_path):
    with pytest.raises(cp.BadInputError, match="files hold no code"):
        cp.Network(cp.Committee(2, activation=np.sin), np.eye(2)).save(tmp_path / "a.npz")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("name", MACHINES)
def test_round_trip(name, bias, tmp_path):
    machine = MACHINES[name](1 if name == "perceptron" else 3, bias=bias)
    rng = np.random.default_rng(0)
    weights, biases = (
        rng.normal(size=(machine.hidden, 7)) * machine.mask(7),
        bias * rng.normal(size=machine.hidden),
    )
    cp.Network(machine, weights, biases=biases).save(tmp_path / "no suffix")
    for copy in (
        cp.load(tmp_path / "no suffix"),
        pickle.loads(pickle.dumps(cp.load(tmp_path / "no suffix"))),
    ):
        assert copy.machine == machine
        assert np.array_equal(copy.weights, weights)
        assert np.array_equal(copy.biases, biases)
    assert [path.name for path in tmp_path.iterdir()] == ["no suffix"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 4}, "version 4 .* upgrade"),
        ({"version": 2}, "no entry 'activation'"),
        ({"format": "other"}, "not a capacitas network"),
        ({"weights": None}, "no entry 'weights'"),
        ({"machine": "hopfield"}, "unknown machine"),
        ({"hidden": 4}, "4 rows"),
        ({"weights": np.ones((3, 5))}, "zero outside"),
        ({"biases": np.array([np.nan, 0, 0])}, "finite"),
        ({"weights": np.array([{}], dtype=object)}, "pickle"),
    ],
)
def test_altered_files_are_refused(change, cause, tmp_path):
    with np.load(FIXTURE) as entries:
        np.savez(tmp_path / "a.npz", **{k: v for k, v in (dict(entries) | change).items() if v is not None})
    with pytest.raises(cp.BadInputError, match=cause):
        cp.load(tmp_path / "a.npz")


def test_a_declared_size_is_checked_before_allocating(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)})
    with zipfile.ZipFile(FIXTURE) as old, zipfile.ZipFile(tmp_path / "a.npz", "w") as new:
        for name in old.namelist():
            new.writestr(name, header.getvalue() if name == "weights.npy" else old.read(name))
    with pytest.raises(cp.BadInputError, match=r"shape|EOF"):
        cp.load(tmp_path / "a.npz")


def test_a_damaged_file_is_refused_or_read_right(tmp_path):
    whole, path = FIXTURE.read_bytes(), tmp_path / "a.npz"
    cut = [whole[:end] for end in range(0, len(whole), 97)]
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 3)]
    refused = 0
    for damaged in cut + flipped:
        path.write_bytes(damaged)
        try:
            assert np.array_equal(cp.load(path).weights, cp.load(FIXTURE).weights)
        except cp.BadInputError:
            refused += 1
    assert refused > len(cut)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    class OnAFullDisk(io.FileIO):
        def write(self, data):
            super().write(data[:10])
            raise OSError(28, "No space left on device")

    (tmp_path / "a.npz").write_text("old")
    network = cp.load(FIXTURE)
    monkeypatch.setattr(Path, "open", lambda path, mode: OnAFullDisk(path, mode))
    with pytest.raises(cp.RunError, match=r"No space left.*free some space"):
        network.save(tmp_path / "a.npz")
    monkeypatch.undo()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_random_patterns():
    X, y = cp.random_patterns(cp.Committee(3, wiring="full"), inputs=50, load=3.75, seed=4)
    more, more_labels = cp.random_patterns(cp.Perceptron(), inputs=50, patterns=2000, seed=4)
    assert X.shape == (562, 50)
    assert np.array_equal(more[:562], X)
    assert np.array_equal(more_labels[:562], y)
    assert abs(more.std() - 1) < 0.01
    assert abs(more_labels.mean()) < 0.1
    assert set(cp.random_patterns(cp.Perceptron(), inputs=9, load=2, ensemble="binary")[0].flat) == {-1, 1}
    with pytest.raises(cp.BadInputError, match="limit"):
        cp.random_patterns(cp.Perceptron(), inputs=10**6, load=2)
