import csv
import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import tamis
from support import CORPORA, ROOT, planted, scan, third_party

HASHES, QUERIES = planted(144)
PICTURES = ROOT / "crates" / "picture" / "tests" / "pictures"


@pytest.mark.parametrize(
    ("width", "options", "limit"),
    [
        (144, {}, 220**2),
        (144, {"threshold": 6.5}, 42),
        (144, {"threshold_squared": 43}, 43),
        (144, {"threshold": None, "threads": 1}, 10**9),
        (32, {}, 31),
        (32, {"threshold": np.int64(9)}, 9),
    ],
)
def test_every_search_is_a_linear_scan(width, options, limit):
    hashes, queries = planted(width)
    index, expected = tamis.HashIndex(hashes), list(scan(hashes, queries, limit))
    padded = np.array([(hits + [(-1, -1)] * 3)[:3] for hits in expected])
    np.testing.assert_array_equal(index.nearest(queries, **options), [padded[:, 0, 1], padded[:, 0, 0]])
    np.testing.assert_array_equal(index.nearest_k(queries, 3, **options), [padded[..., 1], padded[..., 0]])
    assert index.any(queries, **options).tolist() == [bool(hits) for hits in expected]
    every = [(row, at, measure) for row, hits in enumerate(expected) for measure, at in hits]
    assert list(zip(*index.all(queries, **options), strict=True)) == every != []


def test_queries_in_any_layout():
    index = tamis.HashIndex(np.asfortranarray(HASHES))
    expected = np.array([hits[0][1] if hits else -1 for hits in scan(HASHES, QUERIES, 220**2)])
    assert (index.nearest(np.asfortranarray(QUERIES))[0] == expected).all()
    assert (index.nearest(QUERIES[::-2])[0] == expected[::-2]).all()
    assert (index.nearest([bytes(query) for query in QUERIES])[0] == expected).all()
    assert (index.nearest(np.tile(QUERIES, (40, 1)))[0] == np.tile(expected, 40)).all()
    assert index.nearest(QUERIES[1])[0].tolist() == index.nearest(bytes(QUERIES[1]))[0].tolist() == [expected[1]]
    assert index.nearest_k(QUERIES[:0], 2)[0].shape == (0, 2)


def test_contiguous_queries_are_not_copied():
    index, queries = tamis.HashIndex(), np.zeros((10_000, 144), np.uint8)
    queries.flags.writeable = False
    tracemalloc.start()
    index.any(queries)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < queries.nbytes / 10


def test_changes_ids_and_labels():
    index = tamis.HashIndex(HASHES[:3], ids=["a", "b", 7], labels=["x", ["x", "y"], []])
    before = index.copy()

    def found(**options):
        return index.ids(index.nearest(HASHES[:4], **options)[0]).tolist()

    assert found() == ["a", "b", "7", None]
    assert found(labels="x", exclude_labels=["y"]) == ["a", None, None, None]
    assert index.add(HASHES[3], ids="a").replaced == 1
    assert index.remove([7, "nobody"]) == tamis.Summary(0, 0, 0, 1, 0, 0, 1)
    assert index.disable("b").disabled == 1
    assert found() == [None, None, None, "a"]
    assert index.get("b") == tamis.Entry("b", 0, ["x", "y"], True, HASHES[1])
    assert (index.get("b").hash == HASHES[1]).all() and "hash" not in repr(index.get("b"))
    assert index.enable("b").enabled == 1
    assert (len(index), 7 in index, len(before), 7 in before) == (2, False, 3, True)
    assert repr(index) == "<tamis.HashIndex of 2 l2-144 hashes>"


def test_files_and_pickles(tmp_path):
    path = tmp_path / "list.tamis"
    built = tamis.HashIndex(HASHES)
    built.save(path)
    writer, reader = tamis.HashIndex.open(path), tamis.HashIndex.open(str(path))
    assert len(pickle.dumps(reader)) < 400 and pickle.loads(pickle.dumps(reader)).path == path

    writer.remove(0)
    for index in built, reader, writer:
        copied = pickle.loads(pickle.dumps(index))
        assert copied.digest == index.digest and not copied.reload()
        np.testing.assert_array_equal(copied.all(QUERIES), index.all(QUERIES))

    writer.save(path)
    assert len(pickle.dumps(writer)) < 400
    with pytest.raises(tamis.HashError, match="another writer"):
        reader.save(path)
    assert (len(reader), reader.reload(), len(reader), reader.reload()) == (600, True, 599, False)

    (tmp_path / "cut").write_bytes(path.read_bytes()[:-9])
    with pytest.raises(tamis.HashError, match="truncated"):
        tamis.HashIndex.open(tmp_path / "cut")


def test_lists_load(tmp_path):
    index = tamis.HashIndex.load(CORPORA / "hashes" / "partner.csv")
    assert (index.kind, index.get("p1").labels) == ("pdq", ["category=spam"])
    (tmp_path / "list.txt").write_text("".join(f"{bytes(it).hex()}\n" for it in HASHES[:9]) + "oops\n")
    with pytest.raises(tamis.HashError, match="line 10"):
        tamis.HashIndex.load(tmp_path / "list.txt")
    with pytest.warns(UserWarning, match="skipped: 1"):
        index = tamis.HashIndex.load(tmp_path / "list.txt", skip_invalid=True)
    assert index.digest == tamis.HashIndex(HASHES[:9]).digest
    (tmp_path / "list.csv").write_text(f"id,hash\n#1,{bytes(HASHES[0]).hex()}\n2,{bytes(HASHES[1]).hex()}\n")
    with pytest.warns(UserWarning, match="comments with a hash: 1"):
        assert len(tamis.HashIndex.load(tmp_path / "list.csv")) == 1


def test_an_error_names_the_keyword_that_gets_past_it(tmp_path):
    (tmp_path / "pairs.txt").write_text(" ".join(["12"] * 144))
    with pytest.raises(tamis.HashError, match='choose with format="hex" or format="decimal"'):
        tamis.HashIndex.load(tmp_path / "pairs.txt")
    with pytest.raises(tamis.HashError, match="max_record_bytes= raises it"):
        tamis.HashIndex.load(tmp_path / "pairs.txt", format="hex", max_record_bytes=99)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda it: tamis.HashIndex(HASHES.astype(int)), TypeError, "dtype uint8, not int64"),
        (lambda it: tamis.HashIndex(HASHES[:, :100]), ValueError, r"\(n, 144\) or \(n, 32\), not \(600, 100\)"),
        (lambda it: tamis.HashIndex("list.tamis"), TypeError, "expected a uint8 array"),
        (lambda it: tamis.HashIndex(HASHES, ids=["a"]), ValueError, "each of the 600 hashes, not 1"),
        (lambda it: tamis.HashIndex(HASHES[:2], ids={"a", "b"}), TypeError, "in the order of the hashes"),
        (lambda it: tamis.pdq(np.zeros((0, 5), np.uint8)), ValueError, "at least one pixel"),
        (lambda it: tamis.HashIndex(kind="md5"), ValueError, "expected one of"),
        (lambda it: tamis.HashIndex(kind="pdq").any([], threshold_squared=4), tamis.HashError, "in bits"),
        (lambda it: tamis.HashIndex.open("no-such.tamis"), FileNotFoundError, "no-such.tamis"),
        (lambda it: tamis.HashIndex.load("no-such.txt"), FileNotFoundError, "no-such.txt"),
        (lambda it: it.nearest(QUERIES[:, :32]), ValueError, r"expected shape \(n, 144\), not \(90, 32\)"),
        (lambda it: it.nearest(QUERIES[np.newaxis]), ValueError, r"expected shape \(n, 144\)"),
        (lambda it: it.nearest(QUERIES.tolist()), TypeError, "expected a uint8 array"),
        (lambda it: it.nearest(QUERIES, threshold=-1), tamis.HashError, "zero or more"),
        (lambda it: it.nearest(QUERIES, threshold="220"), TypeError, "expected a number"),
        (lambda it: it.nearest(QUERIES, threshold=1, threshold_squared=1), TypeError, "not both"),
        (lambda it: it.nearest_k(QUERIES, 0), ValueError, "k: expected an integer from 1"),
        (lambda it: it.ids([600]), IndexError, "below 600"),
        (lambda it: it.remove(1.5), TypeError, "expected strings or integers"),
        (lambda it: tamis.pdq(np.zeros((9, 9))), TypeError, "dtype uint8, not float64"),
        (lambda it: tamis.pdq(np.zeros((3, 9, 9), np.uint8)), ValueError, r"1 to 4\), not \(3, 9, 9\)"),
        (lambda it: tamis.pdq(b"not a picture"), tamis.ImageError, "."),
        (lambda it: tamis.pdq(PICTURES / "rgba.png", max_pixels=9), tamis.ImageError, "rgba.png"),
        (lambda it: tamis.pdq("no-such.png"), FileNotFoundError, "no-such.png"),
        (lambda it: tamis.pdq_many(["no-such.png"]), FileNotFoundError, "no-such.png"),
        (lambda it: tamis.pdq(Image.new("I;16", (9, 9))), ValueError, "8 bits a channel"),
    ],
)
def test_a_wrong_argument_says_what_was_expected(call, error, message):
    with pytest.raises(error, match=message):
        call(tamis.HashIndex(HASHES))


def test_pdq_of_paths_bytes_and_pixels():
    expected = list(csv.DictReader((PICTURES / "expected.csv").read_text().splitlines()))
    hashed = tamis.pdq_many(PICTURES / row["file"] for row in expected)
    assert [(it.hex, str(it.quality)) for it in hashed] == [(row["hash"], row["quality"]) for row in expected]
    for name in "rgba.png", "palette.png":
        pdq, picture = tamis.pdq(PICTURES / name), Image.open(PICTURES / name)
        assert pdq == tamis.pdq((PICTURES / name).read_bytes()) == tamis.pdq(picture) == pickle.loads(pickle.dumps(pdq))
        assert pdq == tamis.pdq(np.asfortranarray(picture.convert("RGBA")))
    assert tamis.pdq_many([PICTURES / name, __file__], skip_invalid=True) == [pdq, None]
    assert pdq.hex not in repr(pdq)


def test_a_turned_picture_is_found_by_its_orientations():
    pixels = np.asarray(Image.open(third_party("conformance/pdq/square-256x256.jpg")))
    index, turned = tamis.HashIndex([tamis.pdq(pixels)]), tamis.pdq(np.rot90(pixels))
    assert not index.any(turned)[0]
    assert index.any(turned.orientations).tolist() == [at == 3 for at in range(8)]


def test_the_limit_on_a_record_of_a_list_can_be_set(tmp_path):
    (tmp_path / "list.txt").write_text("5a" * 144 + "\n")
    assert len(tamis.HashIndex.load(tmp_path / "list.txt", max_record_bytes=400)) == 1
    with pytest.raises(tamis.HashError):
        tamis.HashIndex.load(tmp_path / "list.txt", max_record_bytes=200)
