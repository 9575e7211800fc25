"""`refal embed`, with a stand-in for sentence-transformers. `validation/embed.py` runs real models."""

import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from refal.cli import main
from refal.files import Settings, read

TEXTS = [f"this is the {'very ' * row}long message of a customer" for row in range(150)]


@pytest.fixture(autouse=True)
def seen(monkeypatch, tmp_path):
    """Record what the encoder gets. Its vector is the length of a text or the width of an image, and 1."""
    seen = SimpleNamespace(loads=[], items=[])

    class Encoder:
        def __init__(self, name, **options):
            seen.loads.append(options)
            self.modalities = ["image"] if "dino" in name else ["text"]
            if name == "absent":
                raise OSError("no such model\nLog in.")

        def encode(self, batch, **_):
            items = [each[self.modalities[0]] for each in batch]
            seen.items += items
            return np.array([[len(each) if isinstance(each, str) else each.width, 1.0] for each in items])

    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=Encoder))
    monkeypatch.chdir(tmp_path)
    Path("mail.csv").write_text("size,body,label\n" + "".join(f"{len(t) % 7},{t},\n" for t in TEXTS))
    return seen


def embed(*arguments):
    return main(["embed", "--output", "X.npy", *arguments])


def photos(*names):
    Path("photos.csv").write_text("file,label\n" + "".join(f"{name},cat\n" for name in names))
    return embed("photos.csv", "--images", "file")


def test_each_row_gets_the_vector_of_its_text(seen):
    assert embed("mail.csv") == 0
    assert seen.items == TEXTS
    assert np.load("X.npy").tolist() == [[len(text), 1] for text in TEXTS]
    (options,) = seen.loads
    assert options["trust_remote_code"] is False
    assert options["model_kwargs"]["weights_only"] is True


def test_the_vectors_of_a_sorted_table_are_read_back_beside_their_rows():
    Path("work.csv").write_text("body,label,refal_row\naa,x,2\nb,y,3\ncccc,,1\nddd,,\n")
    assert embed("work.csv", "--text", "body") == 0
    assert read(Path("work.csv"), Settings(features=Path("X.npy"))).X[:, 0].tolist() == [2, 1, 4, 3]


def test_the_next_command_reads_the_table_in_the_same_way(capsys):
    Path("my mail.csv").write_text("the text,kind\né,x\nb,\nc,\n", encoding="cp1252")
    assert embed("my mail.csv", "--text", "the text", "--label", "kind", "--encoding", "cp1252") == 0
    expected = "refal label 'my mail.csv' --features X.npy --use 'the text' --text 'the text' --label kind"
    assert capsys.readouterr().err.splitlines()[-1] == f"{expected} --encoding cp1252 --output X-labels.csv"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mail.csv --output mail.csv", "never overwritten"),
        ("mail.csv --output X.csv", "ends in .npy"),
        ("mail.csv --features X.npy", "no --features"),
        ("mail.csv --use size", "no column of text"),
        ("mail.csv --images photo", "no column 'photo'; give --images one of"),
        ("mail.csv --model absent", "cannot load absent (no such model); give --model"),
        ("mail.csv --model dino", "takes no texts"),
    ],
)
def test_refusals_come_before_the_work(arguments, message, seen, capsys):
    assert embed(*shlex.split(arguments)) == 2
    assert message in capsys.readouterr().err
    assert not seen.items
    assert [path.name for path in Path().iterdir()] == ["mail.csv"]


def test_the_extra_is_named_if_it_is_missing(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert embed("mail.csv") == 1
    assert "pip install 'refal[embed]'" in capsys.readouterr().err


def test_images_are_found_beside_the_table_and_large_ones_are_shrunk():
    Path("set").mkdir()
    for width in (5, 3000, 9):
        Image.new("L", (width, 4)).save(f"set/{width}.png")
    Path("set/photos.csv").write_text("file\n5.png\n3000.png\n9.png\n5.png\n")
    assert embed("set/photos.csv", "--images", "file") == 0
    assert np.load("X.npy")[:, 0].tolist() == [5, 1024, 9, 5]


@pytest.mark.parametrize("name", ["absent.png", "mail.csv", "cut.png", ""])
def test_a_bad_image_is_named_before_the_model_is_loaded(name, seen, capsys):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8)).save("good.png")
    Path("cut.png").write_bytes(Path("good.png").read_bytes()[:800])
    assert photos("good.png", name, "good.png") == 2
    assert "line 3, column 1 ('file'): cannot open the image of row 2" in capsys.readouterr().err
    assert not seen.loads


def test_an_image_is_the_same_however_it_is_stored(seen):
    greys = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
    plain = Image.fromarray(greys)
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned clockwise.
    Image.fromarray(np.rot90(greys)).save("turned.png", exif=exif)
    plain.quantize().save("palette.png")
    Image.fromarray(greys.astype(np.uint16) * 257).save("16.png")
    Image.fromarray(greys.astype(np.uint16) * 16).save("12.tiff")
    Image.fromarray(greys.astype(np.float32) / 255).save("float.tiff")
    plain.convert("CMYK").save("cmyk.tiff")
    Image.fromarray(np.dstack([0 * greys, 255 - greys])).save("ink.png")
    names = "turned.png", "palette.png", "16.png", "12.tiff", "float.tiff", "cmyk.tiff", "ink.png"
    assert photos(*names) == 0
    assert [np.asarray(image).tolist() for image in seen.items] == [np.dstack([greys] * 3).tolist()] * 7
