"""Users' own networks, beside onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from polycone import CnnFeatures, Detector
from safetensors.numpy import save_file

WIDTH = 24


def network(size=("height", "width"), leading_tokens=None):
    """Patches of 16 pixels: as a grid or, after so many leading tokens, as a transformer gives them."""
    rng = np.random.default_rng(0)
    constants = {"filters": rng.normal(size=(WIDTH, 3, 16, 16)).astype("f")}
    nodes = [helper.make_node("Conv", ["x", "filters"], ["grid"], kernel_shape=[16, 16], strides=[16, 16])]
    if leading_tokens is not None:
        constants |= {"flat": np.array([1, WIDTH, -1]), "first": np.array([0]), "axis": np.array([1])}
        constants["last"] = np.array([leading_tokens])
        nodes += [
            helper.make_node("Reshape", ["grid", "flat"], ["channels"]),
            helper.make_node("Transpose", ["channels"], ["patches"], perm=[0, 2, 1]),
            helper.make_node("Slice", ["patches", "first", "last", "axis"], ["leading"]),
            helper.make_node("Concat", ["leading", "patches"], ["tokens"], axis=1),
        ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, *size])],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def assert_embeds(path, image, summarise):
    pixels = (np.asarray(image) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    (output,) = onnxruntime.InferenceSession(path).run(None, {"x": pixels.transpose(2, 0, 1)[None].astype("f")})
    expected = summarise(output[0])
    np.testing.assert_allclose(
        CnnFeatures(path).fit_transform([image])[0], expected / np.linalg.norm(expected), atol=1e-4
    )


def pooled(grid):
    return grid.mean(axis=(1, 2))


@pytest.mark.parametrize("size", [(96, 160), (160, 96)])
def test_an_input_need_not_be_square(size, scene, tmp_path):
    onnx.save(network(size), tmp_path / "net.onnx")
    assert_embeds(tmp_path / "net.onnx", scene(0)[0].resize(size[::-1]), pooled)


@pytest.mark.parametrize("leading", [0, 1, 5])
def test_tokens_give_the_class_token_or_else_their_mean(leading, scene, tmp_path):
    onnx.save(network(leading_tokens=leading), tmp_path / "net.onnx")
    summarise = (lambda tokens: tokens[0]) if leading else (lambda tokens: tokens.mean(axis=0))
    assert_embeds(tmp_path / "net.onnx", scene(0)[0].resize((224, 224)), summarise)


def test_a_detector_sees_tokens_as_their_grid_and_carries_external_weights(scene, tmp_path):
    images, boxes = zip(*map(scene, range(6)), strict=True)
    onnx.save(network(), tmp_path / "grid.onnx")
    onnx.save(network(leading_tokens=1), tmp_path / "tokens.onnx", save_as_external_data=True, location="weights.bin")
    for name in ("grid", "tokens"):
        detector = Detector(features=tmp_path / f"{name}.onnx", effort="fast")
        detector.fit(images, [[box] for box in boxes]).save(tmp_path / name)
    (tmp_path / "weights.bin").unlink()
    by_grid, by_tokens = (Detector.load(tmp_path / name).detect(images[0]) for name in ("grid", "tokens"))
    assert by_grid == by_tokens != []


def test_external_weights_are_read_checked_and_spared(scene, cli, tmp_path):
    onnx.save(network(), tmp_path / "net.onnx", save_as_external_data=True, location="net.onnx.data")
    image = scene(0)[0].resize((224, 224))
    assert_embeds(tmp_path / "net.onnx", image, pooled)
    for name in "ab":
        (tmp_path / "set" / name).mkdir(parents=True)
        scene(ord(name))[0].save(tmp_path / "set" / name / "0.png")
    assert "input" in cli("train", "classifier", "set", "--features", "net.onnx", "-o", "net.onnx.data", status=1)

    cli("train", "classifier", "set", "--features", "net.onnx", "-o", "m")
    weights = tmp_path / "net.onnx.data"
    weights.write_bytes(weights.read_bytes()[::-1])
    assert "not the weights" in cli("predict", "m", "set", "--no-cache", status=1)
    weights.unlink()
    assert "net.onnx.data" in cli("embed", "set", "--features", "net.onnx", "-o", "X.npy", status=1)


def test_a_network_with_further_layers_is_not_taken_for_a_resnet(scene, tmp_path):
    rng = np.random.default_rng(0)
    tensors = {"fc.weight": np.ones((2, 4), "f"), "bn1.num_batches_tracked": np.array(1)}
    blocks = [f"layer{stage}.0." for stage in range(1, 5)]
    layers = [("conv1", "bn1"), *((f"{block}conv{k}", f"{block}bn{k}") for block in blocks for k in (1, 2))]
    for layer, norm in [*layers, *((f"{block}downsample.0", f"{block}downsample.1") for block in blocks)]:
        tensors[f"{layer}.weight"] = rng.normal(size=(4, 3 if layer == "conv1" else 4, 3, 3)).astype("f")
        tensors |= {f"{norm}.{part}": np.ones(4, "f") for part in ("weight", "bias", "running_mean", "running_var")}
    save_file(tensors, tmp_path / "plain.safetensors")
    assert CnnFeatures(tmp_path / "plain.safetensors").fit_transform([scene(0)[0]]).shape == (1, 4)
    save_file({**tensors, "layer1.0.se.fc1.weight": np.ones((4, 4, 1, 1), "f")}, tmp_path / "other.safetensors")
    with pytest.raises(ValueError, match=r"layer1\.0\.se\.fc1"):
        CnnFeatures(tmp_path / "other.safetensors").fit([])
