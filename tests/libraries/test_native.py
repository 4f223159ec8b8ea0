"""Objects that live in native memory, and those whose reducer refuses."""


def test_opencv(send):
    source = """
        import cv2, numpy
        image = cv2.resize(numpy.random.default_rng(1).integers(0, 256, (20, 20), dtype="uint8"), (128, 128))
        kalman = cv2.KalmanFilter(2, 1)
        kalman.transitionMatrix = numpy.array([[1, 1], [0, 1]], "float32")
        kalman.statePost = numpy.array([[3], [2]], "float32")
        blobs, markers = cv2.SimpleBlobDetector_Params(), cv2.aruco.DetectorParameters()
        blobs.minArea, markers.markerBorderBits = 7, 2
        def use(clahe, orb, sift, block, global_, dictionary, point, match, box, blobs, markers):
            return [
                clahe.apply(image).tolist(),
                *(each.detectAndCompute(image, None)[1].tolist() for each in (orb, sift)),
                *(each.compute(image, numpy.roll(image, -3, 1)).tolist() for each in (block, global_)),
                dictionary.generateImageMarker(3, 20).tolist(),
                (point.pt, point.size, point.angle, point.response, point.octave, point.class_id),
                (match.queryIdx, match.trainIdx, match.imgIdx, match.distance),
                (box.center, box.size, box.angle, blobs.minArea, markers.markerBorderBits),
            ]
        parts = (
            cv2.createCLAHE(1.5, (2, 4)), cv2.ORB_create(20, edgeThreshold=15), cv2.SIFT_create(9, sigma=1.2),
            cv2.StereoBM_create(16, 9), cv2.StereoSGBM_create(1, 16, 5), cv2.aruco.getPredefinedDictionary(5),
            cv2.KeyPoint(1.1, 2, 3, 4, 5, 6, 7), cv2.DMatch(1, 2, 3, 0.1), cv2.RotatedRect((1, 2), (3, 4), 5),
            blobs, markers,
        )
        obj = use, parts, use(*parts), kalman
        refused(cv2.SIFT_create(enable_precise_upscale=True), "constructor's arguments")
        refused(cv2.BFMatcher(), "farpickle.register('cv2.BFMatcher'")
        """
    send(source, "assert obj[0](*obj[1]) == obj[2] and obj[3].predict().ravel().tolist() == [5, 2]")


def test_protobuf_fields(send):
    source = """
        from google.protobuf import descriptor_pb2, struct_pb2, type_pb2, field_mask_pb2
        reply = type_pb2.Type(fields=[{"name": "id", "options": [{"name": "a"}]}], oneofs=["paid"])
        table = struct_pb2.Struct(fields={"a": {"number_value": 1}})
        alone = [
            type_pb2.Type(fields=[{"name": "x"}]).fields, type_pb2.Type().fields,
            field_mask_pb2.FieldMask(paths=["p"]).paths,
            descriptor_pb2.FileDescriptorProto(weak_dependency=[4]).weak_dependency,
        ]
        obj = reply.oneofs, reply.fields[0].options, table.fields, reply, table, alone
        refused(table.fields, "dict(field)")
        """
    check = """
        oneofs, options, entries, reply, table, (one, none, paths, numbers) = obj
        oneofs.append("due"), options.add(name="b")
        entries["b"].number_value = 2
        assert reply.oneofs == ["paid", "due"] and len(reply.fields[0].options) == 2 and table["b"] == 2
        assert one[0].name == "x" and none.add(number=3).number == 3 and (paths, numbers) == (["p"], [4])
        """
    send(source, check)


def test_protobuf_classes_that_cannot_be_imported(send):
    source = """
        import proto
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, type_pb2
        file = descriptor_pb2.FileDescriptorProto(name="own.proto", package="own")
        file.message_type.add(name="Point").field.add(name="x", number=1, type="TYPE_INT32",
            label="LABEL_OPTIONAL")
        added = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
        Point = message_factory.GetMessageClass(added.message_types_by_name["Point"])
        class Zone(proto.Enum):
            COLD, WARM = 0, 1
        class Place(proto.Message):
            zone = proto.Field(Zone, number=2)
            name = proto.Field(proto.STRING, number=1)
        class Reading(proto.Message):
            place = proto.Field(Place, number=1)
            values = proto.RepeatedField(proto.INT32, number=2)
        obj = Point(x=3), Point.DESCRIPTOR.fields[0], type_pb2.Syntax,
        obj += (Reading(place={"name": "north"}, values=[3]), Place,)
        """
    check = """
        point, field, syntax, reading, Place = obj
        assert point.x == 3 and point.DESCRIPTOR.fields[0] is field and syntax.Name(1) == "SYNTAX_PROTO3"
        assert type(reading.place) is Place and reading.place.name == "north" and reading.values == [3]
        assert reading.place.zone.name == "COLD"
        assert type(reading)(place=Place(name="north"), values=[3]) == reading
        """
    send(source, check)


def test_keys(send):
    source = """
        import datetime
        from Crypto.PublicKey import DSA, ECC, RSA
        from cryptography import x509
        from cryptography.hazmat.primitives.asymmetric import dsa, ec, ed448, ed25519, rsa, x448, x25519
        private = [
            rsa.generate_private_key(65537, 1024), dsa.generate_private_key(1024),
            ec.generate_private_key(ec.SECP256R1()),
            x25519.X25519PrivateKey.generate(), x448.X448PrivateKey.generate(),
            ed448.Ed448PrivateKey.generate(),
            ed25519.Ed25519PrivateKey.generate(),
        ]
        name, day = x509.Name.from_rfc4514_string("CN=me"), datetime.datetime(2020, 1, 1)
        certificate = x509.CertificateBuilder(name, name, private[-1].public_key(), 5, day,
            day).sign(private[-1], None)
        dome = [RSA.generate(1024), DSA.generate(1024), ECC.generate(curve="p256")]
        is_kept_secret(private[-1], private[-1].private_bytes_raw())
        is_kept_secret(dome[0], dome[0].d.to_bytes(128, "big").lstrip(b"\\0"))
        obj = [(key, key.public_key()) for key in private + dome], certificate
        """
    check = """
        pairs, certificate = obj
        assert all(private.public_key() == public for private, public in pairs)
        certificate.public_key().verify(pairs[6][0].sign(b"text"), b"text")
        assert [(private.has_private(), public.has_private()) for private,
            public in pairs[7:]] == [(True, False)] * 3
        """
    send(source, check)


def test_inference_session(send):
    source = """
        import numpy, onnx.parser, onnxruntime
        def model(operation):
            graph = f"f (float[N] x) => (float[N] y) {{ y = {operation}(x, x) }}"
            return onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
        onnx.save(model("Mul"), "a.onnx"), onnx.save(model("Mul"), "b.onnx")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        obj = onnxruntime.InferenceSession("a.onnx", options),
        obj += (onnxruntime.InferenceSession(model("Add").SerializeToString()),)
        stale = onnxruntime.InferenceSession("b.onnx")
        onnx.save(model("Add"), "b.onnx")
        refused(stale, "other results")
        """
    check = """
        import numpy
        assert [each.run(None, {"x": numpy.array([3], "float32")})[0].item() for each in obj] == [9, 6]
        options = obj[0].get_session_options()
        assert (options.intra_op_num_threads,
            options.get_session_config_entry("session.set_denormal_as_zero")) == (1, "1")
        """
    send(source, check)


def test_tokenizers_travel_by_their_own_reducers(send):
    source = """
        import io, sentencepiece, tiktoken
        out = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(["a b c"]), model_writer=out,
            vocab_size=7, model_type="char", minloglevel=2)
        ranks = {bytes([byte]): byte for byte in range(256)}
        obj = sentencepiece.SentencePieceProcessor(model_proto=out.getvalue(), add_bos=True),
        obj += (tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={}),)
        """
    send(source, "assert obj[0].encode('a')[0] == obj[0].bos_id() and obj[1].encode('a') == [97]")


def test_solvers(send):
    source = """
        import faiss, numpy, z3
        from ortools.sat.python import cp_model
        from scipy import sparse
        from scipy.sparse.linalg import spilu, splu
        matrix = (sparse.random(60, 60, 0.08, random_state=1) + sparse.eye(60)).tocsc()
        factors = splu(matrix)
        refused(spilu(matrix, drop_tol=0.1), "factorize it on the worker")
        model = cp_model.CpModel()
        x = model.new_int_var(0, 9, "x")
        model.add(2 * x <= 9), model.maximize(x)
        clusters = faiss.Kmeans(1, 2, niter=3, min_points_per_centroid=1)
        obj = factors, factors.perm_c, matrix, model, x, z3.Int("y") * 2 == 6, clusters
        """
    check = """
        import numpy, z3
        from ortools.sat.python import cp_model
        factors, order, matrix, model, x, equation, clusters = obj
        assert numpy.allclose(matrix @ factors.solve(numpy.ones(60)), 1) and (factors.perm_c == order).all()
        model.add(x != 4)
        (solver := cp_model.CpSolver()).solve(model)
        assert solver.value(x) == 3
        (solver := z3.Solver()).check(equation)
        assert solver.model()[z3.Int("y")] == 3
        clusters.train(numpy.array([[0], [0], [8], [8]], "float32"))
        assert sorted(clusters.centroids.ravel().round()) == [0, 8] and clusters.cp.niter == 3
        """
    send(source, check)


def test_mixed_precision(send):
    source = """
        import accelerate, torch
        model = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.constant_(model.weight, 1.001)
        obj = accelerate.Accelerator(cpu=True, mixed_precision="bf16").prepare(model)
        """
    send(
        source,
        "import torch; out = obj(torch.ones(1, 1)); assert (out.item(), out.dtype) == (1, torch.float32)",
    )


def test_configuration_brings_its_resolvers(processes):
    source = """
        from omegaconf import OmegaConf
        OmegaConf.register_resolver("times", lambda a, b: a * b)
        OmegaConf.register_resolver("where", lambda: "sender")
        OmegaConf.register_resolver("unused", lambda: 0)
        obj = OmegaConf.create({"n": 4, "inner": [{"total": "${times:${n},2}"}], "where": "${where:}"})
        """
    own = "from omegaconf import OmegaConf; OmegaConf.register_resolver('where', lambda: 'receiver')"
    check = (
        "assert (obj.inner[0].total, obj.where, OmegaConf.has_resolver('unused')) == (8, 'receiver', False)"
    )
    processes.load(processes.dump(source), check, before=own)


def test_wrapt(send):
    source = """
        import wrapt
        @wrapt.decorator
        def doubled(function, instance, args, kwargs):
            return 2 * function(*args, **kwargs)
        @doubled
        def count(n):
            return 1 if n == 0 else count(n - 1)
        class Shop:
            price = 4
            @doubled
            def total(self):
                return self.price
        class Counted(wrapt.ObjectProxy):
            def __init__(self, wrapped, limit):
                super().__init__(wrapped)
                self._self_limit = limit
        obj = count, Shop().total, Counted([1], 5), Shop
        """
    check = """
        assert (obj[0](2), obj[1](), obj[3]().total()) == (8, 8, 8)
        assert (obj[2] + [2], obj[2]._self_limit) == ([1, 2], 5)
        """
    send(source, check)


def test_template(send):
    source = """
        import jinja2
        environment = jinja2.Environment()
        environment.filters["twice"] = lambda text: text * 2
        obj = environment.from_string("{% for n in rows %}{{ n | twice }}{{ missing }}{% endfor %}")
        """
    send(source, "assert obj.render(rows='ab') == 'aabb'")


def test_molecules_keep_their_properties(send):
    source = """
        from rdkit import Chem
        molecule = Chem.MolFromSmiles("CC(=O)O")
        molecule.SetProp("_Name", "acid"), molecule.GetAtomWithIdx(3).SetProp("role", "donor")
        obj = molecule
        """
    send(source, "assert (obj.GetProp('_Name'), obj.GetAtomWithIdx(3).GetProp('role')) == ('acid', 'donor')")


def test_spatial_index_keeps_its_entries(send):
    source = """
        import rtree
        obj = rtree.index.Index(interleaved=False), rtree.index.Index()
        obj[0].insert(4, (0, 1, 5, 6), "tile"), obj[0].insert(5, (5, 6, 0, 1))
        """
    send(
        source,
        "assert list(obj[0].intersection((0, 2, 4, 7), objects='raw')) == ['tile'] and len(obj[1]) == 0",
    )


def test_environment_keeps_its_episode(send):
    source = """
        import gymnasium, socket
        class Walk(gymnasium.utils.EzPickle):
            def __init__(self, is_native):
                super().__init__(is_native)
                self.steps, self.simulator = 0, is_native and socket.socket()
        obj = Walk(False), Walk(True)
        obj[0].steps = 3
        """
    send(source, "assert obj[0].steps == 3 and obj[1].simulator")


def test_markers_and_proxies_of_libraries(send):
    source = """
        import contextvars, lark, werkzeug.local
        user = contextvars.ContextVar("user")
        user.set({"name": "a"})
        obj = lark.Lark('start: "a" NUMBER\\nNUMBER: /[0-9]+/', parser="lalr"),
        obj += (werkzeug.local.LocalProxy(user),)
        """
    send(source, "assert obj[0].parse('a12').children == ['12'] and obj[1]['name'] == 'a'")


def test_element_classes_of_a_library(send):
    source = """
        import docx
        obj = docx.Document().add_table(rows=1, cols=2)
        obj.cell(0, 1).text = "rain"
        """
    send(source, "assert [cell.text for cell in obj.rows[0].cells] == ['', 'rain']")
