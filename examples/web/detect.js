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
 * The objects in an image, highest score first.
 * @param {InferenceSession} session
 * @param {ImageData} pixels
 */
async function detect(session, { data, width, height }) {
  const withoutAlpha = new Uint8Array(data.filter((_, at) => at % 4 !== 3));
  const outputs = await session.run({ image: new Tensor("uint8", withoutAlpha, [height, width, 3]) });
  const boxes = /** @type {Float32Array} */ (outputs.boxes?.data);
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
  const found = await detect(session, pen.getImageData(0, 0, photo.width, photo.height));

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
