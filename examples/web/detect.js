// Runs an exported detector in the browser. The photo never leaves it.

import { InferenceSession, Tensor } from "onnxruntime-web";

// onnxruntime-web does not read a model's metadata. These are the sorted classes, as `polycone inspect` lists them.
const CLASSES = ["face"];
const THRESHOLD = 0;

const input = /** @type {HTMLInputElement} */ (document.querySelector("input"));
const status = /** @type {HTMLOutputElement} */ (document.querySelector("output"));
const list = /** @type {HTMLOListElement} */ (document.querySelector("ol"));
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * A photo's pixels, stretched to the model's size if it was exported with `--size`.
 * @param {InferenceSession} session
 * @param {ImageBitmap} photo
 */
function pixelsFor(session, photo) {
  const { shape } = /** @type {InferenceSession.TensorValueMetadata} */ (session.inputMetadata[0]);
  const height = typeof shape[0] === "number" ? shape[0] : photo.height;
  const width = typeof shape[1] === "number" ? shape[1] : photo.width;
  const sheet = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(width, height).getContext("2d"));
  sheet.imageSmoothingQuality = "high";
  sheet.drawImage(photo, 0, 0, width, height);
  return sheet.getImageData(0, 0, width, height);
}

/**
 * The objects in a photo, highest score first.
 * @param {InferenceSession} session
 * @param {ImageBitmap} photo
 */
async function detect(session, photo) {
  const { data, width, height } = pixelsFor(session, photo);
  const withoutAlpha = new Uint8Array(data.filter((_, at) => at % 4 !== 3));
  const outputs = await session.run({ image: new Tensor("uint8", withoutAlpha, [height, width, 3]) });
  const stretched = /** @type {Float32Array} */ (outputs.boxes?.data);
  const boxes = stretched.map((value, at) => value * (at % 2 === 0 ? photo.width / width : photo.height / height));
  const scores = /** @type {Float32Array} */ (outputs.scores?.data);
  const labels = /** @type {BigInt64Array} */ (outputs.labels?.data);
  const found = Array.from(scores, (score, k) => ({
    name: CLASSES[Number(labels[k])] ?? `class ${labels[k]}`,
    score,
    box: /** @type {[number, number, number, number]} */ (Array.from(boxes.subarray(4 * k, 4 * k + 4))),
  }));
  return found.filter(({ score }) => score >= THRESHOLD);
}

/**
 * @param {InferenceSession} session
 * @param {File} file
 */
async function show(session, file) {
  status.value = "Looking…";
  const photo = await createImageBitmap(file);
  canvas.width = photo.width;
  canvas.height = photo.height;
  pen.drawImage(photo, 0, 0);
  const found = await detect(session, photo);

  pen.strokeStyle = "lime";
  pen.lineWidth = 3;
  list.replaceChildren();
  for (const { name, score, box } of found) {
    pen.strokeRect(...box);
    const line = list.appendChild(document.createElement("li"));
    line.textContent = `${name} ${score.toFixed(2)} at ${box.map(Math.round).join(", ")}`;
  }
  status.value = `Found ${found.length}.`;
}

/** @param {unknown} error */
function complain(error) {
  status.value = String(error);
}

InferenceSession.create("model.onnx").then((session) => {
  input.addEventListener("change", () => input.files?.[0] && show(session, input.files[0]).catch(complain));
  input.disabled = false;
  status.value = "Ready.";
}, complain);
