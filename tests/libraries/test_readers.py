"""Readers are opened again, also by a relative path from another folder, and their parts stay inside them."""


def test_archives(send):
    source = """
        import io, tarfile, zipfile, numpy
        numpy.savez("a.npz", poses=[1, 2])
        with tarfile.open("a.tgz", "w:gz") as out:
            out.add("a.npz")
        obj = numpy.load("a.npz"), zipfile.ZipFile("a.npz"), tarfile.open("a.tgz")
        """
    check = """
        assert obj[0]["poses"].tolist() == obj[0].f.poses.tolist() == [1, 2]
        assert obj[1].read("poses.npy")[1:6] == b"NUMPY" and obj[2].extractfile("a.npz").read(2) == b"PK"
        """
    send(source, check)


def test_arrow_files(send):
    source = """
        import pyarrow as pa, pyarrow.parquet as pq
        for name in "ab":
            pq.write_table(pa.table({"name": [name]}), f"{name}.parquet")
        obj = pq.ParquetFile("a.parquet"), pq.ParquetFile("b.parquet", read_dictionary=["name"]),
        obj += (pa.memory_map("a.parquet"), pa.OSFile("b.parquet"),)
        obj[2].seek(1), obj[3].seek(2)
        refused(pa.OSFile("new", "w"), "writing")
        """
    check = """
        assert [each.read()["name"].to_pylist() for each in obj[:2]] == [["a"], ["b"]]
        assert "dictionary" in str(obj[1].read().schema) and (obj[2].read(3), obj[3].read(2)) == (b"AR1",
            b"R1")
        """
    send(source, check)


def test_netcdf(send):
    source = """
        import netCDF4
        with netCDF4.Dataset("a.nc", "w") as out:
            out.createDimension("x", 2)
            heat = out.createGroup("day").createVariable("heat", "i2", ("x",))
            heat[:], heat.scale_factor = [1, 2], 10
            refused(out, "read-only")
        dataset = netCDF4.Dataset("a.nc")
        dataset["day/heat"].set_auto_scale(False)
        obj = dataset["day/heat"], dataset
        """
    send(source, "assert obj[0][:].tolist() == [1, 2] and obj[1]['day/heat'] is obj[0]")


def test_pytables(send):
    source = """
        import pandas, tables
        pandas.DataFrame({"a": [1, 2]}).to_hdf("frames.h5", key="frame")
        with tables.open_file("a.h5", "w") as out:
            out.create_array("/", "rows", [3, 4])
            refused(out, "writing")
        obj = pandas.HDFStore("frames.h5", "r"), tables.open_file("a.h5").root.rows
        """
    send(source, "assert obj[0]['frame'].a.tolist() == [1, 2] and obj[1].read() == [3, 4]")


def test_geographic_data(send):
    source = """
        import os, fiona, numpy, rasterio, shapely.prepared
        def write(name, value):
            place = rasterio.Affine(10, 0, 500, 0, -10, 900)
            with rasterio.open(name, "w", width=2, height=1, count=1, dtype="uint8", crs="EPSG:32633",
                transform=place) as out:
                out.write(numpy.full((1, 2), value, "uint8"), 1)
        write("a.tif", 1), write("old.tif", 1), write("new.tif", 2)
        replaced = rasterio.open("old.tif")
        os.replace("new.tif", "old.tif")
        refused(replaced, "replaced")
        with fiona.open("a.gpkg", "w", schema={"geometry": "Point", "properties": {"n": "int"}},
            layer="towns") as out:
            out.write({"geometry": {"type": "Point", "coordinates": (1, 2)}, "properties": {"n": 7}})
        obj = rasterio.open("a.tif"), fiona.open("a.gpkg"), shapely.prepared.prep(shapely.box(0, 0, 3, 3))
        obj[0].read(), obj[0].profile, list(obj[1])
        """
    check = """
        import shapely
        assert obj[0].read(1).tolist() == [[1, 1]] and obj[0].crs.to_epsg() == 32633
        assert [town.properties["n"] for town in obj[1]] == [7] and obj[2].contains(shapely.Point(1, 2))
        """
    send(source, check)


def test_sound_and_video(send):
    source = """
        import cv2, numpy, soundfile
        soundfile.write("a.wav", numpy.arange(5, dtype="int16"), 8000)
        for name, count in ("a.avi", 4), ("b.avi", 5):
            out = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*"MJPG"), 5, (16, 16))
            for index in range(count):
                out.write(numpy.full((16, 16, 3), 50 * index, "uint8"))
            out.release()
        obj, other = (soundfile.SoundFile("a.wav"), cv2.VideoCapture("a.avi")), cv2.VideoCapture("b.avi")
        obj[0].read(2), obj[1].read(), obj[1].read()
        refused(cv2.VideoCapture(), "no file")
        """
    check = """
        assert obj[0].read(dtype="int16").tolist() == [2, 3, 4]
        assert abs(obj[1].read()[1].mean() - 100) < 5 and obj[1].read()[0] and not obj[1].read()[0]
        """
    send(source, check)


def test_pdf(send):
    source = """
        import pdfplumber, pymupdf, pypdf
        with pymupdf.open() as out:
            for text in ("first", "second"):
                out.new_page().insert_text((50, 50), text)
            out.save("a.pdf")
        document, changed = pymupdf.open("a.pdf"), pymupdf.open("a.pdf")
        document[0].get_text()
        changed.delete_page(0)
        refused([changed[0]], "obj[0] ", "not saved")
        image = document[1].get_pixmap()
        obj = document[1], document, pymupdf.open(stream=open("a.pdf", "rb").read()), image, image.samples
        obj += pypdf.PdfReader("a.pdf").pages[1], pdfplumber.open("a.pdf")
        """
    check = """
        page, document, from_bytes, image, samples, *others = obj
        assert page.parent is document and page.get_text() == from_bytes[1].get_text() == "second\\n"
        assert image.samples == samples
        assert others[0].extract_text() == others[1].pages[1].extract_text() == "second"
        """
    send(source, check)


def test_xml(send):
    source = """
        import lxml.html
        from lxml import etree
        root = etree.XML('<!DOCTYPE a><!--first--><a xmlns:x="urn:x"\\n>\\n<x:b n="1">é</x:b>t<!--c--></a>')
        page = lxml.html.fromstring('<div @click="go"><p>one<br>two</div>')
        loose = lxml.html.fromstring("<div><b>bold</b> rest</div>")[0]
        loose.getparent().remove(loose)
        obj = root[0], root.getroottree(), root[0].attrib, etree.QName("urn:x", "b"), page[0], loose, root[1]
        class Own(etree.ElementBase):
            pass
        parser = etree.XMLParser()
        parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=Own))
        refused(etree.XML("<a/>", parser), "same tree")
        """
    check = """
        from lxml import etree
        child, tree, attrib, name, paragraph, loose, comment = obj
        assert child.getparent() is tree.getroot() is comment.getparent() and child.tag == name
        assert (child.text, child.tail, child.sourceline) == ("é", "t", 3)
        assert etree.tostring(tree).startswith(b"<!DOCTYPE a>") and b"<!--first-->" in etree.tostring(tree)
        attrib["n"] = "2"
        assert child.get("n") == "2" and paragraph.getparent().get("@click") == "go"
        assert paragraph.text_content() == "onetwo"
        assert (loose.text_content(), loose.tail, loose.getparent()) == ("bold", " rest", None)
        """
    send(source, check)


def test_font_from_memory(send):
    source = """
        from PIL import ImageFont
        font = ImageFont.load_default(20)
        obj = font, font.getbbox("text")
        """
    send(source, "assert obj[0].getbbox('text') == obj[1]")
