// What the model is doing, and how its accuracy has grown.

import { counted, make, part, shape, whyNoWeights } from "./dom.js";

/** @import { Accuracy, Interval, Learner } from "./api.js" */

const CHART = { width: 236, height: 84, left: 30, bottom: 14 };

/** @type {(share: number) => string} */
const percent = (share) => `${Math.round(100 * share)}%`;

/** @type {(interval: Interval) => string} */
const range = ({ low, high }) => `${Math.round(100 * low)} to ${percent(high)}`;

/** @type {(learner: Learner) => string} */
function doing({ activity, photos, photos_needed, detail }) {
  switch (activity) {
    case "waiting":
      return `Finish ${counted(photos_needed, "more photo")} with boxes, and suggestions begin.`;
    case "preparing":
      return detail ?? "Getting ready…";
    case "training":
      return "Learning from your labels…";
    case "ready":
      return `Has learned from ${counted(photos, "photo")}.`;
    case "failed":
      return `It could not learn: ${detail}. It tries again when a finished photo changes.`;
  }
}

/** @type {(history: Accuracy[], last: Accuracy) => SVGElement} */
function chart(history, last) {
  const { width, height, left, bottom } = CHART;
  const x = (/** @type {number} */ photos) => left + ((width - left) * photos) / last.photos;
  const y = (/** @type {number} */ ap) => (height - bottom) * (1 - ap);
  const line = (/** @type {keyof Interval} */ value) => history.map((own) => `${x(own.photos)},${y(own[value])}`);
  const levels = [0, 0.5, 1].flatMap((level) => [
    shape("line", { x1: left, x2: width, y1: y(level), y2: y(level) }),
    shape("text", { x: left - 4, y: y(level) + 3, "text-anchor": "end" }, percent(level)),
  ]);
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Accuracy by the number of finished photos" },
    ...levels,
    shape("polygon", { points: [...line("high"), ...line("low").reverse()].join(" ") }),
    shape("polyline", { points: line("ap").join(" ") }),
    shape("circle", { cx: x(last.photos), cy: y(last.ap), r: 3 }),
    shape("text", { x: width, y: height, "text-anchor": "end" }, counted(last.photos, "photo")),
  );
}

/** @type {(learner: Learner) => HTMLElement} */
function byClass({ classes }) {
  const rows = classes.map((own) =>
    make(
      "li",
      { title: own.name },
      make("span", { className: "cut" }, own.name),
      make("b", {}, percent(own.ap)),
      make("span", { className: "quiet" }, range(own)),
    ),
  );
  return make("ul", {}, ...rows);
}

/** @type {(learner: Learner) => void} */
export function showLearner(learner) {
  const line = part("learner");
  line.textContent = doing(learner);
  line.className = { waiting: "", preparing: "busy", training: "busy", ready: "", failed: "bad" }[learner.activity];

  const last = learner.accuracy.at(-1);
  const figures = last && [
    make("p", {}, make("strong", {}, percent(last.ap)), make("span", { className: "quiet" }, `likely ${range(last)}`)),
    make("p", { className: "quiet" }, "Average precision, typical photo"),
    ...(learner.classes.length > 1 ? [byClass(learner)] : []),
    chart(learner.accuracy, last),
  ];
  part("accuracy").replaceChildren(...(figures ?? []));
  part("advice").textContent = learner.advice;

  const note = part("learner-note");
  if (!learner.no_network || note.hasChildNodes()) return;
  const gist = "The network's weights could not be had, so it suggests from templates.";
  note.append(gist, whyNoWeights(learner.no_network));
}
